// The online softmax, on scores that lie in a warp's registers as the sums of mma.sync and wgmma do. A lane holds parts
// of two rows, and shares each row with three other lanes.
#pragma once

#include <warpwright/hopper/fragment.cuh>
#include <warpwright/ptx/approximate.cuh>
#include <warpwright/statistics.cuh>

namespace ww::attention {

using hopper::fragment_column;
using hopper::fragment_row;
using hopper::pack_pair;

constexpr float LOG2_E = 1.4426950408889634f;

__device__ __forceinline__ float minus_infinity() { return __int_as_float(0xFF800000); }

// The functions of a score. As in FastMath, the error is a few parts in a million.
struct ScoreMath : FastMath {
  // The exponential form cancels near 0, where two terms of the series are enough.
  static __device__ __forceinline__ float tanh(float x) {
    const float far = 1 - 2 * ptx::reciprocal_approx(1 + ptx::exp2_approx(2 * LOG2_E * x));
    return fabsf(x) < 0.0625f ? x - x * (x * x) * (1.0f / 3) : far;
  }
};

// As Divisor::of, without a true division, which is a subroutine and would run once for every tile.
__device__ __forceinline__ Divisor<float> as_divisor(float divisor) {
  const float scale = fabsf(divisor) < 0x1p-64f ? 0x1p64f : fabsf(divisor) > 0x1p64f ? 0x1p-64f : 1;
  return {scale, ptx::reciprocal_approx(scale * divisor)};
}

// The weight of a score beside the largest, where a score is `unit` times the number that is held for it.
// Subtracting first keeps this exact for scores of any size. In a row with no key so far, every weight is 0.
__device__ __forceinline__ float weight_of(float score, float top, float unit) {
  return ptx::exp2_approx((score - (top == minus_infinity() ? 0 : top)) * (unit * LOG2_E));
}

// For each of a lane's two rows, a score near the largest so far, and the lane's own share of the sum of the weights.
struct Softmax {
  static constexpr float SLACK = 8;  // `top` stays as it is until a weight would pass 2 to this power

  float top[2] = {minus_infinity(), minus_infinity()};
  float total[2] = {};
  float fall[2];  // by which the latest tile has scaled all earlier weights down

  // Turns a tile's scores into weights, in place. The whole warp calls it.
  template <int COUNT>
  __device__ __forceinline__ void weigh(float (&scores)[COUNT], float unit) {
    const float rate = unit * LOG2_E;
    float offset[2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float even = top[row], odd = top[row];
#pragma unroll
      for (int i = 2 * row; i < COUNT; i += 4) even = fmaxf(even, scores[i]), odd = fmaxf(odd, scores[i + 1]);
      float largest = fmaxf(even, odd);
      largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 1));
      largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 2));
      const bool rises = (largest - top[row]) * rate > SLACK;
      fall[row] = rises ? weight_of(top[row], largest, unit) : 1;
      top[row] = rises ? largest : top[row];
      total[row] *= fall[row];
      offset[row] = top[row] == minus_infinity() ? 0 : top[row] * rate;
    }

    // One FMA makes each exponent. The rounding of a large offset would show, so then the top is subtracted first.
    const bool large[2] = {fabsf(offset[0]) > 256, fabsf(offset[1]) > 256};
    if (__any_sync(~0u, large[0] || large[1])) {
#pragma unroll
      for (int i = 0; i < COUNT; ++i) scores[i] -= large[i / 2 % 2] ? top[i / 2 % 2] : 0;
#pragma unroll
      for (int row = 0; row < 2; ++row) offset[row] = large[row] ? 0 : offset[row];
    }
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      scores[i] = ptx::exp2_approx(fmaf(scores[i], rate, -offset[i / 2 % 2]));
      total[i / 2 % 2] += scores[i];
    }
  }

  // Brings the weighted sums of the earlier tiles to the scale of the latest, which after the first few tiles seldom
  // changes. The whole warp calls it.
  template <int COUNT>
  __device__ __forceinline__ void rescale(float (&sums)[COUNT]) const {
    if (!__any_sync(~0u, fall[0] != 1 || fall[1] != 1)) return;
#pragma unroll
    for (int i = 0; i < COUNT; ++i) sums[i] *= fall[i / 2 % 2];
  }

  // Joins the four lanes' shares of each total, after the last tile. The whole warp calls it.
  __device__ __forceinline__ void finish() {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      total[row] += __shfl_xor_sync(~0u, total[row], 1);
      total[row] += __shfl_xor_sync(~0u, total[row], 2);
    }
  }
};

}  // namespace ww::attention

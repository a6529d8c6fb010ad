// What the backward pass of attention knows of each query before it meets any key.
#pragma once

#include <warpwright/attention/query.cuh>

namespace ww::attention {

struct Summary {
  float offset;  // its log-sum-exp to base 2, or 0 if it has no key
  float delta;   // the mean of its weights' gradients under those weights, less the gradient of its log-sum-exp
  Keys keys;
};

// The summaries of eight queries, as they lie in global memory. A line of zeros has queries with no key.
struct alignas(16) SummaryLine {
  float offset[8], delta[8];
  int first[8], end[8];

  __device__ __forceinline__ Summary get(int i) const { return {offset[i], delta[i], {first[i], end[i]}}; }

  __device__ __forceinline__ void set(int i, Summary summary) {
    offset[i] = summary.offset, delta[i] = summary.delta, first[i] = summary.keys.first, end[i] = summary.keys.end;
  }
};

// Those of a tile in shared memory. As TMA leaves them, the 16-byte chunks of each line are swizzled by its index.
template <int QUERIES>
struct alignas(1024) Summaries {
  static constexpr int LINES = QUERIES / 8;

  uint4 chunks[LINES][8];

  // The summary of query `2 * (lane % 4) + which` of a line, which is the column of a lane's sums. The two that a lane
  // needs lie together, and the compiler drops the loads of members that go unused.
  __device__ __forceinline__ Summary get(int line, int which) const {
    const auto member = [&](int index) {
      const uint4& chunk = chunks[line][(2 * index ^ (line & 6)) + (threadIdx.x / 2 % 2 ^ (line & 1))];
      const uint2 pair = reinterpret_cast<const uint2*>(&chunk)[threadIdx.x % 2];
      return which ? pair.y : pair.x;
    };
    return {__uint_as_float(member(0)), __uint_as_float(member(1)), {int(member(2)), int(member(3))}};
  }
};

}  // namespace ww::attention

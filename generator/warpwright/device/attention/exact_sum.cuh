// A sum of floats to which any thread may add, and whose bits do not depend on the order in which they do.
#pragma once

#include <warpwright/types.cuh>

namespace ww::attention {

// Each bin adds up, as whole numbers, the terms of eight neighbouring exponents. That is exact for 2^32 terms. The last
// bin only counts: its terms are NaN, infinite or at least 2^121, and they make the sum NaN. It starts as zeros.
struct ExactSum {
  static constexpr int BINS = 32;

  uint64 bins[BINS];

  __device__ __forceinline__ void add(float term) {
    const uint32 bits = __float_as_uint(term), exponent = bits >> 23 & 255;
    const uint32 digits = (bits & 0x7FFFFF) | (exponent ? 0x800000 : 0);
    const int64 whole = digits << max(exponent, 1u) % 8;
    atomicAdd(&bins[exponent / 8], uint64(exponent / 8 == BINS - 1 ? 1 : term < 0 ? -whole : whole));
  }

  __device__ __forceinline__ float value() const {
    double sum = 0, unit = 0x1p-150;
    for (int bin = 0; bin < BINS - 1; ++bin, unit *= 256) sum += double(int64(bins[bin])) * unit;
    return bins[BINS - 1] ? __int_as_float(0x7FFFFFFF) : float(sum);
  }
};

// A thread's latest terms, as long as they belong to the same sum. Few of them then need an atomic.
struct RunningSum {
  ExactSum* target = nullptr;
  float sum = 0;

  __device__ __forceinline__ void add(ExactSum* next, float term) {
    if (next != target) flush();
    target = next, sum += term;
  }

  __device__ __forceinline__ void flush() {
    if (target && sum != 0) target->add(sum);
    sum = 0;
  }
};

// An array of such sums, in row-major order.
template <int RANK>
struct ExactSums {
  ExactSum* data;
  int64 size[RANK];

  // It is null where a subscript is out of range.
  template <typename... Index>
  __device__ __forceinline__ ExactSum* at(Index... subscripts) const {
    const int64 index[RANK] = {subscripts...};
    int64 place = 0;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < RANK; ++axis) {
      inside &= uint64(index[axis]) < uint64(size[axis]);
      place = place * size[axis] + index[axis];
    }
    return inside ? data + place : nullptr;
  }

  // Rounds sum number `index`, if there is one, into its place in an array of the same shape.
  __device__ __forceinline__ void write(int64 index, const Tensor<float, RANK>& array) const {
    int64 rest = index, offset = 0;
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; --axis) {
      if (size[axis] == 0) return;
      offset += rest % size[axis] * array.stride[axis];
      rest /= size[axis];
    }
    if (rest == 0) array.data[offset] = data[index].value();
  }
};

}  // namespace ww::attention

// The scales of a quantised operand, or its zero points: one value for each block of its elements.
#pragma once

#include <warpwright/types.cuh>

namespace ww::quantised {

// A block is SPAN values of M or N by DEPTH values of K.
template <int SPAN_OF_BLOCK, int DEPTH_OF_BLOCK>
struct Blocks {
  static constexpr int SPAN = SPAN_OF_BLOCK, DEPTH = DEPTH_OF_BLOCK;

  Tensor<const float, 3> values;  // [batch, along M or N, along K]. It is null for zero points that were left out
  int spans, depths;              // how many blocks there are each way

  // Whether there is a value for the operand's element in this row of A or column of B, at this place in K.
  __device__ __forceinline__ bool has(uint32 place, uint32 k) const {
    return values.data && place / SPAN < spans && k / DEPTH < depths;
  }

  __device__ __forceinline__ const float* address(int batch, uint32 place, uint32 k) const {
    return &values(batch, place / SPAN, k / DEPTH);
  }

  // Whether the values along M or N can be read 16 bytes at a time.
  __device__ __forceinline__ bool come_in_fours() const {
    const uint32 counts = reinterpret_cast<uint64>(values.data) / sizeof(float) | values.stride[0] | values.stride[2];
    return values.stride[1] == 1 && (counts | spans) % 4 == 0;
  }

  // That value, or 0.
  __device__ __forceinline__ float at(int batch, int place, int k) const {
    return has(place, k) ? *address(batch, place, k) : 0;
  }
};

}  // namespace ww::quantised

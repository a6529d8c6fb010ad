// The writer of hopper/epilogue.cuh for a result of i32.
#pragma once

#include <warpwright/hopper/epilogue.cuh>

namespace ww::hopper {

// Boxes of floats only move their values, so they can carry the bits of ints.
template <bool BY_TMA, typename Boxes, typename Rounds>
struct WholeWriter {
  const Tensor<int, 3>& array;
  const ptx::TensorMap& map;
  Boxes& boxes;

  __device__ __forceinline__ void write(const int64 (&values)[Rounds::VALUES], const Rounds& rounds, int round) {
    float bits[Rounds::VALUES];
#pragma unroll
    for (int i = 0; i < Rounds::VALUES; ++i) bits[i] = __int_as_float(int(values[i]));
    const auto& as_floats = reinterpret_cast<const Tensor<float, 3>&>(array);
    MatrixWriter<float, BY_TMA, Boxes, Rounds>{as_floats, map, boxes}.write(bits, rounds, round);
  }
};

}  // namespace ww::hopper

// The reader and the writer of hopper/epilogue.cuh for the arrays that its boxes cannot carry: those of single bytes,
// and results of i64. Each lane moves its own values, to or from global memory.
#pragma once

#include <warpwright/pack.cuh>

namespace ww::hopper {

// An input of the result's shape. Outside the tile, and if it is absent, it reads as 0.
template <typename T, typename Value, typename Rounds>
struct DirectReader {
  const Tensor<const T, 3>& array;

  __device__ __forceinline__ void begin(const Rounds&) {}

  __device__ __forceinline__ void read(Value (&values)[Rounds::VALUES], const Rounds& rounds, int round) const {
#pragma unroll
    for (int i = 0; i < Rounds::VALUES; ++i) {
      const int row = rounds.row(round, i), col = rounds.col(round, i);
      const bool inside = array.data && row < rounds.work.row_end && col < rounds.work.col_end;
      values[i] = convert<Value>(inside ? array(rounds.work.batch, row, col) : T{});
    }
  }
};

template <typename T, typename Value, typename Rounds>
struct DirectWriter {
  const Tensor<T, 3>& array;

  // Unless the tile is swapped, values i and i + 1 are neighbours in a row, and go out together if they can.
  __device__ __forceinline__ void write(const Value (&values)[Rounds::VALUES], const Rounds& rounds, int round) const {
    const auto& work = rounds.work;
#pragma unroll
    for (int i = 0; i < Rounds::VALUES; i += 2) {
      const int row = rounds.row(round, i), col = rounds.col(round, i);
      if (row >= work.row_end || col >= work.col_end) continue;
      const Pack<T, 2> pair{{convert<T>(values[i]), convert<T>(values[i + 1])}};
      const int64 step = array.stride[Rounds::SWAPPED ? 1 : 2];
      const int count = Rounds::SWAPPED ? work.row_end - row : work.col_end - col;
      T* const first = &array(work.batch, row, col);
      if (count > 1 && step == 1 && Pack<T, 2>::is_aligned(first)) {
        pair.store(first);
      } else {
        pair.store_some(first, count, step);
      }
    }
  }
};

}  // namespace ww::hopper

// One thread's share of copying the tiles of an operand whose rows are picked. It stands in for tiles::Share.
#pragma once

#include <warpwright/grouped/groups.cuh>
#include <warpwright/ptx/zero_fill.cuh>
#include <warpwright/tiles/share.cuh>

namespace ww::grouped {

// The matrix's rows are the tile's lines: its rows if K_MAJOR, and otherwise its values of K.
template <typename T, int ROWS, int DEPTH, bool K_MAJOR, int THREADS>
class PickedShare {
  using Places = tiles::Share<T, ROWS, DEPTH, K_MAJOR, THREADS>;

  const Picked<T>& operand;
  int first_row, rows, first_k;

  template <typename Tile>
  __device__ __forceinline__ void copy(Tile& tile, int i, int depth) const {
    if (Places::row(i) >= rows) return;  // such a row reaches only sums that are never stored
    const int row = first_row + Places::row(i), k = first_k + Places::k(i), column = K_MAJOR ? k : row;
    const int line = Places::k(i) < depth ? operand.row(K_MAJOR ? row : k) : -1;
    const bool exists = line >= 0 && column < operand.columns;
    ptx::cp_async_or_zeros(Places::destination(tile, i), operand.address(line, column), exists);
  }

 public:
  __device__ __forceinline__ PickedShare(const Picked<T>& operand, int, int first_row, int rows_to_edge, int first_k)
      : operand(operand), first_row(first_row), rows(rows_to_edge), first_k(first_k) {}

  __device__ __forceinline__ void move(int steps) { first_k += steps * DEPTH; }

  template <typename Tile>
  __device__ __forceinline__ void copy_async(Tile& tile, int depth) const {
#pragma unroll
    for (int i = 0; i < Places::CHUNKS; ++i) copy(tile, i, depth);
  }

  template <bool RAGGED, typename Tile>
  __device__ __forceinline__ void copy_part_async(Tile& tile, int part, int parts) const {
#pragma unroll
    for (int i = 0; i < Places::CHUNKS; ++i) {
      if (i * parts / Places::CHUNKS == part) copy(tile, i, DEPTH);
    }
  }
};

}  // namespace ww::grouped

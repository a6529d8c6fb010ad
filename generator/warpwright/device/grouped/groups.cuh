// The groups of a grouped product, as its kernels find them once the kernel `survey` has run.
#pragma once

#include <warpwright/integer.cuh>
#include <warpwright/types.cuh>

namespace ww::grouped {

// A strip is the rows of one group that a row of tiles covers, or a row of cluster tiles. A band is a few neighbouring
// strips of one group. This describes the band in which a strip lies.
struct alignas(16) Band {
  int group;
  int top, end;     // the band's first row, and the end of its group
  int first, size;  // the number of its first strip, and how many it has
  int tile_rows;    // the tiles of a group share its rows evenly
};

// Where a tile lies: its group, its rows, and its place among the columns of tiles.
struct Place {
  int group, row, row_end, column;
};

struct Groups {
  const int* bounds;  // group g has the rows from bounds[g] up to bounds[g + 1]. The number of strips comes last
  const Band* bands;  // one for each strip
  int count, m;       // of groups, and of rows

  __device__ __forceinline__ int strips() const { return bounds[count + 1]; }

  // The index-th tile of a result that is `across` tiles wide. Tiles run down a band, one column after another, so that
  // the running blocks share a group's operands in L2. A strip is `stacked` tiles high, of which this is number `own`.
  __device__ __forceinline__ Place place(uint32 index, uint32 across, int stacked = 1, int own = 0) const {
    const Band band = bands[index / across];
    const uint32 in_band = index - band.first * across, column = in_band / band.size;
    const int row = band.top + ((in_band - column * band.size) * stacked + own) * band.tile_rows;
    return {band.group, row, min(row + band.tile_rows, band.end), int(column)};
  }

  // Writes zeros to the rows that no group has. The grid shares them out, with `threads` callers in each block.
  template <typename T>
  __device__ __forceinline__ void clear_rest(const Tensor<T, 3>& result, int n, int thread, int threads) const {
    for (int64 row = int64{bounds[count]} + blockIdx.x; row < m; row += gridDim.x) {
      for (int col = thread; col < n; col += threads) result(0, row, col) = convert<T>(0.0f);
    }
  }
};

// An index of 32 or 64 bits, as it comes from memory. A thread waits for it only when it looks at it.
struct Index {
  int low = -1, high = 0;
};

// An operand whose rows may be picked by a list of indices.
template <typename T>
struct Picked {
  Tensor<const T, 3> matrix;  // it has no batch
  const int* indices;         // null if every row stands for itself
  int64 index_stride;
  int index_words, rows, columns;
  int pitch;  // in bytes. It is given only if rows are contiguous, and start and end on 16 bytes

  __device__ __forceinline__ Index index(int i) const {
    if (!indices) return {i, 0};
    const int* words = indices + i * index_stride * index_words;
    return {words[0], index_words > 1 ? words[1] : 0};
  }

  // The row of the matrix that an index names, or -1 if there is none. Such a row reads as zeros.
  __device__ __forceinline__ int row(Index index) const {
    return index.high == 0 && uint32(index.low) < uint32(rows) ? index.low : -1;
  }
  __device__ __forceinline__ int row(int i) const { return row(index(i)); }

  __device__ __forceinline__ const T* address(int row, int column) const {
    const uint64 offset = uint64{uint32(row)} * uint32(pitch);  // unsigned, it takes one instruction
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(matrix.data + column) + offset);
  }
};

}  // namespace ww::grouped

// A tile of attention that cp.async fills, and the two ways in which mma.sync multiplies with it. sm_80.
#pragma once

#include <warpwright/integer.cuh>
#include <warpwright/ptx/cp_async.cuh>
#include <warpwright/ptx/matrix.cuh>
#include <warpwright/ptx/mma.cuh>

namespace ww::attention {

// ROWS queries, keys or values of SIZE elements, as lines of 64 elements: [SIZE / 64][ROWS][64]. A line's 16-byte
// chunks are swizzled by its row, so that ldmatrix meets no bank conflicts.
template <typename T, int ROWS, int SIZE>
struct alignas(128) Tile {
  static constexpr int CHUNKS = SIZE / 8;

  T values[ceil_div(SIZE, 64) * ROWS * 64];

  __device__ __forceinline__ T* chunk(int row, int index) {
    return values + (index / 8 * ROWS + row) * 64 + (index % 8 ^ row % 8) * 8;
  }

  // Starts copying each row from `source(row)`. Zeros stand in for a null row, and for the columns past `head_size`.
  template <int THREADS, typename Source>
  __device__ __forceinline__ void fetch(const T* anywhere, int head_size, Source source) {
#pragma unroll 1  // or the rows' addresses would stay in registers all through the loop over keys
    for (int row = threadIdx.x / 8; row < ROWS; row += THREADS / 8) {
      const T* const line = source(row);
#pragma unroll
      for (int index = threadIdx.x % 8, i = 0; i < ceil_div(CHUNKS, 8); ++i, index += 8) {
        const bool exists = line && index * 8 < head_size;
        ptx::cp_async<16>(chunk(row, index), exists ? line + index * 8 : anywhere, exists ? 16 : 0);
      }
    }
  }

  // The same for the rows of an array from `start` on, which lie `stride` apart. Zeros stand in for those before
  // `first` and from `end` on. Most tiles have none such, and then each copy takes only a few instructions.
  template <int THREADS>
  __device__ __forceinline__ void fetch_run(const T* rows, int64 stride, int head_size, int start, int first, int end) {
    constexpr int AT_ONCE = THREADS / 8;
    if (start < first || start + ROWS > end) {
      return fetch<THREADS>(rows, head_size, [=](int i) {
        return start + i >= first && start + i < end ? rows + (start + i) * stride : nullptr;
      });
    }
    const int own_row = threadIdx.x / 8, own_index = threadIdx.x % 8;
    const T* line = rows + (start + own_row) * stride + own_index * 8;
#pragma unroll
    for (int row = 0; row < ROWS; row += AT_ONCE, line += AT_ONCE * stride) {
      if (row + AT_ONCE > ROWS && row + own_row >= ROWS) break;
#pragma unroll
      for (int index = 0; index < CHUNKS; index += 8) {
        const bool exists = (index + own_index) * 8 < head_size;
        ptx::cp_async<16>(chunk(row + own_row, own_index) + index * 8 * ROWS, line + index * 8, exists ? 16 : 0);
      }
    }
  }
};

// Adds a 16 x 16 product to eight of a lane's sums. `b` has the operands of two MMAs, as one ldmatrix loads them.
template <typename T>
__device__ __forceinline__ void multiply_16x16(float* sums, const uint32 (&a)[4], const uint32 (&b)[4]) {
  ptx::mma<T>(reinterpret_cast<float (&)[4]>(sums[0]), a, {b[0], b[1]});
  ptx::mma<T>(reinterpret_cast<float (&)[4]>(sums[4]), a, {b[2], b[3]});
}

// Adds to `products` those of a warp's rows of `own`, from `first` on, with all the rows of `other`.
template <typename T, int SLABS, int OWN, int ROWS, int SIZE>
__device__ __forceinline__ void multiply_rows(float (&products)[SLABS][ROWS / 2], Tile<T, OWN, SIZE>& own, int first,
                                              Tile<T, ROWS, SIZE>& other) {
  const int lane_id = threadIdx.x % 32;
#pragma unroll
  for (int slice = 0; slice < SIZE / 16; ++slice) {
    uint32 a[SLABS][4], b[4];
#pragma unroll
    for (int slab = 0; slab < SLABS; ++slab) {
      ptx::ldmatrix(a[slab], own.chunk(first + slab * 16 + lane_id % 16, 2 * slice + lane_id / 16));
    }
#pragma unroll
    for (int row = 0; row < ROWS; row += 16) {
      ptx::ldmatrix(b, other.chunk(row + lane_id / 16 * 8 + lane_id % 8, 2 * slice + lane_id / 8 % 2));
#pragma unroll
      for (int slab = 0; slab < SLABS; ++slab) multiply_16x16<T>(products[slab] + row / 2, a[slab], b);
    }
  }
}

// Adds to `sums` the rows of a tile, each times its factor. The factors are pairs of T, which lie as products do.
template <typename T, int SLABS, int ROWS, int SIZE>
__device__ __forceinline__ void add_rows(float (&sums)[SLABS][SIZE / 2], const uint32 (&factors)[SLABS][ROWS / 4],
                                         Tile<T, ROWS, SIZE>& tile) {
  const int lane_id = threadIdx.x % 32;
#pragma unroll
  for (int row = 0; row < ROWS; row += 16) {
#pragma unroll
    for (int col = 0; col < SIZE; col += 16) {
      uint32 b[4];
      ptx::ldmatrix_transposed(b, tile.chunk(row + lane_id % 16, col / 8 + lane_id / 16));
#pragma unroll
      for (int slab = 0; slab < SLABS; ++slab) {
        const uint32* const a = factors[slab] + row / 4;
        multiply_16x16<T>(sums[slab] + col / 2, {a[0], a[1], a[2], a[3]}, b);
      }
    }
  }
}

}  // namespace ww::attention

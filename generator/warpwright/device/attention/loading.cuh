// How the producer of a Hopper attention kernel fills a tile, which lies as [LINES][ROWS][64]. sm_90.
#pragma once

#include <warpwright/ptx/tma_4d.cuh>
#include <warpwright/types.cuh>

namespace ww::attention {

// Starts loading ROWS rows of one head, from `row` on. One thread calls it. An axis whose stride is 0 has one place.
template <int LINES, int ROWS, typename T>
__device__ __forceinline__ void load_rows(T* tile, const ptx::TensorMap& map, const Tensor<const T, 4>& array,
                                          int batch, int head, int row, ptx::Mbarrier& barrier) {
#pragma unroll 1
  for (int line = 0; line < LINES; ++line) {
    ptx::tma_load_4d(tile + line * ROWS * 64, map, line * 64, row, array.stride[1] ? head : 0,
                     array.stride[0] ? batch : 0, barrier);
  }
}

// Overwrites the first `count` rows of a tile that has landed with zeros. It is for keys that no query sees: their
// weight is 0, but they may hold NaN, and 0 times NaN is NaN. The whole warp calls it.
template <int LINES, int ROWS, typename T>
__device__ __forceinline__ void clear_rows(T* tile, int count) {
#pragma unroll 1
  for (int i = threadIdx.x % 32; i < count * 8 * LINES; i += 32) {
    reinterpret_cast<uint4*>(tile + i % LINES * ROWS * 64)[i / LINES] = {};
  }
  ptx::fence_async_proxy();
  __syncwarp();  // every lane's zeros are written before the consumers are told
}

}  // namespace ww::attention

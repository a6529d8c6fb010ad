// Writes rows of results from the sums of mma.sync or wgmma.
#pragma once

#include <warpwright/hopper/fragment.cuh>

namespace ww::attention {

// The four lanes of a row each hold a pair from each of four chunks of 16 bytes. Afterwards each holds a whole chunk.
__device__ __forceinline__ void transpose_among_four(uint32 (&pairs)[4]) {
#pragma unroll
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool is_upper = threadIdx.x & bit;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i & bit) continue;
      const uint32 received = __shfl_xor_sync(~0u, is_upper ? pairs[i] : pairs[i + bit], bit);
      pairs[i] = is_upper ? received : pairs[i];
      pairs[i + bit] = is_upper ? pairs[i + bit] : received;
    }
  }
}

// Writes one of a lane's two rows, times `factor`, as the first `size` elements from `line` on. A lane with no row
// gives a size of 0. A factor of 0 gives zeros whatever the sums are. The whole warp calls it.
template <typename T, int COUNT>
__device__ __forceinline__ void store_row(T* line, int64 stride, int size, const float (&sums)[COUNT], int row,
                                          float factor) {
  const auto pair_of = [&](int chunk) {
    const float* const own = sums + 4 * chunk + 2 * row;
    return factor == 0 ? 0 : hopper::pack_pair<T>(own[0] * factor, own[1] * factor);
  };
  const bool in_chunks = stride == 1 && size % 8 == 0 && reinterpret_cast<uint64>(line) % 16 == 0;
#pragma unroll
  for (int first = 0; first < COUNT / 4; first += 4) {
    uint32 pairs[4] = {pair_of(first), pair_of(first + 1), pair_of(first + 2), pair_of(first + 3)};
    transpose_among_four(pairs);
    const int col = 8 * (first + threadIdx.x % 4);
    if (in_chunks) {
      if (col < size) *reinterpret_cast<uint4*>(line + col) = {pairs[0], pairs[1], pairs[2], pairs[3]};
      continue;
    }
#pragma unroll 1
    for (int i = col; i < min(col + 8, size); ++i) {
      reinterpret_cast<uint16*>(line)[i * stride] = pairs[0];
#pragma unroll
      for (int j = 0; j < 4; ++j) pairs[j] = pairs[j] >> 16 | pairs[(j + 1) % 4] << 16;
    }
  }
}

}  // namespace ww::attention

// A stage's tile of a quantised operand on any GPU from sm_80 on, and the fragments that mma.sync takes from it.
#pragma once

#include <warpwright/ptx/cp_async.cuh>
#include <warpwright/quantised/nibbles.cuh>

namespace ww::quantised {

// ROWS rows of A or columns of B, each with one line of 128 values of K. The padding spreads the lines over the banks.
template <typename Element, int ROWS, bool PACKED = false>
struct alignas(16) Lines {
  static constexpr int DEPTH = PACKED_DEPTH, WIDTH = PACKED ? PACKED_BYTES : DEPTH, CHUNK = 16 / sizeof(Element);

  Element values[ROWS][WIDTH + CHUNK];

  // A block's threads start copying the tile for one step. Past an edge it holds zeros. `lines` is [batch, row, k], or
  // if it is PACKED, [step, row, byte].
  template <int THREADS>
  __device__ __forceinline__ void load(const Tensor<const Element, 3>& lines, int batch, int first_row, int rows,
                                       int step, int k) {
    for (uint32 i = threadIdx.x; i < ROWS * WIDTH / CHUNK; i += THREADS) {
      const int row = i / (WIDTH / CHUNK), along = i % (WIDTH / CHUNK) * CHUNK,
                first = PACKED ? along : step * DEPTH + along;
      const int count = row >= rows ? 0 : PACKED ? CHUNK : min(max(k - first, 0), CHUNK);
      ptx::cp_async<16>(&values[row][along], &lines(PACKED ? step : batch, first_row + row, first),
                        count * sizeof(Element));
    }
  }

  // Of the 32 values from `first` on, the j-th four that this lane gives an MMA of bytes.
  __device__ __forceinline__ uint32 four(int row, int first, int j) const {
    return reinterpret_cast<const uint32&>(values[row][first + 16 * j + threadIdx.x % 4 * 4]);
  }

  // The j-th two that it gives an MMA of the 16-bit type Wide, which holds every such value exactly.
  template <typename Wide>
  __device__ __forceinline__ uint32 two(int row, int first, int j) const {
    if constexpr (PACKED) {
      return unpack_nibbles<Wide>(reinterpret_cast<const uint32&>(values[row][threadIdx.x % 4 * 16 + first / 8]), j);
    } else {
      const Element* own = &values[row][first + 8 * j + threadIdx.x % 4 * 2];
      if constexpr (sizeof(Element) == 2) {
        return reinterpret_cast<const uint32&>(*own);
      } else {
        return bit_cast<uint32>(Twos<Wide>::of(convert<float>(own[0]), convert<float>(own[1])));
      }
    }
  }
};

}  // namespace ww::quantised

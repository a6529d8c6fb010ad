// Hopper's products of two 8-bit tiles, and the sums of those that are whole numbers. sm_90a.
#pragma once

#include <warpwright/hopper/accumulator.cuh>
#include <warpwright/hopper/operand.cuh>
#include <warpwright/ptx/wgmma_bytes.cuh>

namespace ww::quantised {

// As hopper::multiply. The two tiles may differ in type, and the sums of i8 are ints.
template <typename Sum, int COUNT, typename A, int M, typename B, int N, int DEPTH>
__device__ __forceinline__ void multiply_bytes(Sum (&sums)[COUNT], const hopper::OperandTile<A, M, DEPTH, true>& a,
                                               int row, const hopper::OperandTile<B, N, DEPTH, true>& b, int slice,
                                               bool accumulate) {
  ptx::WgmmaOfBytes<A, B, 2 * COUNT>::issue(sums, a.descriptor(row, slice), b.descriptor(0, slice), accumulate);
}

// Where two K-major tiles lie that are one line deep, for a loop that works this out ahead of its MMAs.
struct Descriptors {
  uint64 a, b;

  __device__ __forceinline__ Descriptors moved(uint32 bytes) const { return {moved(a, bytes), moved(b, bytes)}; }

  // As multiply_bytes, for the 64 rows of A that lie `slab` slabs further on.
  template <typename A, typename B, typename Sum, int COUNT>
  __device__ __forceinline__ void multiply(Sum (&sums)[COUNT], int slab, int slice, bool accumulate) const {
    ptx::WgmmaOfBytes<A, B, 2 * COUNT>::issue(sums, moved(a, slab * 64 * 128 + slice * 32), moved(b, slice * 32),
                                              accumulate);
  }

 private:
  // The address is in the low word, and nothing carries out of that.
  static __device__ __forceinline__ uint64 moved(uint64 descriptor, uint32 bytes) {
    return descriptor >> 32 << 32 | (uint32(descriptor) + bytes / 16);
  }
};

// As hopper::Accumulator, with ints.
template <int SLABS, int WIDTH>
struct WholeAccumulator {
  int values[SLABS][WIDTH / 2];

  template <int COLUMNS>
  __device__ __forceinline__ auto& first(int slab) {
    static_assert(COLUMNS == WIDTH);
    return values[slab];
  }

  __device__ __forceinline__ void pin() {
#pragma unroll
    for (int slab = 0; slab < SLABS; ++slab) ptx::pin_registers(values[slab]);
  }

  __device__ __forceinline__ void clear() {
#pragma unroll
    for (int i = 0; i < SLABS * WIDTH / 2; ++i) values[i / (WIDTH / 2)][i % (WIDTH / 2)] = 0;
    pin();
  }
};

// As hopper::TileSums, with ints, for one product that is not swapped.
template <int TILE_M, int TILE_N, int SHARERS>
struct WholeSums {
  using Layout = hopper::TileSums<TILE_M, TILE_N, false, 1, SHARERS>;
  static constexpr bool SWAPPED = false;
  static constexpr int WIDTH = TILE_N, MMA_WIDTH = TILE_N, SLABS = Layout::SLABS, MMA_SLABS = SLABS;

  WholeAccumulator<SLABS, WIDTH> accumulator;

  static __device__ __forceinline__ int top(int warp) { return Layout::top(warp); }
  static __device__ __forceinline__ int operand_row(int warp, int slab) { return Layout::operand_row(warp, slab); }

  __device__ __forceinline__ int at(int, int slab, int i) const {
    return i < WIDTH / 2 ? accumulator.values[slab][i] : 0;
  }
};

}  // namespace ww::quantised

// What a stage of Hopper's ring holds beside the usual tiles: scales, and packed 4-bit weights. sm_90.
#pragma once

#include <warpwright/hopper/fragment.cuh>
#include <warpwright/hopper/operand.cuh>
#include <warpwright/hopper/pipeline.cuh>
#include <warpwright/ptx/arrive.cuh>
#include <warpwright/ptx/pin.cuh>
#include <warpwright/ptx/zero_fill.cuh>
#include <warpwright/quantised/scales.cuh>

namespace ww::quantised {

__host__ __device__ constexpr int common_divisor(int x, int y) { return y == 0 ? x : common_divisor(y, x % y); }

// The scales of a tile's LENGTH rows or columns, for each of the PARTS of a stage, which are PART deep. Tiles start on
// multiples of ALIGNED, so each run of GRAIN places lies in one block, and shares a value.
template <typename Blocks, int LENGTH, int ALIGNED, int PARTS, int PART>
struct StagedScales {
  static constexpr int GRAIN = common_divisor(Blocks::SPAN, ALIGNED), COUNT = LENGTH / GRAIN;

  alignas(16) float values[PARTS][COUNT];

  // A whole warp starts the copies. They take any strides, and give 0 past the operand's edge. A lone warp needs
  // hundreds of cycles for a copy that waits for the one before it, so they are few, and unrolled.
  __device__ __forceinline__ void load(const Blocks& blocks, int batch, int first, int first_k) {
    if (Blocks::SPAN == 1 && blocks.come_in_fours()) {
      copy<Blocks::SPAN == 1 ? 4 : 1>(blocks, batch, first, first_k);
    } else {
      ptx::pin_value(first);  // there are too few registers to keep all these addresses from step to step
      copy<1>(blocks, batch, first, first_k);
    }
  }

  template <int WIDTH>
  __device__ __forceinline__ void copy(const Blocks& blocks, int batch, int first, int first_k) {
#pragma unroll 4
    for (int start = 0; start < PARTS * COUNT; start += 32 * WIDTH) {
      const uint32 i = start + WIDTH * hopper::lane_id(), part = PARTS > 1 ? i / COUNT : 0, own = i - part * COUNT;
      if (PARTS * COUNT % (32 * WIDTH) != 0 && i >= PARTS * COUNT) break;
      const int place = first + own * GRAIN, k = first_k + part * PART;
      if constexpr (WIDTH == 4) {
        ptx::cp_async_or_zeros(&values[part][own], blocks.address(batch, 0, k) + place, blocks.has(place, k));
      } else {
        ptx::cp_async<4>(&values[part][own], blocks.address(batch, place, k), blocks.has(place, k) ? 4 : 0);
      }
    }
  }

  __device__ __forceinline__ float at(int part, uint32 place) const { return values[part][place / GRAIN]; }
};

// The scales of the two rows that a lane holds in a slab, of which `row` is the first.
struct RowFactors {
  float values[2] = {1, 1};

  RowFactors() = default;

  template <typename Staged>
  __device__ __forceinline__ RowFactors(const Staged& staged, int part, int row)
      : values{staged.at(part, row), staged.at(part, row + 8)} {}

  // For this lane's i-th sum.
  __device__ __forceinline__ float at(int i) const { return values[i / 2 % 2]; }
};

// The scales of a tile's columns. If they are FEW, a lane reads them all before the MMAs, which then hide the wait.
template <typename Staged>
struct ColumnFactors {
  static constexpr bool FEW = Staged::GRAIN % 32 == 0;

  const Staged& staged;
  const int part;
  float held[FEW ? Staged::COUNT : 1];

  __device__ __forceinline__ ColumnFactors(const Staged& staged, int part) : staged(staged), part(part) {
#pragma unroll
    for (int i = 0; i < (FEW ? Staged::COUNT : 0); ++i) held[i] = staged.values[part][i];
  }

  __device__ __forceinline__ float at(int i) const {
    return FEW ? held[FEW ? 2 * i / Staged::GRAIN : 0] : staged.at(part, hopper::fragment_column(i));
  }
};

// One block of K of COLUMNS columns of packed weights. TMA XORs the index of each 16-byte chunk with that of its
// 128-byte line, modulo 4.
template <int COLUMNS>
struct alignas(1024) PackedTile {
  static constexpr int BYTES = 64;

  uint4 chunks[COLUMNS][4];

  static __device__ __forceinline__ int bytes(int columns) { return columns * BYTES; }

  // Starts loading this block's share. One thread calls it.
  __device__ __forceinline__ void load(const ptx::TensorMap& map, int block, int column, hopper::Share share,
                                       ptx::Mbarrier& barrier) {
    const int first = share.index * (share.rows >> (__ffs(share.blocks) - 1));
    if (share.blocks == 1) {
      ptx::tma_load(chunks, map, 0, column, block, barrier);
    } else {
      ptx::tma_load_multicast(chunks[first], map, 0, column + first, block, barrier, share.ranks);
    }
  }

  // This lane's four words of a column.
  __device__ __forceinline__ uint4 words(uint32 column) const {
    return chunks[column][hopper::lane_id() % 4 ^ column / 2 % 4];
  }
};

// As Ring::release, but each warp speaks for itself. The end of a warpgroup's MMAs says nothing of its ordinary reads.
template <int STAGES>
__device__ __forceinline__ void release_by_warp(hopper::Ring<STAGES>& ring, int stage, uint32 partners) {
  __syncwarp();  // every lane has read the stage
  const uint32 rank = hopper::lane_id();
  if (rank < 8 && partners >> rank & 1) ptx::mbarrier_arrive_at(ring.empty[stage], rank);
}

}  // namespace ww::quantised

// How the backward pass of attention is cut into work. A block owns one tile and adds up its gradient in registers,
// while the tiles that it meets pass by. So every sum has one owner and one order.
#pragma once

#include <warpwright/attention/bands.cuh>
#include <warpwright/attention/summaries.cuh>

namespace ww::attention {

// The gradients that a block adds up. For QUERIES it owns q and d_out, and k and v pass. For the others it is the other
// way round. A large head leaves registers for only one of KEYS and VALUES at a time.
enum Goal { QUERIES, KEYS, VALUES, KEYS_AND_VALUES };

// The mask's bounds turned round: the queries that see some key of a tile. Zeros stand for none.
struct Reach {
  int rest;  // how many queries there are from the first of them to the end of the head
  int end;

  // Widens it to cover some queries. Maxima do not depend on their order.
  __device__ __forceinline__ void cover(int first, int count, int m) {
    atomicMax(&rest, m - first);
    atomicMax(&end, min(first + count, m));
  }
};

// What the kernel `prepare` leaves in the workspace.
struct Prepared {
  SummaryLine* summaries;  // [batch][heads][lines]
  Reach* reaches;          // [batch][kv_heads][tiles of keys]

  __device__ __forceinline__ SummaryLine& line_of(const Sizes& sizes, int batch, int head, int row) const {
    return summaries[int64(batch * sizes.heads + head) * ceil_div(sizes.m, 8) + row / 8];
  }

  // A query past the last has no key.
  __device__ __forceinline__ Summary summary_of(const Sizes& sizes, int batch, int head, int row) const {
    return row < sizes.m ? line_of(sizes, batch, head, row).get(row % 8) : Summary{0, 0, Keys::none()};
  }
};

// A block's own tile, from row `first` of a head, and the range of keys or of queries that pass. A negative batch means
// that no work is left.
struct Work {
  int batch, head, first;
  Keys passing;
};

// Work number `index`, for tiles of OWN rows. Under a causal mask the last queries and the first keys have the most to
// do, so they come first. `band` counts heads of keys. The whole warp calls it.
template <Goal GOAL, int OWN>
__device__ __forceinline__ Work work_at(const Prepared& prepared, const Sizes& sizes, int band, int index) {
  const int heads = GOAL == QUERIES ? sizes.heads : sizes.heads / sizes.group;
  const int tiles = ceil_div(GOAL == QUERIES ? sizes.m : sizes.n, OWN);
  if (index >= sizes.batches * heads * tiles) return {-1};
  const Place place = place_in_bands(index, sizes.batches * heads, tiles, GOAL == QUERIES ? band * sizes.group : band);
  Work work{place.head / heads, place.head % heads, (GOAL == QUERIES ? tiles - 1 - place.tile : place.tile) * OWN};
  if constexpr (GOAL == QUERIES) {
    work.passing = Keys::none();
#pragma unroll 1
    for (int i = 0; i < OWN; i += WARP_SIZE) {
      const int row = work.first + i + threadIdx.x % WARP_SIZE;
      work.passing = work.passing | prepared.summary_of(sizes, work.batch, work.head, row).keys;
    }
    work.passing = work.passing.of_warp();
  } else {
    const Reach reach = prepared.reaches[place.head * tiles + place.tile];
    work.passing = {sizes.m - reach.rest, reach.end};
  }
  return work;
}

// A walk over the tiles of ROWS rows that pass. Keys run backwards, as in the forward pass. Queries run forwards, once
// for each head of the group.
template <Goal GOAL, int ROWS>
struct Walk {
  int head;   // of the queries
  int start;  // of the tile
  int left;   // how many tiles, this one included

  static __device__ __forceinline__ Walk of(const Work& work, const Sizes& sizes) {
    const int tiles = ceil_div(work.passing.count(), ROWS);
    if (GOAL == QUERIES) return {work.head, work.passing.tile_start(0, ROWS), tiles};
    return {work.head * sizes.group, work.passing.first, tiles * sizes.group};
  }

  __device__ __forceinline__ void advance(const Work& work) {
    --left;
    start += GOAL == QUERIES ? -ROWS : ROWS;
    if (GOAL != QUERIES && start >= work.passing.end) start = work.passing.first, ++head;
  }
};

}  // namespace ww::attention

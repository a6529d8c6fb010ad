// The order in which attention takes its tiles. Heads run in bands, whose arrays stay in L2 while they are needed.
#pragma once

namespace ww::attention {

struct Place {
  int head;  // counted through all the batch
  int tile;
};

// Place number `index`, where each of `heads` has so many `tiles`. A band takes tile 0 of all its heads, then tile 1.
__device__ __forceinline__ Place place_in_bands(int index, int heads, int tiles, int band) {
  const int first_head = index / (band * tiles) * band, width = min(band, heads - first_head);
  const int place = index - first_head * tiles;
  return {first_head + place % width, place / width};
}

}  // namespace ww::attention

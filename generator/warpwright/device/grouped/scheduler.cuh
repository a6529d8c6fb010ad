// Deals out the work of the grouped products, whose rows only the GPU knows. A Work's batch is its group. sm_90.
#pragma once

#include <warpwright/grouped/groups.cuh>
#include <warpwright/hopper/scheduler.cuh>

namespace ww::grouped {

// Each group is some of the result's rows. The plan could only count the most tiles that there may be, so the tiles
// come from the survey's table.
class RowScheduler : public hopper::Scheduler {
  const Groups& groups;
  const hopper::Tiling& tiling;
  const int items;

  __device__ __forceinline__ int item(int turn) const {
    return team() + turn * (gridDim.x >> (__ffs(team_size()) - 1));
  }

 public:
  __device__ __forceinline__ RowScheduler(const Groups& groups, const hopper::Tiling& tiling)
      : Scheduler(tiling), groups(groups), tiling(tiling), items(groups.strips() * tiling.across) {}

  __device__ __forceinline__ bool has(int turn) const { return item(turn) < items; }

  // A block's share of B is its place down the cluster tile, and its share of A is its place across.
  __device__ __forceinline__ hopper::Work work(int turn) const {
    const Place place = groups.place(item(turn), tiling.across, tiling.cluster_m, share_of_b().index);
    const int col = (place.column * tiling.cluster_n + share_of_a().index) * tiling.columns;
    return {place.group, place.row, col, place.row_end, min(col + tiling.columns, tiling.n), 0, tiling.steps, true};
  }
};

// Each group is a range of K, and has a whole result. A stage is DEPTH deep.
template <int DEPTH>
class DepthScheduler : public hopper::Scheduler {
  const Groups& groups;

 public:
  __device__ __forceinline__ DepthScheduler(const Groups& groups, const hopper::Tiling& tiling)
      : Scheduler(tiling), groups(groups) {}

  // An empty group takes one step over zeros, which gives it a result.
  __device__ __forceinline__ hopper::Work work(int turn) const {
    hopper::Work work = Scheduler::work(turn);
    work.steps = max(ceil_div(groups.bounds[work.batch + 1] - groups.bounds[work.batch], DEPTH), 1);
    return work;
  }
};

}  // namespace ww::grouped

// Twin of device/ptx/arrive.cuh.
#pragma once

#include <warpwright/ptx/cp_async.cuh>
#include <warpwright/ptx/mbarrier.cuh>

namespace ww::ptx {

// The copies land at once. A reader that does not wait for the barrier still races with them.
WW_TWIN void mbarrier_arrive_after_copies(Mbarrier& barrier) {
  cp_async_commit();
  cp_async_wait<0>();
  ww_emulator::fence_async_proxy();
  mbarrier_arrive(barrier);
}

WW_TWIN void mbarrier_arrive_for(Mbarrier& barrier, int threads) {
  for (int i = 0; i < threads; ++i) mbarrier_arrive(barrier);
}

}  // namespace ww::ptx

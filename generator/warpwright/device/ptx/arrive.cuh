// Further ways to arrive at an mbarrier, for a stage that threads fill by cp.async. sm_90.
#pragma once

#include <warpwright/ptx/cp_async.cuh>
#include <warpwright/ptx/mbarrier.cuh>

namespace ww::ptx {

// One arrival, which the hardware makes once all of this thread's earlier cp.async copies have landed. The thread does
// not wait, and whoever sees the phase end may read those copies. Any thread.
__device__ __forceinline__ void mbarrier_arrive_after_copies(Mbarrier& barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

// As mbarrier_arrive, but it counts for several threads.
__device__ __forceinline__ void mbarrier_arrive_for(Mbarrier& barrier, int threads) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)), "r"(threads) : "memory");
}

}  // namespace ww::ptx

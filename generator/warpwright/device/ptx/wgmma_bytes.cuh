// Warpgroup MMA on two 8-bit operands: both i8, or each of either FP8 type. ptx/wgmma.cuh has the rest. sm_90a.
#pragma once

#include <warpwright/ptx/wgmma.cuh>

namespace ww::ptx {

// WgmmaOfBytes<A, B, N>::issue(sums, a, b, accumulate) starts one 64 x N x 32 product from two K-major descriptors.
// The sums of i8 are ints, and exact unless they overflow. There N is a multiple of 16. The sums of FP8 are floats.
// Its printed headers have names such as ptx/wgmma/e4m3_e5m2_n128.cuh.
template <typename A, typename B, int N>
struct WgmmaOfBytes;

template <int COUNT>
__device__ __forceinline__ void pin_registers(int (&sums)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; ++i) asm volatile("" : "+r"(sums[i])::"memory");
}

}  // namespace ww::ptx

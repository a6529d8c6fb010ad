// Holds the work on some registers in its place in the code. Any thread.
#pragma once

#include <warpwright/ptx/wgmma.cuh>

namespace ww::ptx {

// Emits nothing, but keeps the compiler from moving the work that makes these operands past a later wgmma_fence.
template <typename T, int COUNT>
__device__ __forceinline__ void pin_operands(RegisterOperand<T> (&operands)[COUNT]) {
#pragma unroll
  for (int i = 0; i < 4 * COUNT; ++i) asm volatile("" : "+r"(operands[i / 4].pairs[i % 4])::"memory");
}

// Emits nothing, but keeps the compiler from moving what is worked out from `value` out of the loop around it.
__device__ __forceinline__ void pin_value(int& value) { asm volatile("" : "+r"(value)); }

}  // namespace ww::ptx

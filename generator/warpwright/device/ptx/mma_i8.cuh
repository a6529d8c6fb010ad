// Warp MMA on i8 values, whose sums are exact. sm_80. It orders no memory.
#pragma once

#include <warpwright/types.cuh>

namespace ww::ptx {

// m16n8k32, with the registers of ptx::mma: each holds four elements. The whole warp calls it together.
__device__ __forceinline__ void mma_i8(int (&sums)[4], const uint32 (&a)[4], const uint32 (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace ww::ptx

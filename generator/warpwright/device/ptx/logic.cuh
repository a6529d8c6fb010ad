// Bitwise operations on three words, in one instruction. Any architecture, and any thread.
#pragma once

#include <warpwright/types.cuh>

namespace ww::ptx {

// (word & mask) | pattern. Written in C++ with two constants, this becomes two instructions.
__device__ __forceinline__ uint32 and_or(uint32 word, uint32 mask, uint32 pattern) {
  uint32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(result) : "r"(word), "r"(mask), "r"(pattern));
  return result;
}

}  // namespace ww::ptx

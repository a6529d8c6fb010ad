// A cp.async of 16 bytes that may write zeros instead. sm_80. Any thread.
#pragma once

#include <warpwright/ptx/cp_async.cuh>

namespace ww::ptx {

// As cp_async<16>, but unless the source `exists` it is not read. A size that is only known at run time would cost
// several more instructions.
__device__ __forceinline__ void cp_async_or_zeros(void* destination, const void* source, bool exists) {
  asm volatile(
      "{\n"
      "  .reg .pred absent;\n"
      "  setp.eq.b32 absent, %2, 0;\n"
      "  cp.async.cg.shared.global [%0], [%1], 16, absent;\n"
      "}" ::"r"(shared_address(destination)),
      "l"(__cvta_generic_to_global(source)), "r"(int(exists))
      : "memory");
}

}  // namespace ww::ptx

// Twin of device/ptx/mma_i8.cuh.
#pragma once

#include <warpwright/types.cuh>

namespace ww::ptx {

// A float holds any sum of 32 such products exactly.
WW_TWIN void mma_i8(int (&sums)[4], const uint32 (&a)[4], const uint32 (&b)[2]) {
  float products[4] = {};
  ww_emulator::mma(ww_emulator::Format::i8, products, a, b);
  for (int i = 0; i < 4; ++i) sums[i] = uint32(sums[i]) + int(products[i]);
}

}  // namespace ww::ptx

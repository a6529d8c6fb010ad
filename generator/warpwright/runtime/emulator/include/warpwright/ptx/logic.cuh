// Twin of device/ptx/logic.cuh.
#pragma once

#include <warpwright/types.cuh>

namespace ww::ptx {

WW_TWIN uint32 and_or(uint32 word, uint32 mask, uint32 pattern) { return (word & mask) | pattern; }

}  // namespace ww::ptx

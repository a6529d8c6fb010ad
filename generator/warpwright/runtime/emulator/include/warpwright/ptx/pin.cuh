// Twin of device/ptx/pin.cuh.
#pragma once

#include <warpwright/ptx/wgmma.cuh>

namespace ww::ptx {

template <typename T, int COUNT>
WW_TWIN void pin_operands(RegisterOperand<T> (&)[COUNT]) {}

WW_TWIN void pin_value(int&) {}

}  // namespace ww::ptx

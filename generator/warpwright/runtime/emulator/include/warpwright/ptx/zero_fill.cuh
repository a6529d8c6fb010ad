// Twin of device/ptx/zero_fill.cuh.
#pragma once

#include <warpwright/ptx/cp_async.cuh>

namespace ww::ptx {

WW_TWIN void cp_async_or_zeros(void* destination, const void* source, bool exists) {
  cp_async<16>(destination, source, exists ? 16 : 0);
}

}  // namespace ww::ptx

// Twin of device/ptx/wgmma_bytes.cuh. Its WgmmaOfBytes stands for every printed header of two types.
#pragma once

#include <warpwright/ptx/wgmma.cuh>

namespace ww::ptx {

template <typename A, typename B, int N>
struct WgmmaOfBytes {
  static constexpr ww_emulator::Format OF_A = ww_emulator::FORMAT_OF<A>, OF_B = ww_emulator::FORMAT_OF<B>;
  static constexpr bool WHOLE = OF_A == ww_emulator::Format::i8;
  static_assert(sizeof(A) == 1 && sizeof(B) == 1 && WHOLE == (OF_B == ww_emulator::Format::i8), "both FP8, or both i8");
  static_assert(N >= 8 && N <= 256 && N % (WHOLE && N > 32 ? 16 : 8) == 0, "wgmma has no such N");

  template <typename Sum>
  static WW_TWIN void issue(Sum (&sums)[N / 2], uint64 a, uint64 b, bool accumulate) {
    static_assert(WHOLE == (Sum(1) / 2 == 0), "the sums of i8 are ints, and those of FP8 are floats");
    ww_emulator::wgmma_of_bytes(OF_A, OF_B, N, sums, a, b, accumulate);
  }
};

template <int COUNT>
WW_TWIN void pin_registers(int (&)[COUNT]) {}

}  // namespace ww::ptx

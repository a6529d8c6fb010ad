// 4-bit weights in the packed format 1, and how a lane turns them into operands of the tensor cores.
//
// A column has 64 bytes for each block of 128 values of K. Lane q of a quad owns the q-th 16 of them, which are four
// words. Nibbles j and j + 4 of word w are the values at 32 * w + 8 * j + 2 * q and at the place after it, plus 8.
// Those are the neighbours that an MMA wants in one of this lane's registers.
#pragma once

#include <warpwright/bits.cuh>
#include <warpwright/ptx/logic.cuh>
#include <warpwright/types.cuh>

namespace ww::quantised {

constexpr int PACKED_DEPTH = 128, PACKED_BYTES = PACKED_DEPTH / 2;

// One value, from an array of [batch, block, column, byte].
__device__ __forceinline__ int packed_value(const Tensor<const uint8, 4>& packed, int batch, int k, int column) {
  const int word = k / 32 % 4, pair = k / 8 % 4, lane = k / 2 % 4, second = k % 2;
  const uint8 byte = packed(batch, k / PACKED_DEPTH, column, 16 * lane + 4 * word + 2 * second + pair / 2);
  return (byte >> pair % 2 * 4 & 15) - 8;
}

// Two values of a 16-bit type in one register.
template <typename T>
struct Twos;
template <>
struct Twos<half> {
  using Type = __half2;
  static constexpr uint32 LARGE = 0x64006400;  // 1024, from which on the type counts in ones
  static __device__ __forceinline__ Type of(float first, float second) { return __floats2half2_rn(first, second); }
};
template <>
struct Twos<bfloat16> {
  using Type = __nv_bfloat162;
  static constexpr uint32 LARGE = 0x43004300;  // 128
  static __device__ __forceinline__ Type of(float first, float second) { return __floats2bfloat162_rn(first, second); }
};

template <typename T>
__device__ __forceinline__ uint32 subtract_twos(uint32 x, uint32 y) {
  using Type = typename Twos<T>::Type;
  return bit_cast<uint32>(__hsub2(bit_cast<Type>(x), bit_cast<Type>(y)));
}

// A zero point, twice.
template <typename T>
__device__ __forceinline__ uint32 twice(float value) {
  return bit_cast<uint32>(Twos<T>::of(value, value));
}

// The j-th pair of a word, exactly. A conversion instruction is slow, so the nibbles become the last bits of a large
// number, which is then taken away again.
template <typename T>
__device__ __forceinline__ uint32 unpack_nibbles(uint32 word, int j) {
  return subtract_twos<T>(ptx::and_or(word >> 4 * j, 0x000F000F, Twos<T>::LARGE), Twos<T>::LARGE + 0x00080008);
}

}  // namespace ww::quantised

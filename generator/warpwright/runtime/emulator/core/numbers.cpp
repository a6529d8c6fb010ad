// Conversions to and from the narrow float formats.
#include "machine.h"

namespace ww_emulator {
namespace {

template <int EXPONENT_BITS, int FRACTION_BITS>
struct Encoding {
  static constexpr int BIAS = (1 << (EXPONENT_BITS - 1)) - 1;
  static constexpr u32 SIGN = 1 << (EXPONENT_BITS + FRACTION_BITS);
  static constexpr u32 NOT_A_NUMBER = SIGN - 1;
  static constexpr u32 INFINITE = SIGN - (1 << FRACTION_BITS);

  // Takes every exponent to be a finite one.
  static float decode(u32 bits) {
    const int exponent = (bits & ~SIGN) >> FRACTION_BITS, fraction = bits % (1 << FRACTION_BITS);
    const int significand = exponent ? fraction + (1 << FRACTION_BITS) : fraction;
    const float magnitude = __builtin_ldexpf(significand, std::max(exponent, 1) - BIAS - FRACTION_BITS);
    return bits & SIGN ? -magnitude : magnitude;
  }

  // Rounds to nearest even. Magnitudes above the code `largest` become it.
  static u32 encode(double value, u32 largest) {
    if (value != value) return NOT_A_NUMBER;
    const u64 bits = cast_bits<u64>(value), significand = (bits & ((1ull << 52) - 1)) | 1ull << 52;
    const int exponent = int(bits >> 52 & 0x7FF) - 1023 + BIAS;
    const int dropped = std::min(63, 52 - FRACTION_BITS + std::max(0, 1 - exponent));
    const u64 rounded = (significand + (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    const u64 code = (u64(std::max(exponent - 1, 0)) << FRACTION_BITS) + rounded;
    return (bits >> 63 ? SIGN : 0) | std::min<u64>(code, largest);
  }
};

using F16 = Encoding<5, 10>;
using Bf16 = Encoding<8, 7>;
using E5m2 = Encoding<5, 2>;  // the upper half of an f16
using E4m3 = Encoding<4, 3>;  // has no infinity, and one NaN for each sign

const struct Tables {
  float f16[1 << 16], e4m3[1 << 8];

  Tables() {
    for (u32 bits = 0; bits < 1 << 16; ++bits) {
      const u32 magnitude = bits & ~F16::SIGN;
      f16[bits] = F16::decode(bits);
      if (magnitude >= F16::INFINITE) f16[bits] *= magnitude == F16::INFINITE ? __builtin_inff() : __builtin_nanf("");
    }
    for (u32 bits = 0; bits < 1 << 8; ++bits) {
      e4m3[bits] = (bits & ~E4m3::SIGN) == E4m3::NOT_A_NUMBER ? __builtin_nanf("") : E4m3::decode(bits);
    }
  }
} tables;

template <Format FORMAT, typename Bits>
void widen_each(const void* elements, int count, float* values, int stride) {
  for (int i = 0; i < count; ++i) {
    Bits bits;
    memcpy(&bits, static_cast<const Bits*>(elements) + i, sizeof bits);
    values[i * stride] = widen(FORMAT, bits);
  }
}

}  // namespace

int element_bytes(Format format) { return format == Format::tf32 ? 4 : format >= Format::e4m3 ? 1 : 2; }

// Tensor cores ignore the low 13 bits of a TF32 operand.
float widen(Format format, u32 bits) {
  if (format == Format::f16) return tables.f16[bits];
  if (format == Format::e4m3) return tables.e4m3[bits];
  if (format == Format::e5m2) return tables.f16[bits << 8];
  if (format == Format::i8) return static_cast<signed char>(bits);
  return cast_bits<float>(format == Format::bf16 ? bits << 16 : bits & ~0x1FFFu);
}

u32 narrow(Format format, double value) {
  if (format == Format::f16) return F16::encode(value, F16::INFINITE);
  if (format == Format::bf16) return Bf16::encode(value, Bf16::INFINITE);
  if (format == Format::e5m2) return E5m2::encode(value, E5m2::INFINITE - 1);
  return E4m3::encode(value, E4m3::NOT_A_NUMBER - 1);
}

void widen_elements(Format format, const void* elements, int count, float* values, int stride) {
  switch (format) {
    case Format::f16:
      return widen_each<Format::f16, u16>(elements, count, values, stride);
    case Format::bf16:
      return widen_each<Format::bf16, u16>(elements, count, values, stride);
    case Format::tf32:
      return widen_each<Format::tf32, u32>(elements, count, values, stride);
    case Format::e4m3:
      return widen_each<Format::e4m3, u8>(elements, count, values, stride);
    case Format::e5m2:
      return widen_each<Format::e5m2, u8>(elements, count, values, stride);
    case Format::i8:
      return widen_each<Format::i8, u8>(elements, count, values, stride);
  }
}

}  // namespace ww_emulator

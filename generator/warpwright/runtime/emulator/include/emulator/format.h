// Element types as tensor cores see them. A float multiplies as TF32.
#pragma once

namespace ww_emulator {

template <typename T>
constexpr Format FORMAT_OF = T::format;
template <>
inline constexpr Format FORMAT_OF<float> = Format::tf32;
template <>
inline constexpr Format FORMAT_OF<signed char> = Format::i8;

// To nearest, with ties away from zero.
WW_TWIN u32 round_to_tf32(float x) { return (x != x ? 0x7FFFFFFF : __float_as_uint(x) + 0x1000) & ~0x1FFFu; }

}  // namespace ww_emulator

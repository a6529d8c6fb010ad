// Twin of the toolkit's cuda_fp8.h. Conversions to e4m3 saturate at 448, and those to e5m2 at 57344.
#pragma once

#include <cuda_bf16.h>

using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned int;

struct __nv_fp8_e4m3 {
  static constexpr ww_emulator::Format format = ww_emulator::Format::e4m3;
  __nv_fp8_storage_t __x;

  __nv_fp8_e4m3() = default;
  template <typename T>
  WW_TWIN explicit __nv_fp8_e4m3(T value) : __x(ww_emulator::narrow(format, double(value))) {}

  WW_TWIN explicit operator float() const { return ww_emulator::widen(format, __x); }
  WW_TWIN explicit operator double() const { return float(*this); }
  WW_TWIN explicit operator int() const { return __float2int_rz(float(*this)); }
  WW_TWIN explicit operator __half() const { return float(*this); }
  WW_TWIN explicit operator __nv_bfloat16() const { return float(*this); }
};

struct __nv_fp8_e5m2 {
  static constexpr ww_emulator::Format format = ww_emulator::Format::e5m2;
  __nv_fp8_storage_t __x;

  __nv_fp8_e5m2() = default;
  template <typename T>
  WW_TWIN explicit __nv_fp8_e5m2(T value) : __x(ww_emulator::narrow(format, double(value))) {}

  WW_TWIN explicit operator float() const { return ww_emulator::widen(format, __x); }
  WW_TWIN explicit operator double() const { return float(*this); }
};

struct __nv_fp8x2_e4m3 {
  __nv_fp8x2_storage_t __x;

  __nv_fp8x2_e4m3() = default;
  WW_TWIN explicit __nv_fp8x2_e4m3(float2 pair) : __x(__nv_fp8_e4m3(pair.x).__x | __nv_fp8_e4m3(pair.y).__x << 8) {}
  WW_TWIN explicit __nv_fp8x2_e4m3(__half2 pair) : __nv_fp8x2_e4m3(__half22float2(pair)) {}
  WW_TWIN explicit __nv_fp8x2_e4m3(__nv_bfloat162 pair) : __nv_fp8x2_e4m3(__bfloat1622float2(pair)) {}

  WW_TWIN explicit operator float2() const {
    return {ww_emulator::widen(__nv_fp8_e4m3::format, __x & 0xFF), ww_emulator::widen(__nv_fp8_e4m3::format, __x >> 8)};
  }
  WW_TWIN explicit operator __half2() const { return __float22half2_rn(float2(*this)); }
};

struct __nv_fp8x4_e4m3 {
  __nv_fp8x4_storage_t __x;

  __nv_fp8x4_e4m3() = default;
  WW_TWIN explicit __nv_fp8x4_e4m3(float4 four)
      : __x(__nv_fp8x2_e4m3(float2{four.x, four.y}).__x | unsigned(__nv_fp8x2_e4m3(float2{four.z, four.w}).__x) << 16) {
  }

  WW_TWIN explicit operator float4() const { return {element(0), element(1), element(2), element(3)}; }

 private:
  WW_TWIN float element(int i) const { return ww_emulator::widen(__nv_fp8_e4m3::format, __x >> 8 * i & 0xFF); }
};

// Element types, and the harness's own conversions. Kernels convert with code of their own.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace ulpbench {

enum class DType : uint8_t { f32, f16, bf16, f8_e4m3, f8_e5m2, s32, s8, u8, s4, u4 };

/// An element's bit pattern, in the low bits.
using Code = uint32_t;

struct DTypeTraits {
  DType dtype;
  std::string_view name;
  int bits;
  int mantissa_bits;  ///< Without the implicit one; 0 for integers.
  int min_exponent;   ///< Of the smallest normal number.
  double lowest;
  double highest;
};

inline constexpr std::array<DTypeTraits, 10> kDTypes = {{
    {DType::f32, "f32", 32, 23, -126, -0x1.fffffep127, 0x1.fffffep127},
    {DType::f16, "f16", 16, 10, -14, -65504, 65504},
    {DType::bf16, "bf16", 16, 7, -126, -0x1.fep127, 0x1.fep127},
    {DType::f8_e4m3, "f8_e4m3", 8, 3, -6, -448, 448},
    {DType::f8_e5m2, "f8_e5m2", 8, 2, -14, -57344, 57344},
    {DType::s32, "s32", 32, 0, 0, -0x1p31, 0x1p31 - 1},
    {DType::s8, "s8", 8, 0, 0, -128, 127},
    {DType::u8, "u8", 8, 0, 0, 0, 255},
    {DType::s4, "s4", 4, 0, 0, -8, 7},
    {DType::u4, "u4", 4, 0, 0, 0, 15},
}};

constexpr const DTypeTraits& traits(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return traits(dtype).name; }
constexpr bool is_integer(DType dtype) { return traits(dtype).mantissa_bits == 0; }
constexpr bool is_f8(DType dtype) { return dtype == DType::f8_e4m3 || dtype == DType::f8_e5m2; }

/// Also takes other tools' spellings, such as float32, fp32 and int8. Throws InvalidInput.
DType parse_dtype(std::string_view name);

/// The spacing of the type's values at `value`, continued past its largest one; 1 for integers.
inline double ulp_at(DType dtype, double value) {
  constexpr int kBias = 1023;
  if (is_integer(dtype)) return 1;
  // Subnormal numbers have the spacing of the smallest normal ones.
  const int exponent = std::max(static_cast<int>((std::bit_cast<uint64_t>(value) >> 52) & 0x7ff) - kBias,
                                traits(dtype).min_exponent);
  return std::bit_cast<double>(static_cast<uint64_t>(exponent - traits(dtype).mantissa_bits + kBias) << 52);
}

/// For a value that is not NaN.
inline Code encode_integer(const DTypeTraits& type, double value) {
  const Code mask = ~Code{0} >> (32 - type.bits);
  return static_cast<Code>(std::lrint(std::min(std::max(value, type.lowest), type.highest))) & mask;
}

double round_to_narrow(DType dtype, double value);
Code encode_narrow(DType dtype, double value);

/// Rounds to nearest even. Integers saturate; floats overflow to infinity, even f8_e4m3, which has none.
inline double round_to(DType dtype, double value) {
  return dtype == DType::f32 ? static_cast<float>(value) : round_to_narrow(dtype, value);
}

/// Rounds likewise and packs. f8_e4m3 saturates, and NaN becomes 0 in an integer.
inline Code encode(DType dtype, double value) {
  return dtype == DType::f32 ? std::bit_cast<Code>(static_cast<float>(value)) : encode_narrow(dtype, value);
}

double decode_narrow_float(DType dtype, Code code);

inline double decode(DType dtype, Code code) {
  if (dtype == DType::f32) return std::bit_cast<float>(code);
  if (!is_integer(dtype)) return decode_narrow_float(dtype, code);
  const int64_t sign_bit = traits(dtype).lowest < 0 ? int64_t{1} << (traits(dtype).bits - 1) : 0;
  return static_cast<double>((code ^ sign_bit) - sign_bit);
}

}  // namespace ulpbench

// Element types, and the harness's own conversions. Kernels convert with code of their own.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace ulpbench {

enum class DType : uint8_t {
  f32,
  f16,
  bf16,
  f8_e4m3,
  f8_e5m2,
  s32,
  s8,
  u8,
  s4,
  u4,
  boolean,
  s64,
  f4_e2m1,
  f8_e4m3fnuz,
  f8_e5m2fnuz,
  e8m0,  ///< Only for scales.
};

/// An element's bit pattern, in the low bits. An s64 has that of the s32 of its value.
using Code = uint32_t;

enum class Encoding : uint8_t {
  integer,
  ieee,
  no_infinity,    ///< The largest pattern of each sign is NaN.
  unsigned_zero,  ///< No infinity either, and NaN in place of -0.
  finite,         ///< Every pattern is a number, so it saturates.
  exponent,       ///< Powers of two, and then NaN.
};

struct DTypeTraits {
  DType dtype;
  std::string_view name;
  Encoding encoding;
  int bits;           ///< In memory.
  int mantissa_bits;  ///< Without the implicit one; 0 for integers.
  int min_exponent;   ///< Of the smallest normal number.
  double lowest;
  double highest;

  [[nodiscard]] constexpr int code_bits() const { return std::min(bits, 32); }
};

inline constexpr std::array<DTypeTraits, 16> kDTypes = {{
    {DType::f32, "f32", Encoding::ieee, 32, 23, -126, -0x1.fffffep127, 0x1.fffffep127},
    {DType::f16, "f16", Encoding::ieee, 16, 10, -14, -65504, 65504},
    {DType::bf16, "bf16", Encoding::ieee, 16, 7, -126, -0x1.fep127, 0x1.fep127},
    {DType::f8_e4m3, "f8_e4m3", Encoding::no_infinity, 8, 3, -6, -448, 448},
    {DType::f8_e5m2, "f8_e5m2", Encoding::ieee, 8, 2, -14, -57344, 57344},
    {DType::s32, "s32", Encoding::integer, 32, 0, 0, -0x1p31, 0x1p31 - 1},
    {DType::s8, "s8", Encoding::integer, 8, 0, 0, -128, 127},
    {DType::u8, "u8", Encoding::integer, 8, 0, 0, 0, 255},
    {DType::s4, "s4", Encoding::integer, 4, 0, 0, -8, 7},
    {DType::u4, "u4", Encoding::integer, 4, 0, 0, 0, 15},
    {DType::boolean, "bool", Encoding::integer, 8, 0, 0, 0, 1},
    // Enough for any index, and every code stays 32 bits wide.
    {DType::s64, "s64", Encoding::integer, 64, 0, 0, -0x1p31, 0x1p31 - 1},
    {DType::f4_e2m1, "f4_e2m1", Encoding::finite, 4, 1, 0, -6, 6},
    {DType::f8_e4m3fnuz, "f8_e4m3fnuz", Encoding::unsigned_zero, 8, 3, -7, -240, 240},
    {DType::f8_e5m2fnuz, "f8_e5m2fnuz", Encoding::unsigned_zero, 8, 2, -15, -57344, 57344},
    {DType::e8m0, "e8m0", Encoding::exponent, 8, 0, -127, 0x1p-127, 0x1p127},
}};

constexpr const DTypeTraits& traits(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return traits(dtype).name; }
/// bool is one.
constexpr bool is_integer(DType dtype) { return traits(dtype).encoding == Encoding::integer; }
constexpr bool is_wide_integer(DType dtype) { return dtype == DType::s32 || dtype == DType::s64; }
constexpr bool is_f8(DType dtype) { return traits(dtype).bits == 8 && traits(dtype).mantissa_bits > 0; }
/// Whether it has neither NaN nor infinity.
constexpr bool saturates(DType dtype) {
  return is_integer(dtype) || traits(dtype).encoding == Encoding::finite;
}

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
  const Code mask = ~Code{0} >> (32 - type.code_bits());
  return static_cast<Code>(std::lrint(std::min(std::max(value, type.lowest), type.highest))) & mask;
}

double round_to_narrow(DType dtype, double value);
Code encode_narrow(DType dtype, double value);

/// Rounds to nearest even. Integers and f4 saturate; other floats overflow to infinity, even if they have
/// none.
inline double round_to(DType dtype, double value) {
  return dtype == DType::f32 ? static_cast<float>(value) : round_to_narrow(dtype, value);
}

/// Rounds likewise and packs. A type without infinity saturates, and in one without NaN that becomes 0.
inline Code encode(DType dtype, double value) {
  return dtype == DType::f32 ? std::bit_cast<Code>(static_cast<float>(value)) : encode_narrow(dtype, value);
}

double decode_narrow_float(DType dtype, Code code);

inline double decode(DType dtype, Code code) {
  if (dtype == DType::f32) return std::bit_cast<float>(code);
  if (!is_integer(dtype)) return decode_narrow_float(dtype, code);
  const int64_t sign_bit = traits(dtype).lowest < 0 ? int64_t{1} << (traits(dtype).code_bits() - 1) : 0;
  return static_cast<double>((code ^ sign_bit) - sign_bit);
}

}  // namespace ulpbench

#include "reference/tensor/dtype.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Code kNanExponent = 0xff;

constexpr std::pair<std::string_view, DType> kAliases[] = {
    {"float32", DType::f32},
    {"fp32", DType::f32},
    {"float", DType::f32},
    {"float16", DType::f16},
    {"fp16", DType::f16},
    {"half", DType::f16},
    {"bfloat16", DType::bf16},
    {"int32", DType::s32},
    {"i32", DType::s32},
    {"int8", DType::s8},
    {"i8", DType::s8},
    {"uint8", DType::u8},
    {"int4", DType::s4},
    {"i4", DType::s4},
    {"uint4", DType::u4},
    {"float8e4m3fn", DType::f8_e4m3},
    {"float8e5m2", DType::f8_e5m2},
    {"boolean", DType::boolean},
    {"int64", DType::s64},
    {"i64", DType::s64},
    {"float4e2m1", DType::f4_e2m1},
    {"float4e2m1fn", DType::f4_e2m1},
    {"float8e4m3fnuz", DType::f8_e4m3fnuz},
    {"float8e5m2fnuz", DType::f8_e5m2fnuz},
    {"float8e8m0", DType::e8m0},
    {"float8e8m0fnu", DType::e8m0},
};

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

Code sign_bit(const DTypeTraits& type) { return Code{1} << (type.bits - 1); }
Code all_ones_exponent(const DTypeTraits& type) { return sign_bit(type) - (Code{1} << type.mantissa_bits); }

}  // namespace

DType parse_dtype(std::string_view name) {
  const std::string wanted = folded(name);
  std::vector<std::string_view> known;
  for (const DTypeTraits& type : kDTypes) {
    if (folded(type.name) == wanted) return type.dtype;
    known.push_back(type.name);
  }
  for (const auto& [alias, dtype] : kAliases) {
    if (alias == wanted) return dtype;
  }
  reject_unknown("dtype", name, known);
}

double round_to_narrow(DType dtype, double value) {
  const DTypeTraits& type = traits(dtype);
  if (is_integer(dtype)) return std::clamp(std::nearbyint(value), type.lowest, type.highest);
  if (saturates(dtype) || dtype == DType::e8m0) value = std::clamp(value, type.lowest, type.highest);
  const double step = ulp_at(dtype, value);
  const double rounded = std::nearbyint(value / step) * step;
  return std::abs(rounded) > type.highest ? std::copysign(kInfinity, value) : rounded;
}

Code encode_narrow(DType dtype, double value) {
  const DTypeTraits& type = traits(dtype);
  if (saturates(dtype) && std::isnan(value)) return 0;
  if (is_integer(dtype)) return encode_integer(type, value);
  const double rounded = round_to(dtype, value);
  if (dtype == DType::e8m0) return std::isnan(value) ? kNanExponent : std::ilogb(rounded) - type.min_exponent;
  if (type.encoding == Encoding::unsigned_zero && (rounded == 0 || std::isnan(value)))
    return rounded == 0 ? 0 : sign_bit(type);
  const Code sign = std::signbit(value) ? sign_bit(type) : 0;
  if (std::isnan(value)) return sign | (sign_bit(type) - 1);
  if (std::isinf(rounded) && type.encoding == Encoding::ieee) return sign | all_ones_exponent(type);

  // A normal number's implicit one carries into the exponent field, so one sum serves subnormals too.
  const double magnitude = std::min(std::abs(rounded), type.highest);
  const auto binades =
      static_cast<Code>(std::ilogb(ulp_at(dtype, magnitude)) + type.mantissa_bits - type.min_exponent);
  return sign | ((binades << type.mantissa_bits) + static_cast<Code>(magnitude / ulp_at(dtype, magnitude)));
}

double decode_narrow_float(DType dtype, Code code) {
  const DTypeTraits& type = traits(dtype);
  if (dtype == DType::e8m0)
    return code == kNanExponent ? kNan : power_of_two(static_cast<int>(code) + type.min_exponent);
  if (type.encoding == Encoding::unsigned_zero && code == sign_bit(type)) return kNan;
  const double sign = (code & sign_bit(type)) != 0 ? -1 : 1;
  const Code magnitude = code & (sign_bit(type) - 1);
  const int binades = std::max(0, static_cast<int>(magnitude >> type.mantissa_bits) - 1);
  const double steps = magnitude - (static_cast<Code>(binades) << type.mantissa_bits);
  const double value = steps * power_of_two(type.min_exponent + binades - type.mantissa_bits);
  if (value <= type.highest) return sign * value;
  return magnitude == all_ones_exponent(type) ? sign * kInfinity : kNan;
}

}  // namespace ulpbench

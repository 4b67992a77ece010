#include <cmath>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

/// A pattern's value from its sign, exponent and mantissa fields, as IEEE 754, the OCP formats and ONNX
/// define it.
double by_definition(const DTypeTraits& type, Code code) {
  if (is_integer(type.dtype))
    return type.lowest < 0 && code >> (type.bits - 1) == 1 ? code - std::exp2(type.bits) : code;
  if (type.dtype == DType::e8m0) return code == 255 ? std::nan("") : std::exp2(code - 127.0);
  const bool is_fnuz = type.name.ends_with("fnuz");
  if (is_fnuz && code == 0x80) return std::nan("");
  const int exponent_bits = type.bits - 1 - type.mantissa_bits;
  const int top = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(code >> type.mantissa_bits) & top;
  const double fraction = (code & ((1U << type.mantissa_bits) - 1)) / std::exp2(type.mantissa_bits);
  const double sign = code >> (type.bits - 1) == 1 ? -1 : 1;
  if (exponent == top && type.dtype != DType::f8_e4m3 && type.dtype != DType::f4_e2m1 && !is_fnuz)
    return fraction == 0 ? sign * naive::kInfinity : std::nan("");
  if (exponent == top && fraction == 0.875 && !is_fnuz) return std::nan("");
  const int bias = top / 2 + (is_fnuz ? 1 : 0);
  return sign *
         (exponent == 0 ? fraction * std::exp2(1 - bias) : (1 + fraction) * std::exp2(exponent - bias));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(dtype_test)

BOOST_AUTO_TEST_CASE(every_narrow_pattern_decodes_and_encodes) {
  for (const DTypeTraits& type : kDTypes) {
    if (type.bits >= 32 || type.dtype == DType::boolean) continue;
    double highest = 0;
    for (Code code = 0; code < (Code{1} << type.bits); ++code) {
      const double value = by_definition(type, code);
      const bool right = std::isnan(value)
                             ? std::isnan(decode(type.dtype, code)) &&
                                   std::isnan(by_definition(type, encode(type.dtype, value)))
                             : decode(type.dtype, code) == value && encode(type.dtype, value) == code;
      if (!right) BOOST_FAIL(type.name << " pattern " << code);
      if (std::isfinite(value)) highest = std::max(highest, value);
    }
    BOOST_TEST(highest == type.highest);
  }
}

BOOST_AUTO_TEST_CASE(every_tie_goes_to_the_even_pattern) {
  int ties = 0;
  for (const DTypeTraits& type : kDTypes) {
    if (type.bits >= 32 || type.dtype == DType::boolean || type.dtype == DType::e8m0) continue;
    for (Code code = 0; code + 1 < (Code{1} << type.bits); ++code) {
      const double a = by_definition(type, code);
      const double b = by_definition(type, code + 1);
      if (!std::isfinite(a + b) || (a > 0 && std::signbit(b))) continue;
      const double tie = (a + b) / 2;
      ++ties;
      if (encode(type.dtype, tie) != code + code % 2 || encode(type.dtype, std::nextafter(tie, a)) != code ||
          encode(type.dtype, std::nextafter(tie, b)) != code + 1) {
        BOOST_FAIL(type.name << " after pattern " << code);
      }
    }
  }
  BOOST_TEST(ties > 120'000);
}

BOOST_AUTO_TEST_CASE(overflow) {
  BOOST_TEST(encode(DType::f16, 65519.9) == 0x7bffU);
  BOOST_TEST(encode(DType::f16, 65520) == 0x7c00U);
  BOOST_TEST(encode(DType::f8_e4m3, -1e9) == 0xfeU);
  BOOST_TEST(encode(DType::s32, 3e9) == 0x7fffffffU);
  BOOST_TEST(encode(DType::s4, -100) == 8U);
  BOOST_TEST(encode(DType::u8, -1) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

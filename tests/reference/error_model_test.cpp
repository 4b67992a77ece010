// The error bars of docs/accuracy.md, worked out by hand in units of u.
#include <cmath>

#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using naive::Real;

constexpr double kU = 0x1p-24;

void check(Real actual, double value, double error_in_u) {
  BOOST_CHECK_CLOSE(actual.value, value, 1e-9);
  BOOST_CHECK_CLOSE(actual.error / kU + 1, error_in_u + 1, 1e-9);
}

Real dot(std::string_view a, std::string_view b, std::string_view more = "",
         naive::Bound bound = naive::Bound::typical) {
  return reference_of(
      fmt::format(R"({{"layer": "matmul", "inputs": [{{"shape": [2], {}}}, {{"shape": [2], {}}}]{}}})", a, b,
                  more),
      bound)[0][0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(error_model_test)

BOOST_AUTO_TEST_CASE(steps) {
  const Real a{4, 3 * kU};
  const Real b{-2, 5 * kU};
  check(a + b, 2, 3 + 5 + 2);
  check(a * b, -8, 4 * 5 + 2 * 3 + 8);
  check(a / b, -2, (3 + 2 * 5) / 2.0 + 2);
  check(sqrt(a), 2, 3.0 / 4 + 2);
  check(sqrt(Real{0, kU * kU}), 0, 1);
  check(exp(Real{0, 3 * kU}), 1, 3 + 2);
  check(log(Real{1, 3 * kU}), 0, 3);
  check(pow(a, Real{2}), 16, 2 * 4 * 3 + 2 * 16);
  check(abs(b), 2, 5);
  check(max(a, b), 4, 3);
  check(max(Real{-4 * kU, 5 * kU}, Real{0}), 0, 5 - 1);
  check(naive::constant(0.5), 0.5, 0);
  check(naive::constant(0.1), 0.1, 0.1);
  BOOST_TEST((Real{naive::kInfinity} * a).error == 0);
  BOOST_TEST((Real{0} * Real{0}).error == 0x1p-126);
}

BOOST_AUTO_TEST_CASE(sums) {
  const std::string_view a = R"("values": [3, -4])";
  const std::string_view ones = R"("values": [1, 1])";
  check(dot(a, ones), -1, std::sqrt(2) * std::hypot(1, 5));
  check(dot(a, ones, "", naive::Bound::worst_case), -1, 2 * 7);
  // Each operand adds 2^-8 of each term, 2^16 u.
  check(dot(a, ones, R"(, "math": "bf16")"), -1, 2 * 0x1p16 * 5 + std::sqrt(2) * std::hypot(1, 5));
  BOOST_TEST(std::isinf(dot(R"("values": [3e38, -3e38])", ones).error));
}

BOOST_AUTO_TEST_CASE(integer_sums_are_exact_and_only_their_scaling_rounds) {
  const std::string_view b = R"("dtype": "s8", "values": [100, -100])";
  check(dot(R"("dtype": "u8", "values": [201, 200], "quant": {"zero_point": 9})", b), 100, 0);
  check(dot(R"("dtype": "u8", "values": [201, 200], "quant": {"scale": 0.5})", b), 50, 50);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

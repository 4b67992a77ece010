// The error bars of docs/accuracy.md, worked out by hand in units of u.
#include <cmath>

#include "reference/naive/kernels.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

using naive::Real;

constexpr double kU = 0x1p-24;

void check(Real actual, double value, double error_in_u) {
  BOOST_CHECK_CLOSE(actual.value, value, 1e-9);
  BOOST_CHECK_CLOSE(actual.error / kU + 1, error_in_u + 1, 1e-4);  // The figures are to first order.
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
  check(a * b, -8, 4 * 5 + 2 * 3 + 4 * 3 * 5 * kU + 8);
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

// After a floor or a ceil, a right kernel may be at the very end of its range.
BOOST_AUTO_TEST_CASE(a_bend_keeps_both_ends_in_reach_and_little_more) {
  const std::array<Real (*)(Real), 4> functions = {
      naive::sqrt, naive::log, [](Real x) { return Real{1} / x; }, [](Real x) { return Real{1} / sqrt(x); }};
  for (const auto function : functions) {
    for (const double x : {2.0, 3.0, 65.0, 741.0}) {
      const Real y = function({x, 0.25});
      const double farthest = std::abs(function({x - 1}).value - y.value);
      BOOST_TEST(4 * y.error >= farthest);
      BOOST_TEST(4 * y.error <= 1.01 * farthest);
    }
  }
}

BOOST_AUTO_TEST_CASE(sums) {
  const std::string_view a = R"("values": [3, -4])";
  const std::string_view ones = R"("values": [1, 1])";
  check(dot(a, ones), -1, std::sqrt(2) * std::hypot(1, 5));
  check(dot(a, ones, "", naive::Bound::worst_case), -1, 2 * 7);
  // bf16 holds none of these. Each operand adds 2^-8 of each term, 2^16 u, and both together 4 * 2^-16, in
  // squares.
  constexpr double kSquare = 257 * 257;
  const double narrow = std::sqrt(2 * 0x1p32 + 16 * 0x1p16) * 5 * std::sqrt(1 + 1.0 / 25);
  check(dot(R"("values": [771, -1028])", R"("values": [257, 257])", R"(, "math": "bf16")"), -kSquare,
        kSquare * (narrow + std::sqrt(2) * std::hypot(1, 5)));
  BOOST_TEST(std::isinf(dot(R"("values": [3e38, -3e38])", ones).error));
}

BOOST_AUTO_TEST_CASE(integer_sums_are_exact_and_only_their_scaling_rounds) {
  const std::string_view b = R"("dtype": "s8", "values": [100, -100])";
  check(dot(R"("dtype": "u8", "values": [201, 200], "quant": {"zero_point": 9})", b), 100, 0);
  check(dot(R"("dtype": "u8", "values": [201, 200], "quant": {"scale": 0.5})", b), 50, 50);
}

BOOST_AUTO_TEST_CASE(a_large_error_is_followed_through_a_function_that_is_flat_at_the_value) {
  // -500 give or take 1000 may come out anywhere.
  BOOST_CHECK_CLOSE(naive::sigmoid({-500, 250}).error, 1.0 / 4, 1e-4);
  BOOST_CHECK_CLOSE(naive::sigmoid({-1e30, 1e30}).error, 1.0 / 4, 1e-4);
  BOOST_CHECK_CLOSE(naive::tanh({-500, 250}).error, 2.0 / 4, 1e-4);
  BOOST_CHECK_CLOSE(naive::exp({0, 0.25}).error, (std::exp(1) - 1) / 4, 1e-4);
  BOOST_CHECK_CLOSE((Real{0, 0.25} * Real{0, 0.5}).error, 1.0 * 2 / 4, 1e-4);
  // Give or take 100 it cannot.
  BOOST_TEST(naive::sigmoid({-500, 25}).error < 1e-30);
}

BOOST_AUTO_TEST_CASE(a_score_that_its_mask_may_overflow_has_no_bound) {
  BOOST_TEST(
      !reference_of(
           R"({"layer": "attention", "inputs": [{"shape": [1, 1, 1, 1], "values": [1e30]}, {"shape": [1, 1, 1, 1], "values": [88]},
      {"shape": [1, 1, 1, 1], "values": [1]}, {"shape": [1], "values": [3.4028235e38]}]})")[0][0]
           .bounded());
}

BOOST_AUTO_TEST_CASE(pow_and_div_are_not_judged_where_they_jump) {
  const auto power = [](Real base, Real exponent) {
    return naive::apply(Binary{Binary::Op::pow}, base, exponent);
  };
  BOOST_TEST(std::isnan(power({1 - 1e-9, kU}, {NAN}).error));
  BOOST_TEST(std::isnan(power({-2}, {3, kU}).error));
  BOOST_TEST(std::isnan(power({0}, {1e-46, 0x1p-126}).error));
  BOOST_TEST(std::isnan(naive::apply(Binary{Binary::Op::div}, {1e-46, 0x1p-126}, {0}).error));
  BOOST_TEST(!power({1 - 1e-16, kU}, {-1e30}).bounded());
  BOOST_TEST(power({0.9, kU}, {INFINITY}).error < 1e-30);
  BOOST_TEST(power({-2}, {3}).error < 1e-6);
}

BOOST_AUTO_TEST_CASE(the_maximum_of_both_zeros_may_have_either_sign) {
  const auto reciprocal = [](Real x) { return naive::apply(Binary{Binary::Op::pow}, x, {-1}); };
  BOOST_TEST(std::isnan(reciprocal(naive::max({0.0}, {-0.0})).error));
  BOOST_TEST(std::isnan(reciprocal(naive::max(naive::min({0.0}, {-0.0}), {-1})).error));
  BOOST_TEST(reciprocal(naive::max({-0.0}, {-1})).error == 0);
  BOOST_TEST(naive::max(naive::max({0.0}, {-0.0}), {1}).error == 0);
  BOOST_TEST(naive::max({0.0}, {-0.0}).error < 1e-100);
}

BOOST_AUTO_TEST_CASE(a_step_near_zero_leaves_only_the_sign_in_doubt) {
  using enum Unary::Op;
  const auto then = [](Real x, Unary::Op op) { return naive::apply(Unary(op), x); };
  const Real near_zero{1e-9, kU};
  for (const Real& zero : {then(near_zero, trunc), then(near_zero, round), then({-0.0}, sign),
                           then(then(near_zero, trunc), floor), naive::either({0.0}, {-0.0})}) {
    BOOST_TEST(std::isnan(then(zero, reciprocal).error));
    BOOST_TEST(then(zero, logical_not).error == 0);
    BOOST_TEST(then(zero, ceil).error < 1e-100);
    BOOST_TEST(then(zero, log).error == 0);
    BOOST_TEST(then(zero, sqrt).error < 1e-30);
    BOOST_TEST((zero * Real{INFINITY}).error == 0);
    BOOST_TEST(naive::apply(Binary{Binary::Op::mod}, {3}, zero).error == 0);
    for (const double exponent : {-3.0, -2.0, -0.5, 0.0, 2.0, 3.0})
      BOOST_TEST(naive::apply(Binary{Binary::Op::pow}, zero, {exponent}).bounded() == (exponent != -3));
    BOOST_TEST(naive::apply(Binary{Binary::Op::less}, zero, {0}).error == 0);
    BOOST_TEST(naive::apply(Binary{Binary::Op::mod}, zero, {3}).error < 1e-100);
  }
  const Real sure = then(then({-0.25, kU}, trunc), reciprocal);
  BOOST_TEST((sure.value == -INFINITY && sure.error == 0));
}

BOOST_AUTO_TEST_CASE(equal_values_may_get_a_variance_from_the_rounding_of_their_mean) {
  // A mean that is one ULP off, 2^-17, gives 1 / sqrt(2^-34 + epsilon).
  const Real inverse = reference_of(R"({"layer": "layer_norm", "outputs": [{}, {}, {}],
      "inputs": [{"shape": [5], "fill": {"kind": "constant", "value": 97.796}}, {"shape": [1]}]})")[2][0];
  BOOST_TEST(inverse.value - 1 / std::sqrt(0x1p-34 + 1e-5F) < 4 * inverse.error);
}

BOOST_AUTO_TEST_CASE(a_sum_may_overflow_before_its_second_scale) {
  const std::string_view b = R"("values": [0, -3])";
  BOOST_TEST(!dot(R"("values": [1, 3e38], "quant": {"scale": 0.5, "tensor_scale": 0.6})", b).bounded());
  BOOST_TEST(dot(R"("values": [1, 3e38], "quant": {"scale": 0.3})", b).bounded());
}

BOOST_AUTO_TEST_CASE(terms_that_should_be_0_may_overflow_by_their_errors) {
  BOOST_TEST(!naive::Sum(naive::Bound::typical).add({0, 5e37}).add({0, 5e37}).total().bounded());
  BOOST_TEST(naive::Sum(naive::Bound::typical).add({0, 5e36}).add({0, 5e36}).total().bounded());
}

BOOST_AUTO_TEST_CASE(the_folded_terms_of_a_norms_gradient_may_overflow_before_they_cancel) {
  // dy / sqrt(epsilon) is 316 dy.
  const auto dx = [](std::string_view dy) {
    return reference_of(fmt::format(
        R"({{"layer": "instance_norm", "inputs": [{{"shape": [1, 1, 1]}}, {{"shape": [1], "values": [1]}}, {{"shape": [1]}}],
            "backward": {{"output_gradients": [{{"values": [{}]}}]}}}})",
        dy))[0][0];
  };
  BOOST_TEST(!dx("2e36").bounded());
  BOOST_TEST(dx("2e30").bounded());
}

BOOST_AUTO_TEST_CASE(the_slope_of_a_key_with_next_to_no_weight_may_overflow_and_reach_the_others) {
  const auto dk = [](std::string_view value) {
    return reference_of(fmt::format(
        R"({{"layer": "attention", "inputs": [{{"shape": [1, 1, 1, 1], "values": [1]}}, {{"shape": [1, 1, 2, 1], "values": [101, 1]}},
            {{"shape": [1, 1, 2, 1], "values": [1, {}]}}], "backward": {{"output_gradients": [{{"values": [8e21]}}]}}}})",
        value))[1][0];
  };
  BOOST_TEST(!dk("2e20").bounded());
  BOOST_TEST(dk("2e10").bounded());
}

BOOST_AUTO_TEST_CASE(a_tile_of_products_has_the_values_and_errors_of_single_ones) {
  // Past one block in depth and in width, with a tail on every axis.
  constexpr Dim kRows = 13;
  constexpr Dim kDepth = 259;
  constexpr Dim kColumns = 141;
  for (const double size : {1.0, 6e35}) {
    const auto rows = [&](Dim first, Dim count, naive::Bound bound) {
      std::vector<double> values;
      for (Dim i = first * kDepth; i < (first + count) * kDepth; ++i)
        values.push_back(size * 4 * std::sin(i * i));
      return std::move(
          reference_of(fmt::format(R"({{"layer": "matmul", "inputs": [{{"shape": [{}, {}], "values": [{}]}},
                                                   {{"shape": [{}, {}]}}, {{"shape": [{}]}}]}})",
                                   count, kDepth, fmt::join(values, ","), kDepth, kColumns, kColumns),
                       bound)[0]);
    };
    for (const naive::Bound bound : {naive::Bound::typical, naive::Bound::worst_case}) {
      const naive::Array all = rows(0, kRows, bound);
      for (const Dim row : {Dim{0}, kRows - 1}) {
        const naive::Array one = rows(row, 1, bound);
        Dim unlike = 0;
        for (Dim i = 0; i < kColumns; ++i) {
          const naive::Real tiled = all[row * kColumns + i];
          const bool is_alike =
              std::abs(tiled.value - one[i].value) < 1e-11 * size &&
              (tiled.error == one[i].error || std::abs(tiled.error / one[i].error - 1) < 1e-9);
          unlike += is_alike ? 0 : 1;
        }
        BOOST_TEST(unlike == 0);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(four_bit_weights_mean_what_the_same_numbers_do_in_eight_bits) {
  for (
      const char* more :
      {"",
       R"(, "zero_point": {"shape": [3, 20], "dtype": "s8", "fill": {"kind": "integers", "min": -3, "max": 3}})"}) {
    for (const char* math : {"strict", "bf16"}) {
      const auto product = [&](std::string_view dtype) {
        return reference_of(
            fmt::format(R"({{"layer": "matmul", "math": "{}", "inputs": [{{"shape": [2, 120]}},
            {{"shape": [120, 20], "dtype": "{}", "fill": {{"kind": "integers", "min": -8, "max": 7}},
              "quant": {{"scale": {{"shape": [3, 20], "fill": {{"kind": "uniform", "min": 1, "max": 2}}}}{}}}}}]}})",
                        math, dtype, more))[0];
      };
      const auto parts = [](Real each) { return std::tuple(each.value, each.error, each.narrow_share); };
      BOOST_TEST(std::ranges::equal(product("s4").data, product("s8").data, {}, parts, parts), math << more);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

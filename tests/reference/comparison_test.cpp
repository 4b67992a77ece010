// Whole blocks of an f32 output take a quicker way than single elements, and must come to the same.
#include <cmath>
#include <random>

#include "reference/judge/clear_passes.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr Dim kElements = 8 * ClearPasses::kCount + 5;

struct Output {
  naive::Arrays expected = {naive::Array({kElements})};
  std::vector<Values> actual = {{DType::f32, std::vector<Code>(kElements)}};

  void set(Dim position, naive::Real reference, double result) {
    expected[0].set(position, reference);
    actual[0].codes[position] = encode(DType::f32, result);
  }
};

/// The first element is the worst, so that no later block must be searched for that.
Output passing_output() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::uniform_real_distribution unit(-1.0, 1.0);
  Output output;
  for (Dim i = 0; i < kElements; ++i) {
    const double value = std::ldexp(unit(random), static_cast<int>(i % 7));
    const double error = std::ldexp(std::abs(value), static_cast<int>(i % 13) - 22);
    output.set(i, {value, error}, value + 3 * error * unit(random));
  }
  output.set(0, {1, 0x1p-20}, 1 + 0x1p-18);
  return output;
}

/// Each lets all of a passing output pass.
const Tolerance kRules[] = {{},
                            {.rule = Tolerance::Rule::ulp, .ulp = 0x1p16, .floor = 0.01},
                            {.rule = Tolerance::Rule::allclose, .rtol = 0x1p-8, .atol = 1e-30}};

void check_both_ways(const Output& output, const Tolerance& rule) {
  const Accuracy quick = compare(output.expected, output.actual, rule, false).accuracy;
  // A limit on the rms that binds nothing still has each element taken by itself.
  const Accuracy slow = compare(output.expected, output.actual, rule, false, std::array{1e300}).accuracy;
  const auto exact_figures = [](const Accuracy& each) {
    return std::tuple(each.mismatches, each.not_judged, each.max_ulp, each.tolerance_used, each.error_used,
                      each.finite_tolerance_used, each.largest_miss, each.worst.value().position,
                      each.histogram, each.map.misses);
  };
  BOOST_TEST((exact_figures(quick) == exact_figures(slow)));
  BOOST_CHECK_CLOSE(quick.verified_bits, slow.verified_bits, 1e-9);
  for (const auto figure :
       {&ErrorFigures::mean, &ErrorFigures::outward_mean, &ErrorFigures::rms, &ErrorFigures::ideal_rms})
    BOOST_CHECK_CLOSE(quick.errors.value().*figure, slow.errors.value().*figure, 1e-7);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(comparison_test)

BOOST_AUTO_TEST_CASE(plain_passes_have_the_figures_of_single_elements) {
  const Output output = passing_output();
  const Dim last = 7 * ClearPasses::kCount;
  for (const Tolerance& rule : kRules) {
    BOOST_TEST(find_clear_passes(&output.expected[0].data.without_shares()[last],
                                 &output.actual[0].codes[last], rule, 1.0 / 16)
                   .has_value());
    BOOST_TEST(compare(output.expected, output.actual, rule, false).accuracy.mismatches == 0);
    check_both_ways(output, rule);
  }
}

BOOST_AUTO_TEST_CASE(no_odd_element_hides_among_them) {
  constexpr double kNoNumber = naive::kNotJudged;
  constexpr double kEndless = naive::kInfinity;
  const double values[] = {
      0, -0.0, 1, 1 + 0x1p-24, -1 - 0x1p-23, 1e-40, 1e-46, naive::kLargestF32, 1e39, kEndless, kNoNumber};
  for (const bool after_a_miss : {false, true}) {
    Output output = passing_output();
    if (after_a_miss) output.set(1, {1}, kNoNumber);
    for (const double value : values) {
      for (const double error : {0.0, naive::kFlush, 0x1p-26, 0.1, kEndless, kNoNumber}) {
        for (const double result : values) {
          output.set(3 * ClearPasses::kCount + 77, {value, error}, result);
          BOOST_TEST_CONTEXT(value << " within " << error << " as " << result) {
            for (const Tolerance& rule : kRules) check_both_ways(output, rule);
            check_both_ways(output, {.rule = Tolerance::Rule::ulp, .ulp = 0.5});
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

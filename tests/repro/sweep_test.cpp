#include <algorithm>

#include "harness/sweep/tally.h"
#include "tests/support.h"

namespace ulpbench::testing {
namespace {

constexpr Code kCount = 100'000;

std::vector<Code> results_from(float first, float (*function)(float)) {
  std::vector<Code> results(kCount);
  for (Code i = 0; i < kCount; ++i)
    results[i] = std::bit_cast<Code>(function(std::bit_cast<float>(std::bit_cast<Code>(first) + i)));
  return results;
}

Sweep tallied(Unary::Op op, float first, const std::vector<Code>& results) {
  Sweep sweep;
  tally_results(Unary(op), std::bit_cast<Code>(first), results, sweep);
  return sweep;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sweep_test, Sandbox)

BOOST_AUTO_TEST_CASE(the_figures_are_those_of_a_plain_loop_in_long_double) {
  for (const float first : {1e-20F, 3e-4F, 0.69F, 1.995F, -5.0F, 80.0F, -87.2F}) {
    const std::vector<Code> results =
        results_from(first, [](float x) { return std::exp(x / 2) * std::exp(x / 2); });
    Extreme largest;
    std::array<Dim, kUlpBins.size() + 1> histogram{};
    for (Code i = 0; i < kCount; ++i) {
      const Code input = std::bit_cast<Code>(first) + i;
      const long double exact = std::exp(static_cast<long double>(std::bit_cast<float>(input)));
      const auto ulps = static_cast<double>(std::ldexp(std::abs(std::bit_cast<float>(results[i]) - exact),
                                                       23 - std::max(std::ilogb(exact), -126)));
      largest.offer({ulps, input});
      ++histogram[std::ranges::lower_bound(kUlpBins, ulps) - kUlpBins.begin()];
    }
    const Sweep sweep = tallied(Unary::Op::exp, first, results);
    BOOST_TEST(std::abs(sweep.finite.ulp.figure - largest.figure) < 1e-6, first);
    BOOST_TEST((largest.figure < 0.5 || sweep.finite.ulp.input == largest.input), first);
    BOOST_TEST(sweep.histogram == histogram, first);
  }
}

BOOST_AUTO_TEST_CASE(one_wrong_result_among_right_ones_is_found) {
  for (const float first : {1e-30F, 0.5F, 100.0F, -200.0F, std::numeric_limits<float>::quiet_NaN()}) {
    std::vector<Code> results = results_from(first, [](float x) { return std::exp(x); });
    BOOST_TEST(tallied(Unary::Op::exp, first, results).total().mismatches == 0);
    results[54'321] = std::bit_cast<Code>(1.000002F);
    const SweepPart total = tallied(Unary::Op::exp, first, results).total();
    BOOST_TEST(total.mismatches == 1);
    BOOST_TEST(total.ulp.input == std::bit_cast<Code>(first) + 54'321);
  }
}

BOOST_AUTO_TEST_CASE(a_narrow_type_is_swept_whole) {
  const Outcome outcome =
      shell("ulpbench_judge sweep relu --dtype f16 --backend 'relu loses NaN',textbook --json r.json");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.out, "NaN gives 0 where nan is due (2046 of 2046 pattern(s))"));
  BOOST_TEST(result("r.json", 1, "status") == "pass");
  const Document results = json("r.json");
  const Node row = results.root().at("results").item(0);
  BOOST_TEST(row.at("accuracy").at("elements").integer() == 65536);
  BOOST_TEST(row.at("sweep").at("subnormal").at("inputs").integer() == 2048);
  BOOST_TEST(row.at("sweep").at("binades").size() == 62);
}

BOOST_AUTO_TEST_CASE(a_range_includes_both_ends) {
  for (const auto& [options, count] : {std::pair{"--range 1:2", (1 << 23) + 1},
                                       {"--range -2,-1", (1 << 23) + 1},
                                       {"--range -0x1p-148:0x1p-149", 5},
                                       {"--range 0.1:0.1", 1},
                                       {"--dtype bf16 --range -inf:inf", 65536 - 254},
                                       {"--dtype s8 --range -3:4.5", 8}}) {
    BOOST_TEST(contains(shell(fmt::format("ulpbench sweep abs --backend openmp {}", options)).out,
                        fmt::format("inputs: {}\n", count)));
  }
}

BOOST_AUTO_TEST_CASE(sqrt_is_correctly_rounded_as_ieee_demands) {
  BOOST_TEST(shell("ulpbench sweep sqrt --backend openmp --range 1:4 --json r.json").status == 0);
  const double ulps = json("r.json").root().at("results").item(0).at("accuracy").at("max_ulp").number();
  BOOST_TEST((ulps > 0.499 && ulps <= 0.5));
}

BOOST_AUTO_TEST_CASE(wrong_requests_name_their_cause) {
  for (const auto& [options, message] : {std::pair{"conv", "not a unary layer"},
                                         {"exp --range 2:1", "above the high end"},
                                         {"exp --range 1", "expected LOW:HIGH"},
                                         {"exp --dtype f16 --range 7e4:8e4", "holds no value"},
                                         {"exp --range 1e-50:2e-50", "holds no value"},
                                         {"elu --param alfa=1", "alpha"},
                                         {"exp --dtype u8 --range -9:-1", "holds no value of u8"}}) {
    const Outcome outcome = shell(fmt::format("ulpbench sweep {}", options));
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.err, message));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

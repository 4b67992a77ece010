#include "harness/compare/statistics.h"

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <random>

#include "harness/timing/caches.h"
#include "harness/timing/roofline.h"

namespace ulpbench::testing {

using boost::test_tools::tolerance;

BOOST_AUTO_TEST_SUITE(statistics_test)

// The figures are SciPy's: ttest_ind(b, a, trim=0.2, equal_var=False), and t.ppf.
BOOST_AUTO_TEST_CASE(the_difference_is_yuens) {
  const Estimate difference =
      trimmed_mean({2.1, 2.9, 2.4, 9.0, 2.2, 2.6, 2.5}) - trimmed_mean({1.0, 1.2, 0.1, 1.1, 1.4, 1.3});
  BOOST_TEST(difference.value == 1.37, tolerance(1e-9));
  BOOST_TEST(difference.value / std::sqrt(difference.variance) == 7.4705226, tolerance(1e-6));
  BOOST_TEST(2 * std::abs(difference.interval(0.0002801588).low) < 1e-5);
  BOOST_TEST((Estimate{0, 1, 4}.interval(0.05).high) == 2.776445, tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_verdict_needs_its_interval) {
  const auto change = [](double ratio, double error, double comparisons) {
    return judge_ratio({std::log(ratio), error * error, 1000}, 0.1, comparisons).change;
  };
  BOOST_TEST((change(1.05, 0.01, 1) == Change::same && change(1.05, 0.1, 1) == Change::too_noisy));
  BOOST_TEST((change(1.2, 0.035, 1) == Change::slower && change(1.2, 0.035, 100) == Change::too_noisy));
  BOOST_TEST((change(0.5, 0.035, 100) == Change::faster));
  BOOST_TEST((judge_ratio(trimmed_mean({5}) - trimmed_mean({1}), 0.1, 1).change == Change::too_noisy));
  BOOST_TEST((judge_ratio({1, 0, 9}, 0.1, 1, 0).change == Change::too_noisy));
}

BOOST_AUTO_TEST_CASE(runs_that_disagree_widen_the_interval) {
  const std::vector<double> fast(20, 0);
  const std::vector<double> slow(20, 1);
  BOOST_TEST(trimmed_mean_of_runs({fast, slow}).variance == 0.25, tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(noise_with_outliers_seldom_alarms_and_seldom_hides_a_doubling) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same noise every time.
  const auto passes = [&](double ratio) {
    std::vector<double> times(11, std::log(ratio));
    for (double& time : times)
      time += std::normal_distribution(0.0, 0.05)(random) + (random() % 40 == 0 ? 2 : 0);
    return trimmed_mean(times);
  };
  int alarms = 0;
  int caught = 0;
  for (int i = 0; i < 1000; ++i) {
    alarms += judge_ratio(passes(1) - passes(1), 0, 50).change == Change::slower ? 1 : 0;
    caught += judge_ratio(passes(2) - passes(1), 0.1, 50).change == Change::slower ? 1 : 0;
  }
  BOOST_TEST(alarms <= 5);  // One is due.
  BOOST_TEST(caught >= 950);
}

BOOST_AUTO_TEST_CASE(cores_with_two_hardware_threads_still_have_a_cache_each) {
  // As on Zen 3: 512 KiB for each core, and 32 MiB for eight.
  const Cache own{2, 512 << 10, 2};
  const Cache shared{3, 32 << 20, 16};
  BOOST_TEST((own.bytes_for(1, 2) == 512 << 10 && own.bytes_for(2, 2) == 1 << 20));
  BOOST_TEST((shared.bytes_for(8, 2) == 32 << 20 && shared.bytes_for(16, 2) == 64 << 20));
  BOOST_TEST(shared.bytes_for(16, 1) == 32 << 20);
}

BOOST_AUTO_TEST_CASE(the_roofline_is_the_slower_of_arithmetic_and_memory) {
  const Roofline roofline{1, 100, {{1, 1000, 200}, {0, INFINITY, 10}}};
  BOOST_TEST(roofline.least_ns(5000, 800, false) == 50);
  BOOST_TEST(roofline.least_ns(100, 800, false) == 4);
  BOOST_TEST(roofline.least_ns(100, 800, true) == 80);
  BOOST_TEST(roofline.least_ns(100, 2000, false) == 200);
}

BOOST_AUTO_TEST_CASE(a_roofline_keeps_the_best_of_each_rate) {
  Roofline roofline{1, 100, {{1, 1000, 200}, {0, INFINITY, 10}}};
  roofline.keep_best({1, 125, {{1, 1000, 100}, {0, INFINITY, 20}}});
  BOOST_TEST(roofline.least_ns(5000, 800, false) == 40);
  BOOST_TEST(roofline.least_ns(100, 800, false) == 4);
  BOOST_TEST(roofline.least_ns(100, 800, true) == 40);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace ulpbench::testing

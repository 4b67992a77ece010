#include "harness/compare/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <span>

namespace ulpbench {
namespace {

constexpr double kRisk = 0.05;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double squared_deviations(std::span<const double> values) {
  const double mean = mean_of(values);
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [&](double sum, double value) { return sum + std::pow(value - mean, 2); });
}

Interval as_ratios(Interval logarithms) { return {std::exp(logarithms.low), std::exp(logarithms.high)}; }

}  // namespace

Interval Estimate::interval(double risk) const {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const double reach =
      freedom > 0 ? -quantile(boost::math::students_t_distribution<double, Policy>(freedom), risk / 2) *
                        std::sqrt(variance)
                  : INFINITY;
  return {value - reach, value + reach};
}

Estimate trimmed_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t cut = values.size() / 5;
  const std::span<const double> kept = std::span(values).subspan(cut, values.size() - 2 * cut);
  const auto count = static_cast<double>(kept.size());
  const double mean = mean_of(kept);
  for (double& value : values) value = std::clamp(value, kept.front(), kept.back());
  return {mean, count > 1 ? squared_deviations(values) / count / (count - 1) : 0, count - 1};
}

Estimate trimmed_mean_of_runs(const std::vector<std::vector<double>>& runs) {
  std::vector<double> all;
  std::vector<double> means;
  for (const std::vector<double>& run : runs) {
    all.insert(all.end(), run.begin(), run.end());
    means.push_back(trimmed_mean(run).value);
  }
  Estimate estimate = trimmed_mean(all);
  estimate.variance = std::max(estimate.variance, trimmed_mean(means).variance);
  return estimate;
}

Estimate operator-(const Estimate& a, const Estimate& b) {
  Estimate difference{a.value - b.value, a.variance + b.variance, std::min(a.freedom, b.freedom)};
  if (difference.freedom > 0 && difference.variance > 0) {
    difference.freedom = 1 / (std::pow(a.variance / difference.variance, 2) / a.freedom +
                              std::pow(b.variance / difference.variance, 2) / b.freedom);
  }
  return difference;
}

Ratio judge_ratio(const Estimate& estimate, double threshold, double comparisons,
                  std::optional<double> as_measured) {
  // Bonferroni's correction, for each direction.
  const double joint_risk = std::min(kRisk, 2 * kRisk / comparisons);
  Ratio ratio{std::exp(estimate.value), as_ratios(estimate.interval(kRisk)),
              as_ratios(estimate.interval(joint_risk)), Change::too_noisy,
              std::exp(as_measured.value_or(estimate.value))};
  const double limit = 1 + threshold;
  if (ratio.interval.low >= 1 / limit && ratio.interval.high <= limit) ratio.change = Change::same;
  if (ratio.joint.low > limit && ratio.as_measured > limit) ratio.change = Change::slower;
  if (ratio.joint.high < 1 / limit && ratio.as_measured < 1 / limit) ratio.change = Change::faster;
  return ratio;
}

void settle_by_size(Ratio& ratio, const Timing& before, const Timing& after, double threshold) {
  // A busy machine slows a whole pass by a few times. One interruption can slow a lone sample by far more.
  constexpr size_t kEnoughSamples = 3;
  const bool has_enough = std::min(before.samples.size(), after.samples.size()) >= kEnoughSamples;
  const double limit = (has_enough ? 5 : 50) * (1 + threshold);
  if (ratio.change != Change::too_noisy) return;
  if (ratio.value > limit && after.min_ns() > limit * before.median_ns()) ratio.change = Change::slower;
  if (ratio.value < 1 / limit && before.min_ns() > limit * after.median_ns()) ratio.change = Change::faster;
}

}  // namespace ulpbench

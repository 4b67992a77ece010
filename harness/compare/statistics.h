// Ratios of times with their uncertainty. These take numbers and no clock, so tests feed them made-up
// samples. Everything is in natural logarithms, and a fifth is trimmed from each end, since a shared machine
// gives outliers that no normal distribution would.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/timing/timing.h"

namespace ulpbench {

struct Interval {
  double low;
  double high;
};

struct Estimate {
  double value = 0;
  double variance = 0;
  double freedom = 0;  ///< 0 if the data cannot show its own noise.

  /// Holds the true value, except with probability `risk`.
  [[nodiscard]] Interval interval(double risk) const;
};

/// Tukey and McLaughlin's, of independent values.
Estimate trimmed_mean(std::vector<double> values);

/// Of the values of several runs, and no surer than the spread between those runs allows.
Estimate trimmed_mean_of_runs(const std::vector<std::vector<double>>& runs);

/// Of independent estimates, with Welch's degrees of freedom.
Estimate operator-(const Estimate& a, const Estimate& b);

enum class Change : uint8_t { same, faster, slower, too_noisy };
inline constexpr std::array<std::string_view, 4> kChangeNames = {"same", "faster", "slower", "too noisy"};

/// New time over old time.
struct Ratio {
  double value;
  Interval interval;  ///< At 95%.
  Interval joint;     ///< Each end holds at 95% for all the comparisons at once.
  Change change;
  double as_measured;  ///< Before allowing for the machine's speed.
};

/// `threshold` is a fraction. Where the estimate allows for the machine's speed, a change must also show in
/// the ratio `as_measured`, since not every kernel follows that speed.
Ratio judge_ratio(const Estimate& estimate, double threshold, double comparisons,
                  std::optional<double> as_measured = {});

/// Settles a ratio that is too noisy for its interval, but too large for any noise.
void settle_by_size(Ratio& ratio, const Timing& before, const Timing& after, double threshold);

}  // namespace ulpbench

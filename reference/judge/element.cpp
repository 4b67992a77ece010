#include "reference/judge/element.h"

#include <algorithm>

namespace ulpbench {

bool Expectation::accepts_as_overflow(double actual) const {
  for (const double end : {round_to(dtype_, value_ - reach_), round_to(dtype_, value_ + reach_)}) {
    if (!std::isinf(end)) continue;
    // Conversions to f8 differ in whether they saturate or give NaN.
    const bool f8_overflow = std::isnan(actual) || actual == std::copysign(traits(dtype_).highest, end);
    if (actual == end || (is_f8(dtype_) && f8_overflow)) return true;
  }
  return false;
}

std::pair<double, double> Expectation::accepted_range() const {
  const double nearest = round_to(dtype_, value_);
  double lowest = round_to(dtype_, unsaturated_ - reach_);
  double highest = round_to(dtype_, unsaturated_ + reach_);
  if (!rounds_interval_ && !std::isinf(lowest)) lowest = std::min(value_ - reach_, nearest);
  if (!rounds_interval_ && !std::isinf(highest)) highest = std::max(value_ + reach_, nearest);
  if (!is_f8(dtype_)) return {lowest, highest};
  return {std::min(lowest, traits(dtype_).highest), std::max(highest, traits(dtype_).lowest)};
}

naive::Real reference_for(const naive::Array& expected, Dim position, const Values& actual,
                          const Tolerance& tolerance) {
  const auto accepts = [&](naive::Real reference) {
    return Expectation(actual.dtype, reference, tolerance).accepts(actual[position]);
  };
  const std::span<const naive::Real> alternatives = expected.alternatives.at(position);
  if (alternatives.empty() || accepts(expected[position])) return expected[position];
  if (expected.alternatives.are_ends) {
    const auto [lowest, highest] = std::ranges::minmax(alternatives, {}, &naive::Real::value);
    if (std::isnan(actual[position])) return expected[position];
    if (actual[position] <= lowest.value) return lowest;
    if (actual[position] >= highest.value) return highest;
    return (lowest.error > highest.error ? lowest : highest).with_value(actual[position]);
  }
  if (const std::optional<naive::Lines>& lines = expected.alternatives.distinct) {
    for (Dim i = 0; i < lines->length; ++i) {
      const Dim other = lines->position(lines->line_of(position), i);
      if (other != position && actual[other] == actual[position]) return expected[position];
    }
  }
  const auto found = std::ranges::find_if(alternatives, accepts);
  return found != alternatives.end() ? *found : expected[position];
}

}  // namespace ulpbench

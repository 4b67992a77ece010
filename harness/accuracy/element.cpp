#include "harness/accuracy/element.h"

#include <algorithm>

namespace ulpbench {

Expectation::Expectation(DType dtype, naive::Real reference, const Tolerance& tolerance)
    : dtype_(dtype),
      rounds_interval_(tolerance.rule == Tolerance::Rule::derived && dtype != DType::f32),
      unsaturated_(reference.value),
      value_(is_integer(dtype) ? std::clamp(reference.value, traits(dtype).lowest, traits(dtype).highest)
                               : reference.value),
      reach_(reference.bounded() ? tolerance.factor * reference.error : reference.error) {
  if (tolerance.rule != Tolerance::Rule::derived && !std::isfinite(value_)) {
    reach_ = 0;
  } else if (tolerance.rule == Tolerance::Rule::ulp) {
    reach_ = tolerance.ulp * ulp_at(dtype, std::max(std::abs(value_), tolerance.floor));
  } else if (tolerance.rule == Tolerance::Rule::allclose) {
    reach_ = tolerance.atol + tolerance.rtol * std::abs(value_);
  }
  // No integer stands for NaN.
  if (is_integer(dtype) && std::isnan(value_)) reach_ = naive::kNotJudged;
}

double Expectation::tolerance() const {
  if (!judged()) return naive::kInfinity;
  if (!std::isfinite(value_)) return 0;
  if (rounds_interval_) return reach_ + ulp_at(dtype_, std::abs(value_) + reach_) / 2;
  const double rounding = std::abs(round_to(dtype_, value_) - value_);
  return std::isfinite(rounding) ? std::max(reach_, rounding) : reach_;
}

bool Expectation::accepts_as_overflow(double actual) const {
  for (const double end : {round_to(dtype_, value_ - reach_), round_to(dtype_, value_ + reach_)}) {
    if (!std::isinf(end)) continue;
    // Conversions to f8 differ in whether they saturate or give NaN.
    const bool f8_overflow = std::isnan(actual) || actual == std::copysign(traits(dtype_).highest, end);
    if (actual == end || (is_f8(dtype_) && f8_overflow)) return true;
  }
  return false;
}

bool Expectation::accepts(double actual) const {
  if (!judged()) return true;
  if (std::isnan(value_)) return std::isnan(actual);
  if (rounds_interval_) {
    if (actual >= round_to(dtype_, unsaturated_ - reach_) &&
        actual <= round_to(dtype_, unsaturated_ + reach_))
      return true;
  } else if (std::abs(actual - value_) <= reach_ || actual == round_to(dtype_, value_)) {
    return true;  // The correctly rounded value is right even where the error is 0, as in a cast.
  }
  return accepts_as_overflow(actual);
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

double Expectation::distance(double actual) const {
  const double apart = std::abs(actual - value_);
  if (std::isfinite(apart) && std::abs(value_) <= traits(dtype_).highest) return apart;
  if (accepts(actual)) return 0;
  return std::isnan(apart) ? naive::kInfinity : apart;
}

naive::Real reference_for(const naive::Array& expected, Dim position, const Values& actual,
                          const Tolerance& tolerance) {
  const auto accepts = [&](naive::Real reference) {
    return Expectation(actual.dtype, reference, tolerance).accepts(actual[position]);
  };
  for (const auto& alternative : expected.alternatives) {
    if (!accepts(expected[position]) && accepts(alternative[position])) return alternative[position];
  }
  return expected[position];
}

}  // namespace ulpbench

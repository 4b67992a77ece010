// The verdict on one element. docs/accuracy.md gives the rules.
#pragma once

#include "reference/judge/tolerance.h"
#include "reference/naive/array.h"

namespace ulpbench {

/// What the reference asks of one element of an output.
class Expectation {
 public:
  Expectation(DType dtype, naive::Real reference, const Tolerance& tolerance);

  /// False where no result would be wrong.
  [[nodiscard]] bool judged() const { return std::isfinite(reach_); }

  /// The f64 value; for a type that saturates, saturated.
  [[nodiscard]] double value() const { return value_; }
  /// How far the computation may move the value before it is rounded to the output's type.
  [[nodiscard]] double reach() const { return reach_; }
  /// How far the stored result may lie from the value, with that rounding.
  [[nodiscard]] double tolerance() const;
  [[nodiscard]] double ulp() const { return ulp_at(dtype_, value_); }

  [[nodiscard]] bool accepts(double actual) const;
  /// The lowest and the highest number that it accepts.
  [[nodiscard]] std::pair<double, double> accepted_range() const;
  /// 0 for a NaN or an overflow that is accepted, and infinite for one that is not.
  [[nodiscard]] double distance(double actual) const;
  /// Of the tolerance. It is above 1 for any miss, even a tie that is rounded the wrong way.
  [[nodiscard]] double share_used(double apart, bool accepted) const {
    constexpr double kJustPast = 1 + std::numeric_limits<double>::epsilon();
    const double share = apart == 0 ? 0 : apart / tolerance();
    return accepted ? std::min(1.0, share) : std::max(kJustPast, share);
  }
  /// For an element that is accepted: the least share of the reach that explains it.
  [[nodiscard]] double share_of_reach(double actual, double apart) const {
    if (!rounds_interval_) return share_used(apart, true);
    const double beyond_rounding = apart - ulp_at(dtype_, std::min(std::abs(actual), std::abs(value_))) / 2;
    return beyond_rounding > 0 ? std::min(1.0, beyond_rounding / reach_) : 0;
  }

 private:
  [[nodiscard]] bool accepts_as_overflow(double actual) const;

  DType dtype_;
  bool rounds_interval_;
  double unsaturated_;
  double value_;
  double reach_;
};

// These run for every element. clear_passes.cpp has their rules for f32 again, in vectors.

inline Expectation::Expectation(DType dtype, naive::Real reference, const Tolerance& tolerance)
    : dtype_(dtype),
      rounds_interval_(tolerance.rule == Tolerance::Rule::derived && dtype != DType::f32),
      unsaturated_(reference.value),
      value_(saturates(dtype) ? std::clamp(reference.value, traits(dtype).lowest, traits(dtype).highest)
                              : reference.value),
      reach_(reference.bounded() ? tolerance.factor * reference.error : reference.error) {
  if (tolerance.rule != Tolerance::Rule::derived && !std::isfinite(value_)) {
    reach_ = 0;
  } else if (tolerance.rule == Tolerance::Rule::ulp) {
    reach_ = tolerance.ulp * ulp_at(dtype, std::max(std::abs(value_), tolerance.floor));
  } else if (tolerance.rule == Tolerance::Rule::allclose) {
    reach_ = tolerance.atol + tolerance.rtol * std::abs(value_);
  }
  // Nothing in the type stands for NaN.
  if (saturates(dtype) && std::isnan(value_)) reach_ = naive::kNotJudged;
}

inline double Expectation::tolerance() const {
  if (!judged()) return naive::kInfinity;
  if (!std::isfinite(value_)) return 0;
  if (rounds_interval_) return reach_ + ulp_at(dtype_, std::abs(value_) + reach_) / 2;
  const double rounding = std::abs(round_to(dtype_, value_) - value_);
  return std::isfinite(rounding) ? std::max(reach_, rounding) : reach_;
}

inline bool Expectation::accepts(double actual) const {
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

inline double Expectation::distance(double actual) const {
  const double apart = std::abs(actual - value_);
  if (std::isfinite(apart) && std::abs(value_) <= traits(dtype_).highest) return apart;
  if (accepts(actual)) return 0;
  return std::isnan(apart) ? naive::kInfinity : apart;
}

/// An index or a truth value is none: it is right or wrong, whatever tolerance is stated.
inline bool is_quantity(const naive::Array& expected, DType dtype) {
  return !expected.holds_indices && dtype != DType::boolean;
}

inline Tolerance tolerance_for(const naive::Array& expected, DType dtype, const Tolerance& stated) {
  return is_quantity(expected, dtype) ? stated : Tolerance{.bound = stated.bound};
}

/// The reference that an element is judged against: one of the array's alternatives, if only that accepts it.
naive::Real reference_for(const naive::Array& expected, Dim position, const Values& actual,
                          const Tolerance& tolerance);

}  // namespace ulpbench

// The verdict on one element. docs/accuracy.md gives the rules.
#pragma once

#include "harness/suite/case.h"
#include "reference/naive/array.h"

namespace ulpbench {

/// What the reference asks of one element of an output.
class Expectation {
 public:
  Expectation(DType dtype, naive::Real reference, const Tolerance& tolerance);

  /// False where no result would be wrong.
  [[nodiscard]] bool judged() const { return std::isfinite(reach_); }

  /// The f64 value; for an integer type, saturated.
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

 private:
  [[nodiscard]] bool accepts_as_overflow(double actual) const;

  DType dtype_;
  bool rounds_interval_;
  double unsaturated_;
  double value_;
  double reach_;
};

/// The reference that an element is judged against: one of the array's alternatives, if only that accepts it.
naive::Real reference_for(const naive::Array& expected, Dim position, const Values& actual,
                          const Tolerance& tolerance);

}  // namespace ulpbench

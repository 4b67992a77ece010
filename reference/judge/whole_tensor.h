// The second test, for an output that allowed roundings have a part in. Each element's tolerance is several
// times what those typically do, so a small fault in every element would slip through. Taken together, the
// elements may be only about as far off as those of the formula itself, with every allowed rounding made.
#pragma once

#include <functional>

#include "reference/naive/array.h"
#include "reference/naive/rounding.h"

namespace ulpbench {

/// The unit in which an element's error counts: its own, and the output's rounding. 0 for an element that is
/// left out, such as one that saturates.
double spread_of(const naive::Array& expected, Dim position, const naive::Format& format);

/// What is left of a distance once the roundings of f32 have explained all that they can.
inline double beyond_f32(double distance, naive::Real expected, double factor = naive::kErrorFactor) {
  return std::copysign(std::max(0.0, std::abs(distance) - factor * expected.wide_error()), distance);
}

struct WholeTensorVerdict {
  double used = 0;                      ///< Of the limit that is closest. It fails above 1.
  double rms_limit = naive::kInfinity;  ///< In spreads.
  std::string excess;                   ///< In words, if it fails.
};

class WholeTensorTest {
 public:
  using Evaluate = std::function<naive::Arrays(naive::Draw)>;

  /// The verdict on one output, with limits that are `widening` times the usual ones. Unless it is to be
  /// `thorough`, it makes as few draws as settle it. It keeps them for the next.
  WholeTensorVerdict judge(const naive::Arrays& expected, size_t output, const Values& actual,
                           double widening, bool thorough, const Evaluate& evaluate);

 private:
  std::vector<std::vector<std::vector<double>>>
      draws_;  ///< The values of each output; none if it went astray.
};

}  // namespace ulpbench

// Nearly all elements of a large f32 output plainly pass. Vectors tally those; what this declines,
// Expectation judges one by one.
#pragma once

#include "reference/judge/comparison.h"

namespace ulpbench {

/// Of elements that are finite, within their tolerance, and not loose.
struct ClearPasses {
  static constexpr Dim kCount = 256;

  double max_ulp = 0;
  double tolerance_used = 0;
  double squared_values = 0;
  double squared_reaches = 0;
  ErrorFigures sums;  ///< Of the errors and of their squares.
  UlpHistogram histogram{};
};

/// Of kCount elements, unless one of them is no clear pass. A derived reach must be at most
/// `widest_share` of the value.
std::optional<ClearPasses> find_clear_passes(const naive::Reals::Wide* expected, const Code* actual,
                                             const Tolerance& tolerance, double widest_share);

}  // namespace ulpbench

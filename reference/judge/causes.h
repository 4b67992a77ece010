// Small, smooth faults look alike: a factor of 0.999, a wrong epsilon and truncation all move every result a
// little toward zero. So each cause is fitted to the whole output, and named only if the output would pass
// with it, and no other fits clearly better.
#pragma once

#include "reference/judge/misses.h"

namespace ulpbench {

/// What a failure was held to.
struct Standard {
  const Problem& problem;
  const ValuesByName& inputs;
  const Tolerance& tolerance;
  const naive::Arrays& expected;
  double rms_limit;  ///< Of the whole-tensor test, for the output that is most wrong.
};

struct Explanation {
  std::string phrase;                 ///< Empty if there is none.
  bool is_of_all = false;             ///< Whether it holds for the elements that pass too.
  bool rules_out_arithmetic = false;  ///< Whether no coarser sums or functions would look like it.
};

/// The best of a rounding mode, a factor, an offset or another value of a parameter; failing those, of a
/// factor or an offset for each row or column. Empty if none explains the output, or else the `local` misses,
/// if any.
Explanation fitted_cause(const Standard& standard, size_t output, const Values& actual, const Misses& local);

}  // namespace ulpbench

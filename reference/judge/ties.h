// Where several elements tie for a maximum, each may get any part of its gradient. Together they must get it
// once.
#pragma once

#include "reference/judge/tolerance.h"
#include "reference/naive/array.h"

namespace ulpbench {

struct BrokenTie {
  size_t output;
  double used;  ///< Of the sum's tolerance.
  std::string excess;
};

/// The tie whose sum is furthest out of tolerance, if any is.
std::optional<BrokenTie> worst_tie(const naive::Arrays& expected, const std::vector<Values>& actual,
                                   const Tolerance& tolerance);

}  // namespace ulpbench

// Tells whether two failures look like one fault. What is left in a case after shrinking is what the fault
// needs, so a later failure at the same site that has all of that is taken for the same one.
#pragma once

#include <set>

#include "reference/judge/status.h"
#include "reference/layers/problem.h"

namespace ulpbench {

struct Suspect {
  Suspect(const Problem& problem, std::string where, Fault kind);

  std::string family;  ///< Of layers that share their kernels.
  std::string implementation;
  Fault fault;
  std::set<std::string> features;
  std::vector<std::string> steps;  ///< The layer, then its post-ops.

  /// For a shrunk failure: whether `other`, shrunk or not, looks like it.
  [[nodiscard]] bool explains(const Suspect& other) const;
};

}  // namespace ulpbench

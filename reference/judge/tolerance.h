#pragma once

#include <optional>

#include "reference/naive/sum.h"

namespace ulpbench {

/// How far an output may lie from the reference. By default, `factor` times the reference's error.
struct Tolerance {
  enum class Rule : uint8_t { derived, ulp, allclose };

  Rule rule = Rule::derived;
  double factor = naive::kErrorFactor;
  std::optional<naive::Bound> bound;  ///< By default it depends on whether the data is random.
  double ulp = 0;
  double floor = 0;  ///< The magnitude below which ULPs stop shrinking.
  double rtol = 0;
  double atol = 0;
};

}  // namespace ulpbench

#pragma once

#include "reference/layers/problem.h"
#include "reference/naive/array.h"
#include "reference/naive/rounding.h"
#include "reference/naive/sum.h"
#include "reference/support/error.h"

namespace ulpbench::naive {

/// As x86 multiplies bytes without VNNI: each pair of products saturates at 16 bits. Signed data is first
/// made unsigned.
enum class Pairs : uint8_t { exact, saturate, saturate_unsigned };

/// How a formula is evaluated.
struct Evaluation {
  Bound bound = Bound::typical;
  std::optional<Draw> draw;    ///< With one, only the values of the results mean anything.
  Pairs pairs = Pairs::exact;  ///< Only to explain a failure.

  /// For one of a formula's parts.
  [[nodiscard]] Evaluation at(uint64_t place) const {
    return {bound, draw ? std::optional(draw->at(place)) : std::nullopt, pairs};
  }
};

/// Each output of the problem, after post-ops, in the units in which it is stored but not yet rounded.
/// Throws InvalidInput for an index that is out of range.
Arrays compute_reference(const Problem& problem, const ValuesByName& values,
                         const Evaluation& evaluation = {}, const ErrorsByName& inherited = {});

/// For a variation of a valid problem, which may put a parameter or a computed index out of range. Empty
/// then.
template <class Evaluate>
Arrays unless_invalid(const Evaluate& evaluate) {
  try {
    return evaluate();
  } catch (const InvalidInput&) {
    return {};
  }
}

}  // namespace ulpbench::naive

#pragma once

#include "reference/layers/problem.h"
#include "reference/naive/array.h"
#include "reference/naive/sum.h"

namespace ulpbench::naive {

/// Each output of the problem, after post-ops, in the units in which it is stored but not yet rounded.
/// Throws InvalidInput for an index that is out of range.
Arrays compute_reference(const Problem& problem, const ValuesByName& values, Bound bound,
                         const ErrorsByName& inherited = {});

}  // namespace ulpbench::naive

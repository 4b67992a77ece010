#pragma once

#include <span>

#include "harness/sweep/figures.h"
#include "reference/layers/elementwise.h"

namespace ulpbench {

/// Judges the results for consecutive bit patterns from `first` on, and adds them to the sweep.
void tally_results(const Unary& unary, Code first, std::span<const Code> results, Sweep& sweep);

}  // namespace ulpbench

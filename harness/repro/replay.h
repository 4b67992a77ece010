#pragma once

#include "harness/results/results.h"

namespace ulpbench {

/// Notes on one of a replayed bundle's rows how this run differs from the recorded one. There is an outcome
/// for each of the run's back ends.
void note_replay(const Origin& origin, const Results& run, std::vector<Outcome>& outcomes);

}  // namespace ulpbench

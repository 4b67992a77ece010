// What the parts of one run must have in common, for --resume and merge. A digest is only ever compared with
// one from the same program, so any hash will do.
#pragma once

#include "harness/results/results.h"

namespace ulpbench::cli {

/// Sets `build` and `libraries`.
void note_build(const Runner& runner, Results& results);

std::string digest_of_excuses(const KnownIssues& issues, const Baseline& baseline);

}  // namespace ulpbench::cli

// --baseline, before any case runs.
#pragma once

#include "harness/cli/arguments.h"
#include "harness/results/results.h"

namespace ulpbench::cli {

/// With no rows if the option is not given. Throws InvalidInput unless the file is of a whole run.
Results read_baseline(const Arguments& arguments);

/// Notes in `run` which rows of the baseline are gone, and warns of what it does not cover. `stored` is its
/// file without the rows, and `suites` has the cases of all the shards. Throws InvalidInput if it covers
/// nothing.
void survey_baseline(const Arguments& arguments, const Results& stored, const Baseline& baseline,
                     const Suites& suites, Results& run);

}  // namespace ulpbench::cli

// What the commands that run kernels share.
#pragma once

#include "harness/cli/arguments.h"
#include "harness/results/results.h"

namespace ulpbench::cli {

/// Those that --known-issues names.
KnownIssues stated_known_issues(const Arguments& arguments);

/// Those, and the ones that the cases' suites name.
KnownIssues all_known_issues(KnownIssues stated, const std::vector<Case>& cases);

/// What is likely a mistake in the known issues or in the cases' files.
std::vector<std::string> warnings_on_inputs(const Arguments& arguments, const Suites& suites,
                                            const KnownIssues& stated,
                                            const std::vector<BackendInfo>& running);

/// With no rows yet.
Results describe_run(const Arguments& arguments, std::vector<BackendInfo> backends);

/// Measures the roofline for each of the run's thread counts, and keeps the best so far.
void measure_machine(Results& results);

/// For `shrink` and `fuzz`: the one back end, which must run kernels.
Runner single_runner(const Arguments& arguments);

}  // namespace ulpbench::cli

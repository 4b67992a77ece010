// Results in words.
#pragma once

#include "harness/cli/terminal.h"
#include "harness/results/results.h"

namespace ulpbench::cli {

/// What went wrong and how to repeat it, the known issues seen, and the counts.
void print_summary(const Results& results);

/// One row's status and all that is known about it.
void print_details(const Row& row);

std::string describe(const BackendInfo& backend);
/// The layer, its tensors and its post-ops, on one line.
std::string describe(const Problem& problem);
/// As "63 pass, 1 xfail".
std::string describe_counts(const std::function<size_t(Status)>& count_of);
/// The same, with the rows that fall short of a baseline or are of a cut graph.
std::string describe_counts(const Results& results);

Colour colour_of(Status status);
/// How many times as fast as one of a case's rows another is.
std::optional<double> speed_ratio(std::span<const Row> rows, size_t base = 0, size_t other = 1);

}  // namespace ulpbench::cli

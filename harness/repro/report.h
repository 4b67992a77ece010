#pragma once

#include "harness/results/results.h"

namespace ulpbench {

/// Where the fault comes and goes, in a sentence.
std::string describe_reruns(const std::vector<Rerun>& reruns);

/// Replays a bundle from inside its folder, under the recorded instruction set and thread count.
std::string replay_command(const Row& row, const BackendInfo& backend, const WorkerOptions& options);

/// A bundle's report, ready to paste into an issue. `record` holds the one row and its back end.
std::string report_markdown(const Results& record, const std::string& case_text,
                            const std::optional<Transcript>& transcript, bool has_program);

}  // namespace ulpbench

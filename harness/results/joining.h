// Makes one run of parts that ran apart: on several machines, or before and after an interruption.
#pragma once

#include "harness/results/results.h"

namespace ulpbench {

/// Throws InvalidInput unless the files are all the shards of one run, each once and complete.
Results merge_shards(const std::vector<std::filesystem::path>& files);

/// Takes the file's rows over into `run`, which has none yet. Throws InvalidInput if the file is of another
/// run or machine.
void resume_from(const std::filesystem::path& file, const std::vector<Case>& cases, Results& run);

}  // namespace ulpbench

#pragma once

#include "harness/compare/contrast.h"

namespace ulpbench {

/// Each side is one or more results files of the same machine and set-up. Only the selection's filters count.
/// Throws InvalidInput.
Contrast compare_runs(const std::vector<std::filesystem::path>& old_files,
                      const std::vector<std::filesystem::path>& new_files, const Selection& selection,
                      double threshold);

}  // namespace ulpbench

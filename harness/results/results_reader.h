#pragma once

#include "harness/results/results.h"
#include "harness/support/json_node.h"

namespace ulpbench {

/// Everything but the details of a sweep. Keys that it does not know are passed over. Throws InvalidInput.
Results read_results(const Node& root);
Results read_results(const std::filesystem::path& file);

/// Each name is a file, a folder of .json files, or files with commas between them. Throws InvalidInput.
std::vector<std::filesystem::path> results_files(const std::vector<std::string>& names);

}  // namespace ulpbench

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ulpbench {

/// One HTML page that holds the runs' data and the code that draws it. Throws InvalidInput.
std::string report_page(const std::vector<std::filesystem::path>& files);

}  // namespace ulpbench

#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace ulpbench {

/// The folders of this process's control group and of those above it, in version 2 or under version 1's
/// `controller`.
std::vector<std::filesystem::path> cgroup_folders(std::string_view controller);

}  // namespace ulpbench

#include "harness/support/cgroup.h"

#include <fmt/format.h>

#include <fstream>

namespace ulpbench {

std::vector<std::filesystem::path> cgroup_folders(std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    const auto lists = [&](char next) {
      return line.find(fmt::format(":{}{}", controller, next)) != std::string::npos;
    };
    if (!unified && !lists(':') && !lists(',')) continue;
    const std::filesystem::path root = std::filesystem::path("/sys/fs/cgroup") / (unified ? "" : controller);
    for (std::filesystem::path group = line.substr(line.find(":/") + 2);; group = group.parent_path()) {
      folders.push_back(root / group);
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

}  // namespace ulpbench

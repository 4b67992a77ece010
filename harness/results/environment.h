// What a result was measured on. Nothing here names a host or a user.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ulpbench {

struct Machine {
  std::string cpu;
  std::string architecture;
  std::string system;
  int cores = 0;
  double memory_gib = 0;
  std::vector<std::string_view> isas;

  static Machine detect();
};

std::string_view program_version();
std::string_view compiler_version();

/// UTC, in strftime's format.
std::string time_now(std::string_view format);

}  // namespace ulpbench

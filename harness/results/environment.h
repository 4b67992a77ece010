// What a result was measured on. Nothing here names a host or a user, unless --machine-name does.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/timing/caches.h"
#include "harness/timing/roofline.h"

namespace ulpbench {

struct Machine {
  std::string name;
  std::string cpu;
  std::string cpu_id;  ///< A virtual machine may give several generations one name.
  std::string architecture;
  std::string system;
  int cores = 0;
  double memory_gib = 0;
  std::vector<std::string> isas;
  std::vector<Cache> caches;
  std::string governor;
  std::optional<double> cpu_quota;  ///< A container's, in cores.
  std::optional<double> load;       ///< Over the minute before the run.
  std::vector<Roofline> rooflines;  ///< For each thread count, if measured.

  static Machine detect();

  [[nodiscard]] const Roofline* roofline_for(int threads) const;
  /// As "L1 32 KiB, L2 512 KiB".
  [[nodiscard]] std::string caches_text() const;
};

std::string_view program_version();
std::string_view compiler_version();

/// UTC, in strftime's format.
std::string time_now(std::string_view format);

}  // namespace ulpbench

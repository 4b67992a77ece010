#pragma once

#include <cstdint>
#include <vector>

namespace ulpbench {

struct Cache {
  int level;
  int64_t bytes;
  int sharers;  ///< The hardware threads that share it.

  /// What this many neighbouring cores have of such caches between them.
  [[nodiscard]] int64_t bytes_for(int cores, int threads_per_core) const;

  bool operator==(const Cache&) const = default;
};

/// The first core's data caches as Linux lists them, the smallest first.
std::vector<Cache> detect_caches();
int detect_threads_per_core();

}  // namespace ulpbench

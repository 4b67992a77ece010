#pragma once

#include <cstdint>
#include <vector>

namespace ulpbench {

struct Cache {
  int level;
  int64_t bytes;
  int sharers;  ///< The hardware threads that share it.

  bool operator==(const Cache&) const = default;
};

/// The first core's data caches as Linux lists them, the smallest first.
std::vector<Cache> detect_caches();

}  // namespace ulpbench

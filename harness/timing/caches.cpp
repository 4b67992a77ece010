#include "harness/timing/caches.h"

#include <fmt/format.h>

#include <bit>
#include <fstream>

namespace ulpbench {

std::vector<Cache> detect_caches() {
  std::vector<Cache> caches;
  for (int index = 0;; ++index) {
    const auto entry = [&](const char* name) {
      return std::ifstream(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, name));
    };
    Cache cache{};
    std::string type;
    if (!(entry("level") >> cache.level && entry("size") >> cache.bytes && entry("type") >> type))
      return caches;
    cache.bytes *= 1024;
    std::ifstream mask = entry("shared_cpu_map");
    for (uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) cache.sharers += std::popcount(word);
    if (type != "Instruction") caches.push_back(cache);
  }
}

}  // namespace ulpbench

#include "harness/timing/caches.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "reference/tensor/shape.h"

namespace ulpbench {
namespace {

int count_cpus(std::ifstream mask) {
  int count = 0;
  for (uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) count += std::popcount(word);
  return count;
}

}  // namespace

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
    cache.sharers = count_cpus(entry("shared_cpu_map"));
    if (type != "Instruction") caches.push_back(cache);
  }
}

int detect_threads_per_core() {
  return std::max(1, count_cpus(std::ifstream("/sys/devices/system/cpu/cpu0/topology/thread_siblings")));
}

int64_t Cache::bytes_for(int cores, int threads_per_core) const {
  return bytes * ceil_div(cores, std::max(1, sharers / threads_per_core));
}

}  // namespace ulpbench

#include "harness/timing/roofline.h"

#include <algorithm>

namespace ulpbench {

void Roofline::keep_best(const Roofline& other) {
  peak_gflops = std::max(peak_gflops, other.peak_gflops);
  for (size_t i = 0; i < std::min(levels.size(), other.levels.size()); ++i)
    levels[i].gbps = std::max(levels[i].gbps, other.levels[i].gbps);
}

double Roofline::least_ns(double operations, double bytes, bool cold) const {
  const auto holds = [&](const MemoryLevel& level) { return !cold && bytes <= level.bytes; };
  return std::max(operations / peak_gflops,
                  bytes / std::find_if(levels.begin(), levels.end() - 1, holds)->gbps);
}

}  // namespace ulpbench

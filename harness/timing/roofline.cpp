#include "harness/timing/roofline.h"

#include <algorithm>

namespace ulpbench {

double Roofline::least_ns(double operations, double bytes, bool cold) const {
  const auto holds = [&](const MemoryLevel& level) { return !cold && bytes <= level.bytes; };
  return std::max(operations / peak_gflops,
                  bytes / std::find_if(levels.begin(), levels.end() - 1, holds)->gbps);
}

}  // namespace ulpbench

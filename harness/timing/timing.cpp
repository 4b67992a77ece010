#include "harness/timing/timing.h"

#include <algorithm>

namespace ulpbench {

double Timing::median_ns() const {
  std::vector<Sample> sorted = samples;
  std::ranges::sort(sorted, {}, &Sample::wall_ns);
  return (sorted.at((sorted.size() - 1) / 2).wall_ns + sorted.at(sorted.size() / 2).wall_ns) / 2;
}

double Timing::min_ns() const { return std::ranges::min(samples, {}, &Sample::wall_ns).wall_ns; }

}  // namespace ulpbench

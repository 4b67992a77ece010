// What a machine can do at best, so that a slower machine can be told from a worse kernel.
#pragma once

#include <vector>

namespace ulpbench {

struct MemoryLevel {
  int cache;     ///< 1 for L1, and so on; 0 for main memory.
  double bytes;  ///< That it holds for all the threads; infinite for main memory.
  double gbps;
};

struct Roofline {
  int threads = 0;
  double peak_gflops = 0;
  std::vector<MemoryLevel> levels;  ///< The smallest first.

  /// Takes over each rate that another measurement of the same machine found higher.
  void keep_best(const Roofline& other);

  /// The least time for that work, with the data in the smallest level that holds it, or if `cold` in main
  /// memory.
  [[nodiscard]] double least_ns(double operations, double bytes, bool cold) const;
};

}  // namespace ulpbench

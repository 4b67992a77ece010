// Timing figures. These take numbers and no clock, so tests feed them made-up samples.
#pragma once

#include <cstdint>
#include <vector>

namespace ulpbench {

/// The mean time of one call over `iterations` consecutive calls.
struct Sample {
  int64_t iterations = 0;
  double wall_ns = 0;
  double cpu_ns = 0;          ///< Of the calling thread.
  double calibration_ns = 0;  ///< Of the fixed kernel that ran straight after.
  int pass = 0;               ///< Samples of one pass were taken back to back, on the same buffers.
  double traffic_ns = 0;      ///< Of reading as many bytes as the case moves, straight after.
};

struct Timing {
  std::vector<Sample> samples;  ///< At least one, in the order taken.
  double prepare_ns = 0;
  double operations = 0;
  double bytes = 0;

  [[nodiscard]] double median_ns() const;
  [[nodiscard]] double min_ns() const;
  [[nodiscard]] double gflops() const { return operations / median_ns(); }
  [[nodiscard]] double gbps() const { return bytes / median_ns(); }
};

}  // namespace ulpbench

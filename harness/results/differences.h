// What differs between two runs, besides their rows.
#pragma once

#include "harness/results/results.h"

namespace ulpbench {

struct Difference {
  std::string what;
  std::string before;
  std::string after;

  [[nodiscard]] std::string text() const;
  bool operator==(const Difference&) const = default;
};
using Differences = std::vector<Difference>;

/// Where there is any, a change in time says nothing about the kernels.
Differences hardware_differences(const Machine& before, const Machine& after);
/// The rest, and measured speeds that are far apart.
Differences machine_differences(const Machine& before, const Machine& after);
/// The program, its libraries, and the options that bear on verdicts or times. These may follow from the
/// hardware only if `per_machine`.
Differences setup_differences(const Results& before, const Results& after, bool per_machine);

}  // namespace ulpbench

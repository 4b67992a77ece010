#pragma once

#include "harness/accuracy/judge.h"
#include "harness/timing/timing.h"

namespace ulpbench {

struct Sweep;

/// A failing case again, under another instruction set or thread count.
struct Rerun {
  std::string isa;
  int threads;
  std::string implementation;
  Status status;
};

/// How one case went on one back end.
struct Row {
  std::string case_name;
  std::string layer;
  std::string backend;
  std::string implementation;
  uint64_t seed = 0;
  std::optional<Dim> calls;
  Verdict verdict;
  bool failed_in_timing = false;
  std::string diagnosis;  ///< The verdict's message holds it too.
  std::optional<Timing> timing;
  std::optional<double> reference_ns;
  std::string known_issue;  ///< The reason, for `xfail` and `xpass`.
  std::string command;      ///< Repeats it; only where there is something to look into.
  std::vector<Rerun> reruns;
  std::string replay;  ///< For a bundle's case: how this run differs from the recorded one.
  std::string bundle;  ///< The folder that the failure was saved in.
  std::shared_ptr<const Sweep> sweep;

  [[nodiscard]] bool failed() const { return is_failure(verdict.status, false); }
};

}  // namespace ulpbench

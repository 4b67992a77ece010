#pragma once

#include "harness/accuracy/judge.h"
#include "harness/timing/timing.h"

namespace ulpbench {

struct Chain;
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
  std::string definition;  ///< A digest of what the case computes.
  std::string backend;
  int threads = 0;
  int shard = 0;  ///< In a merged file, the one that it ran in.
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

  std::vector<Row> nodes;  ///< A graph's, with the reorders between them.
  std::string wrong_node;  ///< The first.
  std::optional<EndToEnd> end_to_end;
  std::shared_ptr<const Chain> chain;  ///< For timing the graph again.

  [[nodiscard]] bool failed() const { return is_failure(verdict.status, false); }
  [[nodiscard]] bool may_be_timed() const {
    return verdict.status == Status::pass || verdict.status == Status::xpass ||
           verdict.status == Status::inconclusive;
  }
};

}  // namespace ulpbench

#pragma once

#include <algorithm>

#include "harness/run/checked.h"
#include "harness/suite/case.h"
#include "harness/timing/timing.h"
#include "kernels/nodes.h"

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
  std::string fused;       ///< The name of its formula, if it is one.
  std::string arithmetic;  ///< As JSON, if any is stated.
  std::string definition;  ///< A digest of what the case computes.
  std::string suite;       ///< The case's file.
  std::vector<std::string> tags;
  std::optional<Cut> cut;
  bool is_empty = false;  ///< It has no data to read, or no result to write.
  std::string backend;
  int threads = 0;
  int shard = 0;  ///< In a merged file, the one that it ran in.
  std::string implementation;
  uint64_t seed = 0;
  std::optional<Dim> calls;
  Verdict verdict;
  bool failed_in_timing = false;
  std::string diagnosis;  ///< The verdict's message holds it too.
  std::vector<std::string> warnings;
  std::optional<Digests> digests;
  std::optional<Timing> timing;
  std::optional<double> reference_ns;
  std::string known_issue;       ///< The reason, for `xfail` and `xpass`.
  bool is_intermittent = false;  ///< That issue is.
  std::string regression;  ///< How it falls short of the baseline. It fails the run, whatever the status.
  std::string command;     ///< Repeats it; only where there is something to look into.
  std::vector<Rerun> reruns;
  std::string replay;  ///< For a bundle's case: how this run differs from the recorded one.
  std::string bundle;  ///< The folder that the failure was saved in.
  std::shared_ptr<const Sweep> sweep;

  std::vector<Row> nodes;  ///< A graph's, with the reorders between them.
  std::string wrong_node;  ///< The first.
  std::optional<EndToEnd> end_to_end;
  std::shared_ptr<const Chain> chain;  ///< For timing the graph again.

  /// For a fused graph: whether the back end had no kernel for it whole.
  [[nodiscard]] bool ran_by_nodes() const {
    return !fused.empty() && implementation.find(kRanByNodes) != std::string::npos;
  }
  [[nodiscard]] bool failed() const { return is_failure(verdict.status, false); }
  /// The verdict's, and whatever else a reader of this row alone must know.
  [[nodiscard]] std::string message() const {
    std::string text = verdict.message;
    for (const std::string& more : {regression, cut ? "the graph is " + cut->text() : ""}) {
      if (text.find(more) == std::string::npos) add_remark(more, text);
    }
    return text;
  }
  /// Whether it is wrong by no more than a known loss of precision.
  [[nodiscard]] bool may_be_timed() const {
    if (verdict.status == Status::xfail)
      return verdict.fault == Fault::precision && std::ranges::all_of(nodes, &Row::may_be_timed);
    return verdict.status == Status::pass || verdict.status == Status::xpass ||
           verdict.status == Status::inconclusive;
  }
};

}  // namespace ulpbench

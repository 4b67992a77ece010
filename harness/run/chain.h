// A graph as one back end runs it: its nodes, and the reorders between them, as kernels that share buffers.
#pragma once

#include "harness/run/worker.h"
#include "harness/suite/case.h"

namespace ulpbench {

struct Feed {
  std::string role;
  std::string tensor;                  ///< The graph's name for it.
  std::optional<StepOutput> producer;  ///< Absent for one of the graph's inputs.
};

struct Step {
  Case test;  ///< With every shared tensor's layout stated.
  std::vector<Feed> feeds;
  bool on_fallback = false;
  bool is_added_reorder = false;
};

struct Chain {
  std::vector<Step> steps;

  /// The chain must outlive the requests that follow. `inputs` are the graph's. Throws NoResult.
  void load(Worker& worker, const ValuesByName& inputs) const;
};

}  // namespace ulpbench

#pragma once

#include "harness/run/checked.h"
#include "harness/run/row.h"
#include "harness/suite/case.h"

namespace ulpbench {

/// A case with its inputs and its reference, which any number of runs can share.
struct Trial {
  /// The case must outlive it. For a graph's node, `given` has what it reads of the graph's tensors.
  Trial(const Case& to_run, uint64_t run_seed, ValuesByName given = {})
      : test(to_run), seed(test.seed.value_or(run_seed)), inputs(test.input_values(seed, std::move(given))) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Case& test;
  const uint64_t seed;
  const ValuesByName inputs;
  Judge judge = test.judge(inputs, seed);
};

struct WrongNode;

struct Outcome {
  Row row;
  std::vector<Values> outputs;                  ///< Empty if the kernel gave none.
  std::shared_ptr<const WrongNode> wrong_node;  ///< A graph's first.
};

/// A node as a case of its own, with the inputs that it received.
struct WrongNode {
  Case test;
  Outcome failure;
};

/// The row for what a check has shown, with a diagnosis if it failed.
Outcome conclude(Trial& trial, Checked checked, const BackendInfo& backend, std::string implementation);

/// Adds to a failure's message the arithmetic under which it would pass, if any. That takes several
/// references.
void add_advice(Trial& trial, Outcome& failure);

}  // namespace ulpbench

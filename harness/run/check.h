#pragma once

#include "harness/accuracy/judge.h"
#include "harness/run/worker.h"

namespace ulpbench {

struct Checked {
  Verdict verdict;
  std::vector<Values> outputs;  ///< Those that the verdict is about; empty if the kernel gave none.
  bool outputs_show_it = true;  ///< False for a verdict that is only on record.
};

/// Runs the kernel twice, with its buffers against either guard and with two poisons in the outputs, the
/// scratch memory and the heap, and judges both runs.
Checked check_kernel(Worker& worker, const Problem& problem, const ValuesByName& inputs, Judge& judge);

/// Judges what the timing loop left in the buffers. Returns a verdict only if it is a failure.
std::optional<Checked> check_after_timing(Worker& worker, const std::vector<Values>& outputs_before,
                                          const Verdict& before, Judge& judge);

/// Makes it a failure of this kind, and keeps what the values showed.
void fail_as(Fault fault, const std::string& message, Verdict& verdict);

Verdict verdict_of(const NoResult& failure);

}  // namespace ulpbench

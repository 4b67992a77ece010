#include "harness/run/checked.h"

namespace ulpbench {

void fail_as(Fault fault, const std::string& message, Verdict& verdict) {
  verdict.message = verdict.status == Status::fail ? message + "; " + verdict.message : message;
  verdict.status = Status::fail;
  verdict.fault = fault;
}

Verdict verdict_of(const NoResult& failure) { return {failure.status, failure.fault, failure.what()}; }

Verdict verdict_of(const Execution& execution, const Verdict& known, Judge& judge) {
  Verdict verdict = execution.outputs.empty() ? known : judge.judge(execution.outputs);
  if (execution.damage) fail_as(execution.damage->fault, execution.damage->message, verdict);
  return verdict;
}

}  // namespace ulpbench

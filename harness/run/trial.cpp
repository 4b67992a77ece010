#include "harness/run/trial.h"

#include <fmt/format.h>

#include "harness/suite/case_writer.h"

namespace ulpbench {

Outcome conclude(Trial& trial, Checked checked, const BackendInfo& backend, std::string implementation) {
  const Formula* formula = trial.test.formula();
  Row row{.case_name = trial.test.name,
          .layer = std::string(trial.test.layer_name()),
          .fused = formula != nullptr ? formula->name : "",
          .arithmetic = stated_arithmetic(trial.test),
          .cut = trial.test.cut,
          .is_empty = trial.test.is_empty(),
          .backend = backend.name,
          .threads = backend.threads,
          .implementation = std::move(implementation),
          .seed = trial.seed,
          .calls = trial.test.calls,
          .verdict = std::move(checked.verdict),
          .warnings = std::move(checked.warnings),
          .digests = checked.digests,
          .reference_ns = trial.judge.reference_ns()};
  if (row.verdict.status == Status::fail && checked.outputs_show_it)
    row.diagnosis = trial.judge.diagnose(row.verdict, checked.outputs);
  if (!checked.cause.empty()) row.diagnosis.insert(0, checked.cause + (row.diagnosis.empty() ? "" : "; "));
  if (row.verdict.message.find(row.diagnosis) == std::string::npos)
    row.verdict.message.insert(0, row.diagnosis + ": ");
  if (const auto& first = row.verdict.first_fault)
    row.verdict.message += fmt::format("; its first call has a fault too, of kind {}", name_of(first->fault));
  return {std::move(row), std::move(checked.outputs)};
}

void add_advice(Trial& trial, Outcome& failure) {
  const WrongNode* node = failure.wrong_node.get();
  const Outcome& wrong = node != nullptr ? node->failure : failure;
  const Verdict& verdict = wrong.row.verdict;
  if (!verdict.fault || !shows_in_values(*verdict.fault) || wrong.outputs.empty() || !wrong.row.nodes.empty())
    return;
  const std::string advice = node != nullptr ? Trial(node->test, 0).judge.advise(verdict, wrong.outputs)
                                             : trial.judge.advise(verdict, wrong.outputs);
  add_remark(advice, failure.row.verdict.message);
}

}  // namespace ulpbench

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

void add_advice(const Trial& trial, Outcome& failure) {
  const auto advice_on = [](const Trial& own, const Outcome& outcome) {
    const Verdict& verdict = outcome.row.verdict;
    const bool is_of_values = verdict.fault && shows_in_values(*verdict.fault) && !outcome.outputs.empty();
    return is_of_values && outcome.row.nodes.empty() ? own.judge.advise(verdict, outcome.outputs) : "";
  };
  const WrongNode* node = failure.wrong_node.get();
  const std::string advice =
      node != nullptr ? advice_on({node->test, 0}, node->failure) : advice_on(trial, failure);
  if (!advice.empty()) failure.row.verdict.message += "; " + advice;
}

}  // namespace ulpbench

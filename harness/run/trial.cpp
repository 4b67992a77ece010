#include "harness/run/trial.h"

#include <fmt/format.h>

namespace ulpbench {

Outcome conclude(Trial& trial, Checked checked, const BackendInfo& backend, std::string implementation) {
  Row row{.case_name = trial.test.name,
          .layer = std::string(trial.test.layer_name()),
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

}  // namespace ulpbench

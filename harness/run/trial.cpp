#include "harness/run/trial.h"

#include "harness/accuracy/diagnosis.h"

namespace ulpbench {

Outcome conclude(Trial& trial, Checked checked, const BackendInfo& backend, std::string implementation) {
  Row row{.case_name = trial.test.name,
          .layer = std::string(trial.test.layer_name()),
          .backend = backend.name,
          .threads = backend.threads,
          .implementation = std::move(implementation),
          .seed = trial.seed,
          .calls = trial.test.calls,
          .verdict = std::move(checked.verdict),
          .reference_ns = trial.judge.reference_ns()};
  if (row.verdict.status == Status::fail && checked.outputs_show_it && !trial.test.graph) {
    row.diagnosis = diagnose(row.verdict, checked.outputs, trial.test, trial.inputs, trial.judge.widest());
    if (row.verdict.message.find(row.diagnosis) == std::string::npos)
      row.verdict.message.insert(0, row.diagnosis + ": ");
  }
  return {std::move(row), std::move(checked.outputs)};
}

void apply_known_issues(const KnownIssues& stated, const Case& test, const BackendInfo& backend, Row& row) {
  Verdict& verdict = row.verdict;
  const Occurrence occurrence{
      backend.name,  backend.version,
      backend.isa,   row.implementation,
      verdict.fault, verdict.accuracy ? verdict.accuracy->tolerance_used : naive::kInfinity};
  for (const KnownIssues* issues : {&stated, test.known_issues.get()}) {
    if (issues == nullptr) continue;
    for (const KnownIssue& issue : *issues) {
      // Most cases of a layer pass even where it has a fault, so only an entry that names cases expects them
      // to fail.
      const bool did_not_show =
          verdict.status == Status::pass && !issue.cases.empty() && issue.concerns(test, occurrence);
      if (!did_not_show && !issue.explains(test, occurrence)) continue;
      verdict.status = did_not_show ? Status::xpass : Status::xfail;
      verdict.message = did_not_show ? "passed, though a known issue says: " + issue.reason
                                     : "known issue: " + issue.reason + " (" + verdict.message + ")";
      row.known_issue = issue.reason;
      return;
    }
  }
}

}  // namespace ulpbench

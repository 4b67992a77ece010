#include "harness/run/runner.h"

#include <algorithm>

#include "harness/accuracy/diagnosis.h"

namespace ulpbench {
namespace {

BackendInfo info_of(const Worker* worker) {
  return worker != nullptr ? worker->info() : BackendInfo{std::string(kRecordedBackend)};
}

Checked judge_recorded(const Case& test, Judge& judge) {
  std::vector<Values> outputs;
  for (const Operand& output : test.problem.outputs) {
    if (!test.sources.contains(output.name)) {
      return {{Status::unsupported, std::nullopt, "the case has no recorded values for " + output.name}};
    }
    outputs.push_back(test.values_of(output, 0));
  }
  return {judge.judge(outputs), std::move(outputs)};
}

/// Values alone cannot show a crash or a stray write, so those are as the bundle recorded them.
bool is_only_on_record(const Case& test) {
  if (!test.origin) return false;
  const Fault fault = test.origin->fault;
  return fault != Fault::wrong_value && fault != Fault::precision && fault != Fault::special_value;
}

Checked check_recorded(const Case& test, Judge& judge) {
  Checked checked = judge_recorded(test, judge);
  if (is_only_on_record(test)) {
    checked.verdict = {test.origin->status, test.origin->fault, test.origin->message,
                       checked.verdict.accuracy};
  }
  return checked;
}

}  // namespace

struct Runner::Entrant {
  Worker* worker;
  Checked checked;
  std::vector<Sample> samples;
  bool failed_in_timing = false;

  [[nodiscard]] bool may_be_timed() const {
    const Status status = checked.verdict.status;
    return worker != nullptr && (status == Status::pass || status == Status::inconclusive);
  }
};

Runner::Runner(RunOptions options, KnownIssues known_issues)
    : options_(std::move(options)), known_issues_(std::move(known_issues)) {
  for (const std::string& name : options_.backends) {
    workers_.push_back(name == kRecordedBackend ? nullptr : std::make_unique<Worker>(name, options_.worker));
  }
}

std::vector<BackendInfo> Runner::backends() const {
  std::vector<BackendInfo> all;
  all.reserve(workers_.size());
  for (const auto& worker : workers_) all.push_back(info_of(worker.get()));
  return all;
}

void Runner::time(std::vector<Entrant>& entrants, Judge& judge) const {
  for (int round = 0; round < options_.repetitions; ++round) {
    for (Entrant& entrant : entrants) {
      try {
        if (entrant.may_be_timed())
          entrant.samples.push_back(entrant.worker->sample(options_.sample_ms * 1e6));
      } catch (const NoResult& failure) {
        entrant.checked = {verdict_of(failure)};
        entrant.checked.verdict.message += ", in the timing loop";
        entrant.failed_in_timing = true;
      }
    }
  }
  for (Entrant& entrant : entrants) {
    if (!entrant.may_be_timed()) continue;
    if (auto failure = check_after_timing(*entrant.worker, entrant.checked, judge)) {
      entrant.checked = std::move(*failure);
      entrant.failed_in_timing = true;
    }
  }
}

void Runner::apply_known_issues(const Case& test, const BackendInfo& backend, Row& row) const {
  Verdict& verdict = row.verdict;
  const Occurrence occurrence{
      backend.name,  backend.version,
      backend.isa,   row.implementation,
      verdict.fault, verdict.accuracy ? verdict.accuracy->tolerance_used : naive::kInfinity};
  for (const KnownIssues* issues : {&known_issues_, test.known_issues.get()}) {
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

std::optional<Transcript> Runner::transcribe(const std::string& backend, const Trial& trial) {
  const auto& worker = workers_.at(std::ranges::find(options_.backends, backend) - options_.backends.begin());
  if (!worker) return std::nullopt;
  try {
    worker->load(trial.test.problem, trial.inputs);
    return worker->transcribe();
  } catch (const NoResult&) {
    return std::nullopt;
  }
}

void Runner::restart_workers() {
  for (const auto& worker : workers_) {
    if (worker) worker->retire();
  }
}

std::vector<Outcome> Runner::run(Trial& trial, bool timed) {
  const Case& test = trial.test;
  const Problem& problem = test.problem;
  const ValuesByName& inputs = trial.inputs;
  Judge& judge = trial.judge;
  std::vector<Entrant> entrants;
  entrants.reserve(workers_.size());
  for (const auto& worker : workers_) {
    entrants.push_back(
        {worker.get(), worker ? check_kernel(*worker, problem, inputs, judge) : check_recorded(test, judge)});
  }
  if (timed) time(entrants, judge);

  std::vector<Outcome> outcomes;
  for (Entrant& entrant : entrants) {
    const BackendInfo backend = info_of(entrant.worker);
    Row row{.case_name = test.name,
            .layer = std::string(name_of(problem.layer)),
            .backend = backend.name,
            .implementation = entrant.worker != nullptr ? entrant.worker->implementation() : backend.name,
            .seed = trial.seed,
            .calls = test.calls,
            .verdict = entrant.checked.verdict,
            .failed_in_timing = entrant.failed_in_timing,
            .reference_ns = judge.reference_ns()};
    if (row.verdict.status == Status::fail && (entrant.worker != nullptr || !is_only_on_record(test))) {
      row.diagnosis = diagnose(row.verdict, entrant.checked.outputs, test, inputs, judge.widest());
      if (row.verdict.message.find(row.diagnosis) == std::string::npos)
        row.verdict.message.insert(0, row.diagnosis + ": ");
    }
    if (timed && entrant.may_be_timed()) {
      row.timing = {std::move(entrant.samples), entrant.worker->prepare_ns(), problem.operations(),
                    problem.bytes_moved()};
    }
    // A kernel that has strayed may have damaged its process too.
    if (row.verdict.fault == Fault::out_of_bounds && entrant.worker != nullptr) entrant.worker->retire();
    apply_known_issues(test, backend, row);
    outcomes.push_back({std::move(row), std::move(entrant.checked.outputs)});
  }
  return outcomes;
}

}  // namespace ulpbench

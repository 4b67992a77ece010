#include "harness/run/runner.h"

#include <algorithm>

#include "harness/run/graph_check.h"
#include "harness/run/row_timing.h"

namespace ulpbench {
namespace {

BackendInfo info_of(const Worker* worker) {
  return worker != nullptr ? worker->info() : BackendInfo{std::string(kRecordedBackend)};
}

Outcome replay_recorded(Trial& trial) {
  const Case& test = trial.test;
  Checked checked;
  for (const Operand& output : test.outputs()) {
    if (!test.sources.contains(output.name)) {
      checked = {{Status::unsupported, std::nullopt, "the case has no recorded values for " + output.name}};
      break;
    }
    checked.outputs.push_back(test.values_of(output, 0));
  }
  if (!checked.outputs.empty()) checked.verdict = trial.judge.judge(checked.outputs);
  // Values alone cannot show a crash or a stray write, so those are as the bundle recorded them.
  if (test.origin && !shows_in_values(test.origin->fault)) {
    checked.verdict = {test.origin->status, test.origin->fault, test.origin->message,
                       checked.verdict.accuracy};
    checked.outputs_show_it = false;
  }
  return conclude(trial, std::move(checked), info_of(nullptr), std::string(kRecordedBackend));
}

std::vector<Row*> rows_of(std::vector<Outcome>& outcomes) {
  std::vector<Row*> rows;
  for (Outcome& outcome : outcomes) rows.push_back(&outcome.row);
  return rows;
}

}  // namespace

Runner::Runner(RunOptions options, KnownIssues known_issues)
    : options_(std::move(options)), known_issues_(std::move(known_issues)) {
  WorkerOptions worker = options_.worker;
  for (size_t i = 0; i < std::max<size_t>(options_.thread_counts.size(), 1); ++i) {
    if (!options_.thread_counts.empty()) worker.threads = options_.thread_counts[i];
    for (const std::string& name : options_.backends) {
      if (name != kRecordedBackend) {
        workers_.push_back(std::make_unique<Worker>(name, worker));
      } else if (i == 0) {
        workers_.emplace_back();
      }
    }
  }
  if (!worker.fallback.empty()) fallback_ = Worker(worker.fallback, worker).info();
}

std::vector<BackendInfo> Runner::backends() const {
  std::vector<BackendInfo> all;
  all.reserve(workers_.size());
  for (const auto& worker : workers_) all.push_back(info_of(worker.get()));
  return all;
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

void Runner::take_samples(const std::vector<Row*>& rows, int pass) const {
  for (int round = 0; round < options_.samples_in(pass); ++round) {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i]->timing) add_sample(*workers_[i], options_.sample_ms * 1e6, pass, *rows[i]);
    }
  }
}

std::vector<Outcome> Runner::run_layer(Trial& trial, bool timed) {
  std::vector<Outcome> outcomes;
  for (const auto& worker : workers_) {
    if (!worker) {
      outcomes.push_back(replay_recorded(trial));
      continue;
    }
    Checked checked = check_kernel(*worker, trial.test.problem, trial.inputs, trial.judge);
    Row& row =
        outcomes.emplace_back(conclude(trial, std::move(checked), worker->info(), worker->implementation()))
            .row;
    if (timed && row.may_be_timed()) start_timing(trial.test, row);
  }
  if (timed) take_samples(rows_of(outcomes), 0);
  for (size_t i = 0; i < outcomes.size(); ++i) {
    Outcome& outcome = outcomes[i];
    if (outcome.row.failed_in_timing) outcome.outputs.clear();
    if (!outcome.row.timing) continue;
    if (auto failure = check_after_timing(*workers_[i], outcome.outputs, outcome.row.verdict, trial.judge)) {
      outcome = conclude(trial, std::move(*failure), workers_[i]->info(), workers_[i]->implementation());
      outcome.row.failed_in_timing = true;
    }
  }
  return outcomes;
}

std::vector<Outcome> Runner::run_graph(Trial& trial, bool timed) {
  std::vector<std::optional<GraphCheck>> checks(workers_.size());
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < workers_.size(); ++i) {
    outcomes.push_back(workers_[i]
                           ? checks[i].emplace(trial, *workers_[i], fallback_, known_issues_).outcome()
                           : replay_recorded(trial));
    Row& row = outcomes.back().row;
    if (!row.chain) continue;
    start_timing(trial.test, row);
    load_for_timing(*workers_[i], trial, row);
    // The chain is checked even where it is not timed.
    if (!timed && row.timing) in_timing_loop(row, [&] { workers_[i]->profile(1); });
  }
  if (timed) take_samples(rows_of(outcomes), 0);
  for (size_t i = 0; i < workers_.size(); ++i) {
    Row& row = outcomes[i].row;
    if (row.timing) {
      in_timing_loop(row, [&] {
        if (!checks[i]->check_chain()) outcomes[i] = checks[i]->outcome();
      });
    }
    if (timed) continue;
    row.timing.reset();
    for (Row& node : row.nodes) node.timing.reset();
  }
  return outcomes;
}

std::vector<Outcome> Runner::run(Trial& trial, bool timed) {
  std::vector<Outcome> outcomes = trial.test.graph ? run_graph(trial, timed) : run_layer(trial, timed);
  for (size_t i = 0; i < outcomes.size(); ++i) {
    Row& row = outcomes[i].row;
    // A kernel that has strayed may have damaged its process too.
    if (row.verdict.fault == Fault::out_of_bounds && workers_[i]) workers_[i]->retire();
    // A graph's row describes only its first wrong node, and an entry for that must not excuse the others.
    if (row.known_issue.empty() && std::ranges::count_if(row.nodes, &Row::failed) <= 1)
      apply_known_issues(known_issues_, trial.test, info_of(workers_[i].get()), row);
  }
  return outcomes;
}

void Runner::time_again(const Case& test, std::span<Row> rows, int pass) {
  const Trial trial(test, options_.seed);
  std::vector<Row*> timed;
  for (Row& row : rows) {
    if (row.timing) load_for_timing(*workers_[timed.size()], trial, row);
    timed.push_back(&row);
  }
  take_samples(timed, pass);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].failed()) apply_known_issues(known_issues_, test, info_of(workers_[i].get()), rows[i]);
  }
}

}  // namespace ulpbench

#pragma once

#include "harness/run/trial.h"

namespace ulpbench {

/// The back end that replays the outputs which a case has recorded.
constexpr std::string_view kRecordedBackend = "recorded";

struct RunOptions {
  std::vector<std::string> backends;
  WorkerOptions worker;
  std::vector<int> thread_counts;  ///< For a scaling run: each back end runs with each.
  uint64_t seed = 0;
  bool timing = true;
  int repetitions = 11;
  int passes = 1;  ///< Over all the cases, which share out the repetitions. At most as many as those.
  double sample_ms = 10;

  [[nodiscard]] int samples_in(int pass) const { return (repetitions + passes - 1 - pass) / passes; }
};

/// Takes cases through inputs, reference, kernels, verdicts and timing.
class Runner {
 public:
  /// Starts the workers. `known_issues` apply besides those of each case's suite.
  Runner(RunOptions options, KnownIssues known_issues);

  /// One outcome for each of backends(). If `timed`, with the samples of the first pass.
  std::vector<Outcome> run(Trial& trial, bool timed);

  /// Adds a later pass's samples to the rows that run() gave, with the kernels prepared afresh.
  void time_again(const Case& test, std::span<Row> rows, int pass);

  /// Nothing if the back end has no way to write the problem down, or fails on the way.
  std::optional<Transcript> transcribe(const std::string& backend, const Trial& trial);

  /// The next case gets new processes, which nothing before it can have damaged.
  void restart_workers();

  /// In the order of the options, for one thread count after another.
  [[nodiscard]] std::vector<BackendInfo> backends() const;
  [[nodiscard]] Worker& worker(size_t index) const { return *workers_.at(index); }
  [[nodiscard]] const std::optional<BackendInfo>& fallback() const { return fallback_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }
  [[nodiscard]] const KnownIssues& known_issues() const { return known_issues_; }

 private:
  std::vector<Outcome> run_layer(Trial& trial, bool timed);
  std::vector<Outcome> run_graph(Trial& trial, bool timed);
  /// The rows that have a timing, whose cases their workers hold, take turns.
  void take_samples(const std::vector<Row*>& rows, int pass) const;

  RunOptions options_;
  KnownIssues known_issues_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< Null for the recorded back end.
  std::optional<BackendInfo> fallback_;
};

}  // namespace ulpbench

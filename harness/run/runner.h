#pragma once

#include "harness/run/check.h"
#include "harness/run/row.h"
#include "harness/suite/known_issues.h"

namespace ulpbench {

/// The back end that replays the outputs which a case has recorded.
constexpr std::string_view kRecordedBackend = "recorded";

struct RunOptions {
  std::vector<std::string> backends;
  WorkerOptions worker;
  uint64_t seed = 0;
  bool timing = true;
  int repetitions = 11;
  double sample_ms = 10;
};

/// A case with its inputs and its reference, which any number of runs can share.
struct Trial {
  /// The case must outlive it.
  Trial(const Case& to_run, uint64_t run_seed)
      : test(to_run), seed(test.seed.value_or(run_seed)), inputs(test.input_values(seed)) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Case& test;
  const uint64_t seed;
  const ValuesByName inputs;
  Judge judge{test, inputs};
};

struct Outcome {
  Row row;
  std::vector<Values> outputs;  ///< Empty if the kernel gave none.
};

/// Takes cases through inputs, reference, kernels, verdicts and timing.
class Runner {
 public:
  /// Starts the workers. `known_issues` apply besides those of each case's suite.
  Runner(RunOptions options, KnownIssues known_issues);

  /// One outcome for each back end, in the order of the options.
  std::vector<Outcome> run(Trial& trial, bool timed);

  /// Nothing if the back end has no way to write the problem down, or fails on the way.
  std::optional<Transcript> transcribe(const std::string& backend, const Trial& trial);

  /// The next case gets new processes, which nothing before it can have damaged.
  void restart_workers();

  [[nodiscard]] std::vector<BackendInfo> backends() const;
  [[nodiscard]] const RunOptions& options() const { return options_; }
  [[nodiscard]] const KnownIssues& known_issues() const { return known_issues_; }

 private:
  struct Entrant;

  void time(std::vector<Entrant>& entrants, Judge& judge) const;
  void apply_known_issues(const Case& test, const BackendInfo& backend, Row& row) const;

  RunOptions options_;
  KnownIssues known_issues_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< Null for the recorded back end.
};

}  // namespace ulpbench

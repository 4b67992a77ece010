#pragma once

#include "harness/run/check.h"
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

/// How one case went on one back end.
struct Row {
  std::string case_name;
  std::string layer;
  std::string backend;
  std::string implementation;
  uint64_t seed = 0;
  Verdict verdict;
  std::optional<Timing> timing;
  std::optional<double> reference_ns;
  std::string known_issue;  ///< The reason, for `xfail` and `xpass`.
  std::string command;      ///< Repeats it; only where there is something to look into.
};

/// Takes cases through inputs, reference, kernels, verdicts and timing.
class Runner {
 public:
  /// Starts the workers. `known_issues` apply besides those of each case's suite.
  Runner(RunOptions options, KnownIssues known_issues);

  /// One row for each back end, in the order of the options.
  std::vector<Row> run(const Case& test);

  [[nodiscard]] std::vector<BackendInfo> backends() const;

 private:
  struct Entrant;

  void time(std::vector<Entrant>& entrants, Judge& judge) const;
  void apply_known_issues(const Case& test, const BackendInfo& backend, Row& row) const;

  RunOptions options_;
  KnownIssues known_issues_;
  std::vector<std::unique_ptr<Worker>> workers_;  ///< Null for the recorded back end.
};

}  // namespace ulpbench

#pragma once

#include "harness/results/environment.h"
#include "harness/results/text.h"
#include "harness/run/runner.h"
#include "harness/suite/suite.h"

namespace ulpbench {

/// A back end's time for a whole workload: each median times the case's calls.
struct WeightedTotal {
  double nanoseconds = 0;
  Dim timed_calls = 0;
  Dim calls = 0;
};

struct Results {
  std::string started = time_now("%FT%TZ");
  Machine machine = Machine::detect();
  std::vector<BackendInfo> backends;
  Selection selection;
  RunOptions options;
  bool strict = false;
  size_t cases_selected = 0;
  bool complete = false;  ///< False if the run was cut short.
  double seconds = 0;
  std::vector<Row> rows;

  [[nodiscard]] Results without_rows() const {
    return {started, machine, backends, selection, options, strict};
  }
  [[nodiscard]] size_t count(Status status) const;
  [[nodiscard]] size_t failures() const;
  [[nodiscard]] size_t verified() const;
  /// Nothing unless the run is timed and some case states its calls.
  [[nodiscard]] std::optional<WeightedTotal> weighted_total(std::string_view backend) const;
};

/// The project's own format; see docs/results.md.
std::string results_json(const Results& results);
/// Its "machine" and "software" alone.
std::string environment_json(const Results& results);

/// One testcase for each row.
std::string junit_xml(const Results& results);

/// Google Benchmark's format, with one entry for each sample.
std::string benchmark_json(const Results& results);

}  // namespace ulpbench

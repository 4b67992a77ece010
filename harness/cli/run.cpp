// The commands that give verdicts: run, and check, which is a run of recorded outputs.
#include <algorithm>

#include "harness/cli/commands.h"
#include "harness/cli/digests.h"
#include "harness/cli/gate.h"
#include "harness/cli/passes.h"
#include "harness/cli/reports.h"
#include "harness/cli/summary.h"
#include "harness/cli/terminal.h"
#include "harness/results/joining.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/npy.h"
#include "harness/suite/runnable.h"
#include "harness/support/clock.h"
#include "harness/support/files.h"
#include "reference/layers/gradients.h"

namespace ulpbench::cli {
namespace {

ptrdiff_t count_unjudged_recordings(const Arguments& arguments, const std::vector<Case>& cases) {
  if (std::ranges::count(arguments.run.backends, kRecordedBackend) > 0) return 0;
  // A bundle's is known to be wrong.
  return std::ranges::count_if(cases, [](const Case& test) {
    return !test.origin && std::ranges::any_of(test.outputs(), [&](const Operand& output) {
      return test.sources.contains(output.name);
    });
  });
}

int run_and_report(const Arguments& arguments, const Suites& suites) {
  const std::string digest = digest_of_selection(suites.cases);
  const std::vector<Case> of_shard =
      arguments.shard ? cases_of_shard(suites.cases, *arguments.shard) : std::vector<Case>{};
  const std::vector<Case>& cases = arguments.shard ? of_shard : suites.cases;
  const size_t workers =
      arguments.run.backends.size() * std::max<size_t>(arguments.run.thread_counts.size(), 1);
  for (const Case& test : cases) require_runnable(test, arguments.run.seed, workers);
  Excuses excuses{.known_issues = stated_known_issues(arguments),
                  .strict = arguments.strict,
                  .timed = arguments.run.timing};
  Results stored = read_baseline(arguments);
  if (!stored.rows.empty()) excuses.baseline = {std::move(stored.rows), suites.cases};
  Reports reports(arguments, suites.files);
  if (!arguments.save_failures.empty())
    require_writable(std::filesystem::path(arguments.save_failures) / kBundleCase);

  Runner runner(arguments.run, std::move(excuses));
  const KnownIssues& known_issues = runner.excuses().known_issues;
  const Baseline& baseline = runner.excuses().baseline;
  Results results = describe_run(arguments, runner.backends());
  results.fallback = runner.fallback();
  results.selection_digest = digest;
  results.shard = arguments.shard;
  results.cases_selected = cases.size();
  results.warnings = warnings_on_inputs(arguments, suites, known_issues, results.backends);
  if (const auto unjudged = count_unjudged_recordings(arguments, cases); unjudged > 0)
    results.warnings.push_back(
        fmt::format("{} case(s) have recorded outputs, which only --backend recorded judges", unjudged));
  results.gate.digest = digest_of_excuses(all_known_issues(known_issues, suites.cases), baseline);
  note_build(runner, results);
  if (!arguments.baseline.empty()) survey_baseline(arguments, stored, baseline, suites, results);
  if (arguments.resume && std::filesystem::exists(arguments.json)) {
    resume_from(arguments.json, cases, results);
    print_line(fmt::format("{} of {} case(s) are taken from {}, and not checked again",
                           results.rows.size() / results.backends.size(), cases.size(),
                           printable(shown_path(arguments.json))));
  }
  if (arguments.run.timing) measure_machine(results);
  // A shared machine can be slow for seconds on end, so it is measured again at doubling intervals.
  constexpr double kFirstRepeatSeconds = 4;
  const Stopwatch stopwatch;
  double next_measurement = kFirstRepeatSeconds;
  const auto between_cases = [&] {
    if (arguments.run.timing && stopwatch.seconds() > next_measurement) {
      measure_machine(results);
      next_measurement = 2 * stopwatch.seconds();
    }
    reports.checkpoint(results);
  };
  Passes passes(arguments, cases, runner, results);
  return reports.fill(results, [&] { passes.run(between_cases); }, [&] { print_summary(results); });
}

}  // namespace

int run(const Arguments& arguments) { return run_and_report(arguments, load_suites(arguments.selection)); }

int check(const Arguments& arguments) {
  Suites suites = load_one_case(arguments.selection);
  Case& test = suites.cases.front();
  const std::vector<Operand>& outputs = test.problem().outputs;
  require(arguments.output_files.size() == outputs.size(), "{}: has {} output(s), but {} file(s) are given{}",
          test.place(), outputs.size(), arguments.output_files.size(),
          backward_in(test.problem()) != nullptr ? "; give the wanted gradients in the order of their inputs"
                                                 : "");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::filesystem::path file = arguments.output_files[i];
    // A pipe can be read only once.
    test.sources[outputs[i].name] =
        is_stream(file) ? Source(read_npy(file, outputs[i], Inexact::reject)) : file;
  }
  test.origin.reset();  // These outputs are not the bundle's.
  Arguments replay = arguments;
  replay.run.backends = {std::string(kRecordedBackend)};
  replay.run.timing = false;
  return run_and_report(replay, suites);
}

}  // namespace ulpbench::cli

// The commands that give verdicts: run, and check, which is a run of recorded outputs.
#include <boost/container_hash/hash.hpp>

#include "harness/cli/commands.h"
#include "harness/cli/passes.h"
#include "harness/cli/reports.h"
#include "harness/cli/summary.h"
#include "harness/results/joining.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/runnable.h"
#include "harness/support/clock.h"
#include "harness/support/files.h"

namespace ulpbench::cli {
namespace {

/// Only ever compared with one from the same program, so any hash will do.
std::string digest_of_build(const WorkerOptions& options) {
  std::vector<std::filesystem::path> files = {"/proc/self/exe"};
  for (const auto& [name, file] : options.plugins) files.push_back(file);
  if (!options.onednn_library.empty()) files.push_back(options.onednn_library);
  size_t digest = 0;
  for (const std::filesystem::path& file : files)
    boost::hash_combine(digest, std::hash<std::string>()(read_file(file, std::numeric_limits<Dim>::max())));
  return fmt::format("{:016x}", digest);
}

int run_and_report(const Arguments& arguments, Suites suites) {
  std::vector<Case>& cases = suites.cases;
  const std::string digest = digest_of_selection(cases);
  if (arguments.shard) cases = cases_of_shard(std::move(cases), *arguments.shard);
  const size_t workers =
      arguments.run.backends.size() * std::max<size_t>(arguments.run.thread_counts.size(), 1);
  for (const Case& test : cases) require_runnable(test, arguments.run.seed, workers);
  KnownIssues known_issues = stated_known_issues(arguments);
  Reports reports(arguments, suites.files);
  if (!arguments.save_failures.empty())
    require_writable(std::filesystem::path(arguments.save_failures) / kBundleCase);

  Runner runner(arguments.run, std::move(known_issues));
  Results results = describe_run(arguments, runner.backends());
  results.fallback = runner.fallback();
  results.selection_digest = digest;
  results.build = digest_of_build(arguments.run.worker);
  results.shard = arguments.shard;
  results.cases_selected = cases.size();
  if (arguments.resume && std::filesystem::exists(arguments.json))
    resume_from(arguments.json, cases, results);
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
  const std::vector<Operand>& outputs = test.problem.outputs;
  require(arguments.output_files.size() == outputs.size(), "{}: has {} output(s), but {} file(s) are given",
          test.place(), outputs.size(), arguments.output_files.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    test.sources[outputs[i].name] = std::filesystem::path(arguments.output_files[i]);
  }
  test.origin.reset();  // These outputs are not the bundle's.
  Arguments replay = arguments;
  replay.run.backends = {std::string(kRecordedBackend)};
  replay.run.timing = false;
  return run_and_report(replay, std::move(suites));
}

}  // namespace ulpbench::cli

#include "harness/cli/session.h"

#include <unistd.h>

#include <algorithm>
#include <exception>
#include <set>

#include "harness/cli/terminal.h"
#include "harness/suite/files.h"
#include "harness/suite/graph.h"
#include "reference/support/error.h"

namespace ulpbench::cli {

constexpr double kSecondsBetweenCheckpoints = 2;

KnownIssues stated_known_issues(const Arguments& arguments) {
  KnownIssues issues;
  for (const std::string& file : arguments.known_issues)
    std::ranges::move(read_known_issues(file), std::back_inserter(issues));
  return issues;
}

Results describe_run(const Arguments& arguments, std::vector<BackendInfo> backends) {
  Results results{.backends = std::move(backends),
                  .selection = arguments.selection,
                  .options = arguments.run,
                  .strict = arguments.strict};
  results.machine.name = arguments.machine_name;
  return results;
}

void measure_machine(Results& results) {
  std::set<int> done = {0};  // The recorded back end has no threads.
  std::vector<Roofline>& rooflines = results.machine.rooflines;
  for (const BackendInfo& backend : results.backends) {
    if (!done.insert(backend.threads).second) continue;
    try {
      const Roofline now =
          Worker("openmp", {.threads = backend.threads, .for_timing = true}).measure_roofline();
      const auto earlier = std::ranges::find(rooflines, backend.threads, &Roofline::threads);
      earlier == rooflines.end() ? rooflines.push_back(now) : earlier->keep_best(now);
    } catch (const NoResult& failure) {
      print_error(fmt::format("the machine's roofline could not be measured: {}", failure.what()));
      return;
    }
  }
}

std::vector<std::filesystem::path> files_read(const Arguments& arguments, const std::vector<Case>& cases) {
  std::set<std::filesystem::path> inputs(arguments.known_issues.begin(), arguments.known_issues.end());
  inputs.insert(arguments.output_files.begin(), arguments.output_files.end());
  const auto add_data_files = [&](const Case& test) {
    for (const auto& [tensor, source] : test.sources) {
      if (const auto* file = std::get_if<std::filesystem::path>(&source)) inputs.insert(*file);
    }
  };
  for (const Case& test : cases) {
    inputs.insert(test.file);
    add_data_files(test);
    if (test.graph) std::ranges::for_each(test.graph->nodes, add_data_files, &GraphNode::test);
    if (test.origin) inputs.insert(test.file.parent_path() / kBundleFailure);
  }
  return {inputs.begin(), inputs.end()};
}

void require_outputs(const std::vector<std::filesystem::path>& outputs,
                     const std::vector<std::filesystem::path>& inputs) {
  const auto resolved = [](const std::filesystem::path& file) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
  };
  std::set<std::filesystem::path> taken;
  std::ranges::transform(inputs, std::inserter(taken, taken.end()), resolved);
  for (const std::filesystem::path& file : outputs) {
    if (file.empty()) continue;
    require_writable(file);
    require(std::filesystem::is_other(file) || taken.insert(resolved(file)).second,
            "cannot write {}: this command already reads or writes that file", shown_path(file));
  }
}

Runner single_runner(const Arguments& arguments) {
  require(arguments.run.backends.size() == 1, "this command takes one back end, from --backend or --plugin");
  require(arguments.run.backends[0] != kRecordedBackend,
          "--backend: recorded outputs cannot be computed for other cases");
  return {arguments.run, stated_known_issues(arguments)};
}

Reports::Reports(const Arguments& arguments, const std::vector<Case>& cases) {
  std::string json = arguments.json;
  if (json.empty() && arguments.command == Command::run && !arguments.no_save) {
    json = fmt::format("results/run-{}-{}.json", time_now("%Y%m%d-%H%M%S"), getpid());
    within("pass --json or --no-save", [&] { require_writable(json); });
  }
  reports_ = {{json, results_json}, {arguments.junit, junit_xml}, {arguments.benchmark_json, benchmark_json}};
  std::erase_if(reports_, [](const Report& report) { return report.file.empty(); });
  require_outputs({json, arguments.junit, arguments.benchmark_json}, files_read(arguments, cases));
  // Without --resume, an earlier file stays whole until there is a run to put in its place.
  const bool saves_early = !json.empty() && (arguments.resume || !std::filesystem::exists(json));
  next_checkpoint_ = saves_early ? kSecondsBetweenCheckpoints : naive::kInfinity;
}

void Reports::checkpoint(Results& results) {
  const double began = seconds_since_start();
  if (began < next_checkpoint_) return;
  results.seconds = earlier_seconds_ + began;
  write_atomically(reports_.front().file, results_json(results));
  // Saving takes no more than a twentieth of the time.
  next_checkpoint_ = began + std::max(kSecondsBetweenCheckpoints, 20 * (seconds_since_start() - began));
}

int Reports::fill(Results& results, const std::function<void()>& work,
                  const std::function<void()>& summarize) {
  earlier_seconds_ = results.seconds;
  // Whatever stops the work, or one of the reports, the rest is still saved.
  std::exception_ptr trouble;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!trouble) trouble = std::current_exception();
    }
  };
  attempt(work);
  results.complete = !trouble;
  results.seconds = earlier_seconds_ + seconds_since_start();
  summarize();
  for (const Report& report : reports_) {
    attempt([&] {
      write_atomically(report.file, report.render(results));
      print_line("wrote " + printable(shown_path(report.file)));
    });
  }
  if (trouble) std::rethrow_exception(trouble);
  if (results.verified() == 0 && results.failures() == 0) print_error("no case was verified");
  return results.failures() > 0 || results.verified() == 0 ? kFailed : kAllWell;
}

}  // namespace ulpbench::cli

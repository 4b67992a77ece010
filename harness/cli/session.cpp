#include "harness/cli/session.h"
#include <algorithm>

#include <unistd.h>

#include <exception>
#include <set>

#include "harness/cli/terminal.h"
#include "harness/suite/files.h"
#include "reference/support/error.h"

namespace ulpbench::cli {

KnownIssues stated_known_issues(const Arguments& arguments) {
  KnownIssues issues;
  for (const std::string& file : arguments.known_issues)
    std::ranges::move(read_known_issues(file), std::back_inserter(issues));
  return issues;
}

Results describe_run(const Arguments& arguments, std::vector<BackendInfo> backends) {
  return {.backends = std::move(backends),
          .selection = arguments.selection,
          .options = arguments.run,
          .strict = arguments.strict};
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

  std::set<std::filesystem::path> inputs(arguments.known_issues.begin(), arguments.known_issues.end());
  inputs.insert(arguments.output_files.begin(), arguments.output_files.end());
  for (const Case& test : cases) {
    inputs.insert(test.file);
    if (test.origin) inputs.insert(test.file.parent_path() / kBundleFailure);
  }
  std::set<std::filesystem::path> taken;
  std::error_code ignored;
  for (const auto& input : inputs)
    taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(input), ignored));
  for (const Report& report : reports_) {
    require_writable(report.file);
    require(
        std::filesystem::is_other(report.file) ||
            taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(report.file))).second,
        "cannot write {}: this command already reads or writes that file", shown_path(report.file));
  }
}

int Reports::fill(Results& results, const std::function<void()>& work,
                  const std::function<void()>& summarize) const {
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
  results.seconds = seconds_since_start();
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

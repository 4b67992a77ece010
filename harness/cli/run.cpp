// The commands that give verdicts: run, and check, which is a run of recorded outputs.
#include <unistd.h>

#include <exception>
#include <set>

#include "harness/cli/commands.h"
#include "harness/cli/table.h"
#include "harness/cli/terminal.h"
#include "harness/suite/files.h"
#include "harness/suite/npy.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench::cli {
namespace {

struct Report {
  std::filesystem::path file;
  std::string (*render)(const Results&);
};

/// The files to write at the end, each of which is known to be writable and to be no input.
std::vector<Report> plan_reports(const Arguments& arguments, const std::vector<Case>& cases) {
  std::string json = arguments.json;
  if (json.empty() && arguments.command == Command::run && !arguments.no_save) {
    json = fmt::format("results/run-{}-{}.json", time_now("%Y%m%d-%H%M%S"), getpid());
    within("pass --json or --no-save", [&] { require_writable(json); });
  }
  std::vector<Report> reports = {
      {json, results_json}, {arguments.junit, junit_xml}, {arguments.benchmark_json, benchmark_json}};
  std::erase_if(reports, [](const Report& report) { return report.file.empty(); });

  std::set<std::filesystem::path> inputs(arguments.known_issues.begin(), arguments.known_issues.end());
  inputs.insert(arguments.output_files.begin(), arguments.output_files.end());
  for (const Case& test : cases) inputs.insert(test.file);
  std::set<std::filesystem::path> taken;
  std::error_code ignored;
  for (const auto& input : inputs)
    taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(input), ignored));
  for (const Report& report : reports) {
    require_writable(report.file);
    require(
        std::filesystem::is_other(report.file) ||
            taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(report.file))).second,
        "cannot write {}: this command already reads or writes that file", shown_path(report.file));
  }
  return reports;
}

/// A glob that matches only this name. A control character, which could not be pasted, becomes a wildcard.
std::string glob_for(std::string_view name) {
  std::string glob;
  for (const char c : name) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) glob += '\\';
    glob += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? '?' : c;
  }
  return glob;
}

std::string repeat_command(const Arguments& arguments, const Case& test, const Row& row,
                           const BackendInfo& backend) {
  const auto path = [](const std::filesystem::path& file) {
    const std::string shown = shown_path(file);
    return shell_word(shown.starts_with('-') ? "./" + shown : shown, true);
  };
  const bool is_check = arguments.command == Command::check;
  // A name that was made up for an unnamed case may depend on the suites that were read with it.
  std::string command = fmt::format("{} {}", path(arguments.program), is_check ? "check" : "run");
  for (const std::string& suite : arguments.selection.suites) command += " " + path(suite);
  for (const std::string& file : arguments.output_files) command += " " + path(file);
  command += fmt::format(" --filter{}{} --seed {}", test.name.starts_with('-') ? '=' : ' ',
                         shell_word(glob_for(test.name)), row.seed);
  if (is_check) return command;

  const RunOptions& options = arguments.run;
  command += " --backend " + backend.name;
  if (backend.threads > 0) command += fmt::format(" --threads {}", backend.threads);
  if (options.worker.isa) command += fmt::format(" --isa {}", name_of(*options.worker.isa));
  if (row.verdict.fault == Fault::timeout)
    command += fmt::format(" --timeout {}", options.worker.timeout_seconds);
  return options.timing ? command : command + " --no-timing";
}

void run_cases(const Arguments& arguments, const std::vector<Case>& cases, Runner& runner, Results& results) {
  std::optional<Table> table;
  if (!arguments.quiet) table.emplace(results, cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    throw_if_stopped();
    show_progress(fmt::format("[{}/{}] {}", i + 1, cases.size(), cases[i].name));
    std::vector<Row> rows = within(cases[i].place(), [&] { return runner.run(cases[i]); });
    if (table) table->print_case(rows);
    for (size_t backend = 0; backend < rows.size(); ++backend) {
      Row& row = rows[backend];
      if (row.verdict.status != Status::pass && row.verdict.status != Status::unsupported) {
        row.command = repeat_command(arguments, cases[i], row, results.backends[backend]);
      }
      results.rows.push_back(std::move(row));
    }
  }
}

int run_and_report(const Arguments& arguments, const std::vector<Case>& cases) {
  const Stopwatch stopwatch;
  for (const Case& test : cases) require_runnable(test, arguments.run.seed, arguments.run.backends.size());
  KnownIssues known_issues;
  for (const std::string& file : arguments.known_issues) {
    std::ranges::move(read_known_issues(file), std::back_inserter(known_issues));
  }
  const std::vector<Report> reports = plan_reports(arguments, cases);

  Runner runner(arguments.run, std::move(known_issues));
  Results results{.backends = runner.backends(),
                  .selection = arguments.selection,
                  .options = arguments.run,
                  .strict = arguments.strict,
                  .cases_selected = cases.size()};
  // Whatever stops the run, or one of the reports, the rest is still saved.
  std::exception_ptr trouble;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!trouble) trouble = std::current_exception();
    }
  };
  attempt([&] { run_cases(arguments, cases, runner, results); });
  results.complete = !trouble;
  results.seconds = stopwatch.seconds();
  print_summary(results);
  for (const Report& report : reports) {
    attempt([&] {
      write_atomically(report.file, report.render(results));
      print_line("wrote " + printable(shown_path(report.file)));
    });
  }
  if (trouble) std::rethrow_exception(trouble);
  if (results.verified() == 0 && results.failures() == 0) print_error("no case was verified");
  return results.failures() > 0 || results.verified() == 0 ? kFailed : kAllWell;
}

}  // namespace

int run(const Arguments& arguments) { return run_and_report(arguments, load_cases(arguments.selection)); }

int check(const Arguments& arguments) {
  Case test = load_one_case(arguments.selection);
  const std::vector<Operand>& outputs = test.problem.outputs;
  require(arguments.output_files.size() == outputs.size(), "{}: has {} output(s), but {} file(s) are given",
          test.place(), outputs.size(), arguments.output_files.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    test.sources[outputs[i].name] = std::filesystem::path(arguments.output_files[i]);
  }
  Arguments replay = arguments;
  replay.run.backends = {std::string(kRecordedBackend)};
  replay.run.timing = false;
  return run_and_report(replay, {std::move(test)});
}

}  // namespace ulpbench::cli

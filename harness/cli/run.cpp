// The commands that give verdicts: run, and check, which is a run of recorded outputs.
#include <algorithm>
#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/cli/table.h"
#include "harness/cli/terminal.h"
#include "harness/repro/bundle.h"
#include "harness/repro/replay.h"
#include "harness/repro/reruns.h"
#include "harness/suite/files.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench::cli {
namespace {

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
  if (options.worker.plugins.contains(backend.name))
    command += " --plugin " + path(options.worker.plugins.at(backend.name));
  if (backend.threads > 0) command += fmt::format(" --threads {}", backend.threads);
  if (options.worker.isa) command += fmt::format(" --isa {}", name_of(*options.worker.isa));
  if (!options.worker.onednn_library.empty())
    command += " --onednn-library " + path(options.worker.onednn_library);
  if (row.verdict.fault == Fault::timeout)
    command += fmt::format(" --timeout {}", options.worker.timeout_seconds);
  return options.timing ? command : command + " --no-timing";
}

std::vector<Row> run_case(const Arguments& arguments, const Case& test, Runner& runner, Rerunner& rerunner,
                          const Results& results) {
  Trial trial(test, arguments.run.seed);
  std::vector<Outcome> outcomes = runner.run(trial, arguments.run.timing);
  if (test.origin) note_replay(*test.origin, results, outcomes);
  const auto failures =
      std::ranges::count_if(outcomes, [](const Outcome& outcome) { return outcome.row.failed(); });
  std::vector<Row> rows;
  for (Outcome& outcome : outcomes) {
    Row& row = outcome.row;
    const BackendInfo& backend = results.backends[rows.size()];
    if (row.verdict.status != Status::pass && row.verdict.status != Status::unsupported) {
      row.command = repeat_command(arguments, test, row, backend);
    }
    if (row.failed() && arguments.diagnose) rerunner.rerun(trial, backend, row);
    if (row.failed() && !arguments.save_failures.empty()) {
      const std::string name = failures > 1 ? test.name + "-" + backend.name : test.name;
      row.bundle = shown_path(add_bundle(arguments.save_failures, name, trial, outcome, runner, results));
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

int run_and_report(const Arguments& arguments, const std::vector<Case>& cases) {
  for (const Case& test : cases) require_runnable(test, arguments.run.seed, arguments.run.backends.size());
  KnownIssues known_issues = stated_known_issues(arguments);
  const Reports reports(arguments, cases);
  if (!arguments.save_failures.empty())
    require_writable(std::filesystem::path(arguments.save_failures) / kBundleCase);

  Runner runner(arguments.run, std::move(known_issues));
  Rerunner rerunner(arguments.run);
  Results results = describe_run(arguments, runner.backends());
  results.cases_selected = cases.size();
  const auto run_cases = [&] {
    std::optional<Table> table;
    if (!arguments.quiet) table.emplace(results, cases);
    for (size_t i = 0; i < cases.size(); ++i) {
      throw_if_stopped();
      show_progress(fmt::format("[{}/{}] {}", i + 1, cases.size(), cases[i].name));
      std::vector<Row> rows =
          within(cases[i].place(), [&] { return run_case(arguments, cases[i], runner, rerunner, results); });
      if (table) table->print_case(rows);
      std::ranges::move(rows, std::back_inserter(results.rows));
    }
  };
  return reports.fill(results, run_cases, [&] { print_summary(results); });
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
  test.origin.reset();  // These outputs are not the bundle's.
  Arguments replay = arguments;
  replay.run.backends = {std::string(kRecordedBackend)};
  replay.run.timing = false;
  return run_and_report(replay, {std::move(test)});
}

}  // namespace ulpbench::cli

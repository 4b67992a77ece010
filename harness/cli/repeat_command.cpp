#include "harness/cli/repeat_command.h"

#include <fmt/format.h>

#include "harness/results/text.h"
#include "harness/suite/arithmetic_json.h"
#include "harness/support/files.h"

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

}  // namespace

std::string repeat_command(const Arguments& arguments, const Case& test, const Row& row) {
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
  for (const std::string& file : arguments.known_issues) command += " --known-issues " + path(file);
  // Only a row that the baseline has can depend on it.
  if (!arguments.baseline.empty() && (!row.regression.empty() || row.verdict.status == Status::xfail))
    command += " --baseline " + path(arguments.baseline);
  if (const Arithmetic& arithmetic = arguments.selection.arithmetic; arithmetic.is_stated())
    command += " --arithmetic " + shell_word(arithmetic_text(arithmetic));
  if (arguments.strict) command += " --strict";
  if (is_check) return command;

  const RunOptions& options = arguments.run;
  command += " --backend " + row.backend;
  if (options.worker.plugins.contains(row.backend))
    command += " --plugin " + path(options.worker.plugins.at(row.backend));
  if (const std::string& fallback = options.worker.fallback; test.is_graph() && !fallback.empty()) {
    command += " --fallback " + fallback;
    if (fallback != row.backend && options.worker.plugins.contains(fallback))
      command += " --plugin " + path(options.worker.plugins.at(fallback));
  }
  if (row.threads > 0) command += fmt::format(" --threads {}", row.threads);
  if (options.worker.isa) command += fmt::format(" --isa {}", name_of(*options.worker.isa));
  if (!options.worker.onednn_library.empty() &&
      (row.backend == "onednn" || (test.is_graph() && options.worker.fallback == "onednn")))
    command += " --onednn-library " + path(options.worker.onednn_library);
  if (row.verdict.fault == Fault::timeout)
    command += fmt::format(" --timeout {}", options.worker.timeout_seconds);
  return options.timing ? command : command + " --no-timing";
}

}  // namespace ulpbench::cli

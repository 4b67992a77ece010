#include "harness/cli/manual.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "harness/results/environment.h"

namespace ulpbench::cli {
namespace {

constexpr std::string_view kManualEnding = R"code(.SH ENVIRONMENT
.TP
.B ULPBENCH_LAUNCHER
A program, such as an emulator, that starts each worker. It gets the worker's command line.
.TP
.B OMP_NUM_THREADS
The default of \-\-threads.
.TP
.BR NO_COLOR ", " CI
The first turns off colour, and the second the progress line too.
.SH FILES
These lie under the prefix that holds bin/ulpbench.
.TP
.I share/ulpbench/suites
The shipped suites, such as smoke, regression and headline.
.TP
.I share/doc/ulpbench
The manual: the formats of suites and results, how a tolerance is derived, and plugins.
)code";

/// So that roff takes none of it for a request, and a pasted option has real hyphens.
std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string roff_for_command(const CLI::App& command) {
  std::string usage = "ulpbench " + command.get_name();
  std::string entries;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    std::string term = option->get_name();
    if (option->get_positional()) {
      if (option->get_expected_max() > 1) term += "...";
    } else if (option->get_expected_max() > 0) {
      term += " " + option->get_type_name();
    }
    if (option->get_required()) {
      usage += " " + term;
    } else if (option->get_positional()) {
      usage += " [" + term + "]";
    }
    entries += fmt::format(".TP\n.B {}\n{}\n", roff_text(term), roff_text(option->get_description()));
  }
  return fmt::format(".SS {} [OPTIONS]\n{}.\n{}", roff_text(usage), roff_text(command.get_description()),
                     entries);
}

}  // namespace

std::string manual_page(const CLI::App& app) {
  std::string page = fmt::format(R"code(.TH ULPBENCH 1 "" "ulpbench {}" "User Commands"
.SH NAME
ulpbench \- check and time neural-network kernels
.SH SYNOPSIS
.B ulpbench
COMMAND [ARGUMENTS]
.SH DESCRIPTION
{}
.SH COMMANDS
)code",
                                 program_version(), roff_text(app.get_description()));
  for (const CLI::App* command : app.get_subcommands({})) page += roff_for_command(*command);
  page += fmt::format(".SH EXIT STATUS\n{}\n.SH EXAMPLES\n.nf\n", roff_text(kExitStatuses));
  for (const std::string_view example : kExamples) page += roff_text(example) + "\n";
  return page.append(".fi\n").append(kManualEnding);
}

}  // namespace ulpbench::cli

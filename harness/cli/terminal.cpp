#include "harness/cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <system_error>
#include <utility>

#include "harness/results/text.h"
#include "harness/support/clock.h"

namespace ulpbench::cli {
namespace {

bool progress_is_showing = false;
int output_error = 0;
const Stopwatch since_start;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_interactive(int descriptor) {
  return isatty(descriptor) != 0 && variable("TERM") != "dumb" && variable("CI").empty();
}

bool write_text(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

size_t terminal_width() {
  constexpr size_t kUsualWidth = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

/// With spaces rather than an escape sequence, so that NO_COLOR output holds none at all.
void clear_progress() {
  if (std::exchange(progress_is_showing, false))
    write_text(stderr, fmt::format("\r{:{}}\r", "", terminal_width() - 1));
}

}  // namespace

std::string coloured(Colour colour, std::string_view text) {
  static const bool use_colour = is_interactive(STDOUT_FILENO) && variable("NO_COLOR").empty();
  return use_colour ? fmt::format("\033[{}m{}\033[0m", static_cast<int>(colour), text) : std::string(text);
}

void print_line(std::string_view line) {
  clear_progress();
  if (!write_text(stdout, fmt::format("{}\n", line.substr(0, line.find_last_not_of(' ') + 1))))
    output_error = errno;
}

void print_lines(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) print_line(line);
}

void print_error(std::string_view message) {
  clear_progress();
  write_text(stderr, fmt::format("ulpbench: {}\n", printable(message)));
}

void show_progress(std::string_view text) {
  static const bool wanted = is_interactive(STDERR_FILENO);
  if (!wanted) return;
  write_text(stderr, fmt::format("\r{0:{1}.{1}}", printable(text), terminal_width() - 1));
  progress_is_showing = true;
}

void report_progress(std::string_view text) {
  static const bool interactive = is_interactive(STDERR_FILENO);
  static double last = 0;
  if (seconds_since_start() - last < (interactive ? 0.1 : 10)) return;
  last = seconds_since_start();
  interactive ? show_progress(text) : print_error(text);
}

double seconds_since_start() { return since_start.seconds(); }

void require_output_delivered() {
  if (output_error != 0 && output_error != EPIPE) {
    throw std::system_error(output_error, std::generic_category(), "cannot write to standard output");
  }
}

}  // namespace ulpbench::cli

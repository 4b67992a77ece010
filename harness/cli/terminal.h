#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ulpbench::cli {

enum class Colour : uint8_t { red = 31, green = 32, yellow = 33, dim = 2 };

/// Plain unless standard output is a terminal and NO_COLOR is unset.
std::string coloured(Colour colour, std::string_view text);

/// To standard output. A failure to write is remembered, not thrown, so that a run still saves its results.
void print_line(std::string_view line);
void print_lines(const std::string& text);
void print_error(std::string_view message);

/// Shows a line that the next output replaces, and only on a terminal outside CI.
void show_progress(std::string_view text);

/// For long work: like show_progress, but anywhere else it prints a line to standard error every ten seconds.
void report_progress(std::string_view text);

double seconds_since_start();

/// Throws std::system_error if output was lost for any reason but a reader that had seen enough.
void require_output_delivered();

}  // namespace ulpbench::cli

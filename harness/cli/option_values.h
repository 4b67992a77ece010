// The text of options that are more than a word. Each throws InvalidInput.
#pragma once

#include <charconv>

#include "harness/cli/arguments.h"
#include "reference/support/error.h"

namespace ulpbench::cli {

/// In decimal. CLI11 alone would read 010 as 8, and -1 as the largest unsigned number.
template <class Number>
Number parse_number(std::string_view text, Number least, Number most) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= least && value <= most,
          "expected a {}number from {} to {}, not \"{}\"", std::is_integral_v<Number> ? "whole " : "", least,
          most, text);
  return value;
}

/// In ascending order.
std::vector<int> parse_thread_counts(std::string_view text);
Shard parse_shard(std::string_view text);
/// 10%, 10 and 0.1 all give 0.1.
double parse_threshold(std::string_view text);
Format parse_format(std::string_view text);
std::map<std::string, Dim> parse_dims(const std::vector<std::string>& settings);

}  // namespace ulpbench::cli

#include "harness/cli/option_values.h"

#include <algorithm>
#include <set>

#include "harness/suite/matrix.h"

namespace ulpbench::cli {

std::vector<int> parse_thread_counts(std::string_view text) {
  constexpr int kMostThreads = 1024;
  constexpr size_t kMostCounts = 32;
  std::set<int> counts;
  for (size_t first = 0, comma = 0; comma != std::string_view::npos; first = comma + 1) {
    comma = text.find(',', first);
    counts.insert(parse_number(text.substr(first, comma - first), 1, kMostThreads));
  }
  require(counts.size() <= kMostCounts, "past the limit of {} counts", kMostCounts);
  return {counts.begin(), counts.end()};
}

Shard parse_shard(std::string_view text) {
  const size_t slash = text.find('/');
  require(slash != std::string_view::npos, "expected I/N, such as 1/4, not \"{}\"", text);
  const int count = parse_number<int>(text.substr(slash + 1), 1, kMaxCases);
  return {parse_number(text.substr(0, slash), 1, count), count};
}

double parse_threshold(std::string_view text) {
  constexpr double kMostPercent = 1e6;
  if (text.ends_with('%')) return parse_number(text.substr(0, text.size() - 1), 0.0, kMostPercent) / 100;
  const double number = parse_number(text, 0.0, kMostPercent);
  require(number < 1 || number >= 2, "{} could be a ratio or a percentage; write a percentage, such as 10%",
          text);
  return number < 1 ? number : number / 100;
}

Format parse_format(std::string_view text) {
  const std::vector<std::string_view> names = {"table", "markdown", "json"};
  const auto found = std::ranges::find(names, folded(text));
  if (found == names.end()) reject_unknown("format", text, names);
  return static_cast<Format>(found - names.begin());
}

std::map<std::string, Dim> parse_dims(const std::vector<std::string>& settings) {
  std::map<std::string, Dim> dims;
  for (const std::string& setting : settings) {
    const size_t equals = setting.rfind('=');
    require(equals != std::string::npos, "expected NAME=N, not \"{}\"", setting);
    const std::string name = setting.substr(0, equals);
    require(dims.emplace(name, parse_number<Dim>(setting.substr(equals + 1), 0, INT32_MAX)).second,
            "{} stands twice", name);
  }
  return dims;
}

}  // namespace ulpbench::cli

#include "harness/repro/recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

const std::vector<Code>& numbers_in(const Case& numbered, const Operand& output) {
  return std::get<Values>(numbered.sources.at(output.name)).codes;
}

Dim output_elements(const Case& test) {
  Dim count = 0;
  for (const Operand& output : test.outputs()) count += element_count(output.shape);
  return count;
}

/// Other shapes may sum in another order, which in f64 moves a value by far less than this share of its
/// error.
bool stands_for(naive::Real cropped, naive::Real whole) {
  constexpr double kSlack = 1e-4;
  if (!whole.bounded()) return !cropped.bounded();
  const bool is_same = cropped.value == whole.value ||
                       (std::isnan(cropped.value) && std::isnan(whole.value)) ||
                       std::abs(cropped.value - whole.value) <= kSlack * whole.error;
  return is_same && cropped.error >= (1 - kSlack) * whole.error;
}

}  // namespace

Recording::Recording(Trial& trial, const Outcome& failure)
    : failure_(failure), expected_(trial.judge.expected()) {
  for (const naive::Array& output : expected_) firsts_.push_back(firsts_.back() + output.size());
  require(firsts_.back() <= std::numeric_limits<Code>::max(), "too many outputs are recorded to shrink them");
}

std::pair<size_t, Dim> Recording::locate(Code element) const {
  const size_t output = std::ranges::upper_bound(firsts_, Dim{element}) - firsts_.begin() - 1;
  return {output, element - firsts_[output]};
}

void Recording::number(Case& whole) const {
  for (size_t i = 0; i < expected_.size(); ++i) {
    std::vector<Code> numbers(expected_[i].size());
    std::iota(numbers.begin(), numbers.end(), static_cast<Code>(firsts_[i]));
    whole.sources[whole.outputs()[i].name] = Values{DType::s32, std::move(numbers)};
  }
}

bool Recording::narrows(const Case& before, const Case& after) const {
  const WorstElement& worst = failure_.row.verdict.accuracy.value().worst.value();
  bool has_worst = false;
  for (const Operand& output : after.outputs()) {
    const std::vector<Code>& numbers = numbers_in(after, output);
    // An axis that has grown repeats its elements.
    if (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) return false;
    has_worst = has_worst || std::ranges::binary_search(
                                 numbers, static_cast<Code>(firsts_[worst.output] + worst.position));
  }
  return has_worst && output_elements(after) < output_elements(before);
}

Case Recording::filled(Case numbered) const {
  for (const Operand& output : numbered.outputs()) {
    Values& values = std::get<Values>(numbered.sources.at(output.name));
    values.dtype = output.dtype;
    for (Code& code : values.codes) {
      const auto [index, position] = locate(code);
      code = failure_.outputs[index].codes[position];
    }
  }
  return numbered;
}

bool Recording::applies_to(const Case& numbered, const naive::Arrays& expected) const {
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::vector<Code>& numbers = numbers_in(numbered, numbered.outputs()[i]);
    for (Dim own = 0; own < expected[i].size(); ++own) {
      const auto [index, position] = locate(numbers[own]);
      if (!stands_for(expected[i][own], expected_[index][position])) return false;
    }
  }
  return true;
}

std::string Recording::place_of(const Case& numbered) const {
  std::vector<std::string> parts;
  for (const Operand& output : numbered.outputs()) {
    const std::vector<Code>& numbers = numbers_in(numbered, output);
    if (numbers.empty()) continue;
    const auto [index, position] = locate(numbers.front());
    const Shape& shape = expected_[index].shape;
    const naive::Index first = naive::index_of(position, shape);
    const naive::Index last = naive::index_of(locate(numbers.back()).second, shape);
    std::vector<std::string> ranges(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      ranges[axis] = fmt::format("{}:{}", first[axis], last[axis] + 1);
    parts.push_back(
        fmt::format("[{}] of the recorded output {} of shape {}", fmt::join(ranges, ", "), index, shape));
  }
  const std::string& diagnosis = failure_.row.diagnosis;
  return fmt::format("this is {}{}", fmt::join(parts, " and "),
                     diagnosis.empty() ? "" : ", which was diagnosed as: " + diagnosis);
}

}  // namespace ulpbench

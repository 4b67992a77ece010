#include "harness/run/other_data.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// A move alone would not change a sum or a maximum, and a power of two would hardly change the digits.
constexpr double kShrinkage = 0.75;

/// Each finite value goes to the place of the next, and the last to that of the first.
template <class Change>
void rotate_and_change(const Values& values, const Change& change, std::span<Code> other) {
  constexpr Dim kNanosecondsPerElement = 1;
  const Dim count = values.size();
  parallel_pass(count, kNanosecondsPerElement, [&](Dim begin, Dim end) __attribute__((flatten)) {
    const DType dtype = values.dtype;
    const Code* const codes = values.codes.data();
    const auto is_finite = [&](Dim i) { return std::isfinite(decode(dtype, codes[i])); };
    for (; begin < end && !is_finite(begin); ++begin) other[begin] = codes[begin];
    if (begin == end) return;
    Dim previous = begin;
    do {
      previous = (previous == 0 ? count : previous) - 1;
    } while (!is_finite(previous));
    for (Dim i = begin; i < end; ++i)
      other[i] =
          is_finite(i) ? encode(dtype, change(decode(dtype, codes[std::exchange(previous, i)]))) : codes[i];
  });
}

/// Some change too, since a kernel may count them in prepare.
Values other_indices(Values values, const WholeRange& range) {
  std::ranges::rotate(values.codes, values.codes.begin() + std::max<Dim>(rank(range.sizes), 1));
  for (Dim i = 0; i < values.size(); ++i) {
    const double index = values[i];
    const bool is_ignored = range.ignored && index == static_cast<double>(*range.ignored);
    const double other =
        index == 0 ? std::min(1.0, static_cast<double>(range.most)) : std::max(index - 1, 0.0);
    if (i % 3 == 0 || is_ignored)
      values.codes[i] = encode(values.dtype, is_ignored && index != 0 ? 0 : other);
  }
  return values;
}

}  // namespace

std::vector<const Operand*> alterable_inputs(const Problem& problem) {
  std::vector<const Operand*> inputs = problem.input_operands();
  std::erase_if(inputs, [&](const Operand* input) {
    const Port port = problem.port_of(*input);
    const Dim fewest = input == &problem.input(0) || port.role == Port::Role::indices ? 1 : 2;
    return input->layout.any || port.role == Port::Role::lengths || port.is_parameter ||
           element_count(input->shape) < fewest;
  });
  return inputs;
}

void write_other_data(const Problem& problem, const Operand& input, const Values& values,
                      std::span<Code> other) {
  if (const std::optional<WholeRange> range = problem.range_of(input))
    return void(std::ranges::copy(other_indices(values, *range).codes, other.begin()));
  rotate_and_change(values, [](double value) { return value * kShrinkage; }, other);
  if (std::ranges::equal(other, values.codes))
    rotate_and_change(values, [](double value) { return value + std::copysign(1.0, value); }, other);
}

Values other_data(const Problem& problem, const Operand& input, const Values& values) {
  Values other{values.dtype, std::vector<Code>(values.size())};
  write_other_data(problem, input, values, other.codes);
  return other;
}

}  // namespace ulpbench

#include "harness/suite/default_fills.h"

#include <cmath>

namespace ulpbench {

Fill default_fill(const Tensor& tensor, Domain domain) {
  const bool integers = is_integer(tensor.dtype);
  Fill fill = Fill::of(integers ? Fill::Kind::integers : Fill::Kind::normal, tensor.dtype);
  switch (domain) {
    case Domain::all: break;
    case Domain::positive:
      fill.min = integers ? 1 : 0;
      fill.sign = Fill::Sign::positive;
      break;
    case Domain::nonzero: fill.sign = Fill::Sign::nonzero; break;
    case Domain::recurrent_weights:
      if (!tensor.shape.empty()) fill.deviation = 1 / std::sqrt(std::max<Dim>(1, tensor.shape.back()));
  }
  return fill;
}

void add_default_fills(const Problem& problem, Sources& sources) {
  for (const Operand* input : problem.input_operands()) {
    const std::optional<WholeRange> range = problem.range_of(*input);
    sources.try_emplace(input->name, range ? Fill{.kind = Fill::Kind::integers,
                                                  .min = static_cast<double>(range->least),
                                                  .max = static_cast<double>(range->most)}
                                           : default_fill(*input, problem.port_of(*input).domain));
  }
  for (const Operand* operand : problem.operands()) {
    if (operand->scale)
      sources.try_emplace(operand->scale->name, Fill{.kind = Fill::Kind::uniform, .min = 0.5, .max = 1.5});
    if (operand->zero_point)
      sources.try_emplace(operand->zero_point->name, Fill::of(Fill::Kind::integers, operand->dtype));
  }
}

}  // namespace ulpbench

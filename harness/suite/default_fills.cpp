#include "harness/suite/default_fills.h"

#include <cmath>
#include <ranges>

namespace ulpbench {
namespace {

/// For an input of a node whose output is used as indices.
std::optional<WholeRange> range_before(const Problem& problem, const Operand& input,
                                       const WholeRange& of_output) {
  if (problem.operations() == 0)
    return problem.port_of(input).is_main() ? std::optional(of_output) : std::nullopt;
  // As a mask is, from which models count positions.
  if (is_wide_integer(input.dtype) && is_wide_integer(problem.output().dtype))
    return WholeRange{of_output.noun, 0, 1};
  return std::nullopt;
}

Domain domain_of(const Problem& problem, const Operand& input) {
  const Port port = problem.port_of(input);
  const bool tests_for_zero =
      problem.output().dtype == DType::boolean && problem.operations() == 0 && input.dtype != DType::boolean;
  return tests_for_zero ? Domain::few_values : port.domain;
}

}  // namespace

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
    case Domain::few_values:
      return {.kind = Fill::Kind::integers,
              .min = std::max(-2.0, traits(tensor.dtype).lowest),
              .max = std::min(2.0, traits(tensor.dtype).highest)};
    case Domain::special: return Fill::of(Fill::Kind::special, tensor.dtype);
    case Domain::near_one:
      return {.kind = Fill::Kind::log_uniform,
              .min = 0.6,
              .max = 1 / 0.6,
              .sign = traits(tensor.dtype).lowest < 0 ? Fill::Sign::random : Fill::Sign::as_drawn};
    case Domain::recurrent_weights:
      if (!tensor.shape.empty()) fill.deviation = 1 / std::sqrt(std::max<Dim>(1, tensor.shape.back()));
  }
  return fill;
}

Fill default_fill(const Tensor& tensor, const WholeRange& range) {
  // Many kernels take no negative index, and a narrow type holds only so many whole numbers.
  const DTypeTraits& type = traits(tensor.dtype);
  const double most = is_integer(type.dtype) ? type.highest : std::exp2(type.mantissa_bits + 1);
  const auto least = static_cast<double>(std::max<Dim>(range.least, 0));
  return {.kind = Fill::Kind::integers,
          .min = least,
          .max = std::max(least, std::min(most, static_cast<double>(range.most)))};
}

void add_default_fills(const Problem& problem, Sources& sources) {
  for (const Operand* input : problem.input_operands()) {
    const std::optional<WholeRange> range = problem.range_of(*input);
    sources.try_emplace(
        input->name, range ? default_fill(*input, *range) : default_fill(*input, domain_of(problem, *input)));
  }
  for (const Operand* operand : problem.operands()) {
    for (const std::optional<Tensor>* scale : {&operand->scale, &operand->tensor_scale}) {
      if (!*scale) continue;
      sources.try_emplace((*scale)->name, (*scale)->dtype == DType::e8m0
                                              ? Fill{.kind = Fill::Kind::log_uniform, .min = 0.2, .max = 5}
                                              : Fill{.kind = Fill::Kind::uniform, .min = 0.5, .max = 1.5});
    }
    if (operand->zero_point)
      sources.try_emplace(operand->zero_point->name, Fill::of(Fill::Kind::integers, operand->dtype));
  }
}

std::map<std::string, WholeRange> index_ranges(const Graph& graph) {
  std::map<std::string, WholeRange> ranges;
  for (const GraphNode& node : graph.nodes | std::views::reverse) {
    const Problem& problem = node.problem;
    const auto of_output = ranges.find(node.links.at(problem.output().name));
    for (const Operand* input : node.linked_inputs()) {
      std::optional<WholeRange> range = problem.range_of(*input);
      if (!range && of_output != ranges.end()) range = range_before(problem, *input, of_output->second);
      if (!range) continue;
      WholeRange& known = ranges.try_emplace(node.links.at(input->name), *range).first->second;
      known.least = std::max(known.least, range->least);
      known.most = std::min(known.most, range->most);
    }
  }
  return ranges;
}

}  // namespace ulpbench

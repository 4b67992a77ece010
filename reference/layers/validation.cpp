#include "reference/layers/validation.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

void settle(Operand& operand, const std::string& role, Dim groups = 0) {
  validate_shape(operand.shape);
  operand.name = role;
  const Layout& layout = operand.layout;
  if (layout.any || !layout.tag.empty()) {
    operand.layout = Layout::from_tag(layout.any ? "any" : layout.tag, operand.shape, groups);
  } else {
    operand.layout = layout.strides.empty() ? Layout::row_major(operand.shape)
                                            : Layout::from_strides(layout.strides, operand.shape);
  }
  for (const auto& [parameter, suffix] :
       {std::pair{&operand.scale, "_scale"}, {&operand.zero_point, "_zero_point"}}) {
    if (!*parameter) continue;
    Tensor& tensor = **parameter;
    require(is_integer(tensor.dtype) == (parameter == &operand.zero_point),
            "a scale's dtype is a float and a zero point's an integer");
    require_divides(tensor.shape, operand.shape);
    tensor = {role + suffix, tensor.shape, tensor.dtype, Layout::row_major(tensor.shape)};
  }
}

void require_in_place(const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  require(signature_of(problem.layer).runs_in_place, "{} does not run in place", name_of(problem.layer));
  require(x.shape == y.shape, "the output's shape {} is not the first input's", y.shape);
  require(y.dtype == x.dtype && y.layout.strides == x.layout.strides && y.layout.blocks == x.layout.blocks,
          "the output must have the first input's dtype and layout");
}

template <class Holds>
void require_each(const Tensor& tensor, const ValuesByName& values, std::string_view rule,
                  const Holds& holds) {
  const auto found = values.find(tensor.name);
  for (Dim i = 0; found != values.end() && i < found->second.size(); ++i)
    require(holds(found->second[i]), "{} holds {}, but {}", tensor.name, found->second[i], rule);
}

}  // namespace

void complete_inputs(Problem& problem) {
  const Signature signature = signature_of(problem.layer);
  const size_t most = signature.variadic ? kMaxInputs : signature.inputs.size();
  require(problem.inputs.size() <= most, "{} takes at most {} input(s), not {}", name_of(problem.layer), most,
          problem.inputs.size());
  problem.inputs.resize(std::max(problem.inputs.size(), signature.inputs.size()));
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const Port& port = signature.port(i);
    require(problem.inputs[i] || port.optional, "{} needs input {} ({})", name_of(problem.layer), i,
            port.name);
    if (problem.inputs[i]) settle(*problem.inputs[i], fmt::format("input_{}", i), port.groups);
  }
}

void require_divides(const Shape& parameter, const Shape& operand) {
  const auto divides = [](Dim count, Dim size) {
    return count == 1 || (count > 0 && size > 0 && size % count == 0);
  };
  require(std::ranges::equal(parameter, operand, divides),
          "shape {} must have the rank of the tensor's {}, and dimensions that divide its", parameter,
          operand);
}

void require_post_op_input(const Operand& input, const Problem& problem) {
  require(broadcasts_to(input.shape, problem.output().shape),
          "shape {} does not broadcast to the output's {}", input.shape, problem.output().shape);
}

Problem validated(Problem draft) {
  within("inputs", [&] { complete_inputs(draft); });
  const Shapes shapes = infer_shapes(draft.layer, draft.input_shapes());
  if (draft.outputs.empty()) draft.outputs = {{{.shape = shapes[0]}}};
  require(draft.outputs.size() <= shapes.size(), "outputs: {} has {} output(s), not {}", name_of(draft.layer),
          shapes.size(), draft.outputs.size());
  for (size_t i = 0; i < draft.outputs.size(); ++i) {
    require(draft.outputs[i].shape == shapes[i], "output {} has shape {}, but the layer gives {}", i,
            draft.outputs[i].shape, shapes[i]);
    settle(draft.outputs[i], fmt::format("output_{}", i));
  }
  if (draft.in_place) within("in_place", [&] { require_in_place(draft); });
  within("post_ops", [&] {
    require(draft.post_ops.empty() || signature_of(draft.layer).takes_post_ops, "{} takes none",
            name_of(draft.layer));
    require(draft.post_ops.size() <= kMaxPostOps, "past the limit of {}", kMaxPostOps);
    for (size_t i = 0; i < draft.post_ops.size(); ++i) {
      PostOp& post_op = draft.post_ops[i];
      require(post_op.input.has_value() == post_op.takes_input(), "{} takes {} input", post_op.name(),
              post_op.input ? "no" : "an");
      if (!post_op.input) continue;
      settle(*post_op.input, fmt::format("post_op_{}_input", i));
      require_post_op_input(*post_op.input, draft);
    }
  });
  return draft;
}

void require_valid_values(const Problem& problem, const ValuesByName& values) {
  for (const Operand* operand : problem.operands()) {
    if (operand->scale) {
      require_each(*operand->scale, values, "a scale must be finite and not 0",
                   [](double scale) { return std::isfinite(scale) && scale != 0; });
    }
    const std::optional<WholeRange> range = problem.range_of(*operand);
    if (!range) continue;
    require(!operand->quantized(), "{}: {} cannot be quantized", operand->name, range->noun);
    require_each(*operand, values,
                 fmt::format("{} is a whole number from {} to {}", range->noun, range->least, range->most),
                 [&](double value) {
                   return value == std::floor(value) && value >= static_cast<double>(range->least) &&
                          value <= static_cast<double>(range->most);
                 });
  }
}

}  // namespace ulpbench

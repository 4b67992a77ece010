#include "reference/layers/validation.h"

#include <utility>

#include "reference/layers/gradients.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

void settle(Operand& operand, const std::string& role, const Port& port = {}) {
  validate_shape(operand.shape);
  operand.name = role;
  const Layout& layout = operand.layout;
  if (layout.any || !layout.tag.empty()) {
    operand.layout = Layout::from_tag(layout.any ? "any" : layout.tag, operand.shape, port.groups);
  } else {
    operand.layout = layout.strides.empty() ? Layout::row_major(operand.shape)
                                            : Layout::from_strides(layout.strides, operand.shape);
  }
  require(operand.dtype != DType::e8m0 || port.role == Port::Role::scale, "{}: e8m0 is only for scales",
          role);
  require(!port.is_gradient || !is_integer(operand.dtype), "{}: a gradient has a float type, not {}", role,
          name_of(operand.dtype));
  if (!operand.quantized()) operand.block.clear();
  bool is_even = true;
  for (const auto& [parameter, suffix] :
       {std::pair{&operand.scale, "_scale"}, {&operand.zero_point, "_zero_point"}}) {
    if (!*parameter) continue;
    Tensor& tensor = **parameter;
    require(is_integer(tensor.dtype) == (parameter == &operand.zero_point),
            "a scale's dtype is a float and a zero point's an integer");
    require_blocks_fit(tensor.shape, operand);
    tensor = {role + suffix, tensor.shape, tensor.dtype, Layout::row_major(tensor.shape)};
    for (Dim axis = 0; axis < rank(tensor.shape); ++axis)
      is_even = is_even && operand.block_extent(tensor, axis) * tensor.shape[axis] == operand.shape[axis];
  }
  // One problem has one form, which is also the one that most libraries know.
  if (is_even) operand.block.clear();
  if (!operand.tensor_scale) return;
  const DType dtype = operand.tensor_scale->dtype;
  require(operand.scale && !is_integer(dtype), R"("tensor_scale" is a float, and goes with "scale")");
  operand.tensor_scale = {role + "_tensor_scale", {}, dtype, Layout::row_major({})};
}

void require_in_place(const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  require(signature_of(problem.layer).runs_in_place, "{} does not run in place", name_of(problem.layer));
  require(x.shape == y.shape, "the output's shape {} is not the first input's", y.shape);
  require(y.dtype == x.dtype && y.layout.strides == x.layout.strides && y.layout.blocks == x.layout.blocks,
          "the output must have the first input's dtype and layout");
}

void require_bindings_fit(const Problem& problem) {
  const std::string_view layer = name_of(forward_of(problem.layer));
  const auto adds = [](const PostOp& each) { return each.name() == "add" && each.binding == Binding::usual; };
  require(problem.binding != Binding::inner_product || layer == "gemm" || layer == "conv",
          "inner_product is for gemm and conv");
  require(problem.binding != Binding::sum ||
              (name_of(problem.layer) == "add" && std::ranges::all_of(problem.post_ops, adds)),
          "sum is for an add whose post-ops are plain adds");
  require(problem.binding != Binding::source_scale, "source_scale is for a post-op");
  for (const PostOp& post_op : problem.post_ops) {
    require(post_op.binding != Binding::inner_product, "inner_product is not for a post-op");
    require(post_op.binding != Binding::sum ||
                (post_op.name() == "add" && post_op.input.value().shape == problem.output().shape &&
                 !problem.in_place),
            "a post-op's sum is for an add of a tensor of the output's shape, and not in place");
    require(post_op.binding != Binding::source_scale ||
                (&post_op == problem.post_ops.data() && post_op.name() == "mul" &&
                 element_count(post_op.input.value().shape) == 1),
            "source_scale is for a first post-op that multiplies by one number");
  }
  require(std::ranges::count(problem.post_ops, Binding::sum, &PostOp::binding) <= 1,
          "only one post-op can be a sum");
}

template <class Holds>
void require_each(const Tensor& tensor, const ValuesByName& values, std::string_view rule,
                  const Holds& holds) {
  const auto found = values.find(tensor.name);
  for (Dim i = 0; found != values.end() && i < found->second.size(); ++i)
    require(holds(found->second[i]), "{} holds {}, but {}", tensor.name, found->second[i], rule);
}

void require_in_range(const std::string& name, const Values& values, const WholeRange& range) {
  for (Dim i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const Dim size = range.sizes.empty() ? 0 : range.sizes[i % rank(range.sizes)];
    const Dim least = range.sizes.empty() ? range.least : -size;
    const Dim most = range.sizes.empty() ? range.most : size - 1;
    const bool fits = value == std::floor(value) && value >= static_cast<double>(least) &&
                      value <= static_cast<double>(most);
    require(fits || (range.ignored && value == static_cast<double>(*range.ignored)),
            "{} holds {}, but {} is a whole number from {} to {}", name, value, range.noun, least, most);
  }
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
    if (problem.inputs[i]) settle(*problem.inputs[i], input_name(problem.layer, i), port);
  }
}

Shape block_counts(const Operand& operand) {
  require(
      operand.block.size() == operand.shape.size() &&
          std::ranges::all_of(operand.block, [](Dim extent) { return extent > 0 && extent <= kMaxElements; }),
      "block {} needs a positive extent for each axis of {}", operand.block, operand.shape);
  Shape counts;
  for (Dim axis = 0; axis < rank(operand.shape); ++axis)
    counts.push_back(std::max<Dim>(1, ceil_div(operand.shape[axis], operand.block[axis])));
  return counts;
}

void require_blocks_fit(const Shape& parameter, const Operand& operand) {
  if (!operand.block.empty() && parameter != Shape(operand.shape.size(), 1)) {
    const Shape counts = block_counts(operand);
    require(parameter == counts, "has shape {}, but blocks of {} in {} need {}", parameter, operand.block,
            operand.shape, counts);
    return;
  }
  const auto divides = [](Dim count, Dim size) {
    return count == 1 || (count > 0 && size > 0 && size % count == 0);
  };
  require(
      std::ranges::equal(parameter, operand.shape, divides),
      R"(shape {} must have the rank of the tensor's {}, and dimensions that divide its; for a short last block, state "block")",
      parameter, operand.shape);
}

void require_post_op_input(const Operand& input, const Problem& problem) {
  require(broadcasts_to(input.shape, problem.output().shape),
          "shape {} does not broadcast to the output's {}", input.shape, problem.output().shape);
}

Problem validated(Problem draft) {
  within("inputs", [&] { complete_inputs(draft); });
  const Shapes shapes = infer_shapes(draft.layer, draft.input_shapes());
  const Signature signature = signature_of(draft.layer);
  for (size_t i = draft.outputs.size(); i < signature.least_outputs; ++i)
    draft.outputs.push_back({{.shape = shapes[i], .dtype = signature.outputs[i].dtype}});
  require(draft.outputs.size() <= shapes.size(), "outputs: {} has {} output(s), not {}", name_of(draft.layer),
          shapes.size(), draft.outputs.size());
  for (size_t i = 0; i < draft.outputs.size(); ++i) {
    require(draft.outputs[i].shape == shapes[i], "output {} has shape {}, but the layer gives {}", i,
            draft.outputs[i].shape, shapes[i]);
    settle(draft.outputs[i], fmt::format("output_{}", i), signature.outputs[i]);
    require(signature.outputs[i].role != Port::Role::indices || is_wide_integer(draft.outputs[i].dtype),
            "output {} holds indices, so it is s64 or s32", i);
  }
  if (const Backward* backward = backward_in(draft)) {
    for (const size_t input : backward->wanted()) {
      require(!is_integer(draft.input(input).dtype), "input {} ({}) is {}, so it has no gradient", input,
              signature.port(input).name, name_of(draft.input(input).dtype));
    }
  }
  if (draft.in_place) within("in_place", [&] { require_in_place(draft); });
  within("post_ops", [&] {
    require(draft.post_ops.empty() || signature.post_ops != PostOps::none, "{} takes none",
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
  within("binding", [&] { require_bindings_fit(draft); });
  for (const Operand* operand : std::as_const(draft).operands()) {
    require(!operand->quantized() || (!draft.port_of(*operand).plain && operand->dtype != DType::boolean),
            "{} cannot be quantized", operand->name);
  }
  return draft;
}

void require_valid_values(const Problem& problem, const ValuesByName& values) {
  for (const Tensor* scale : problem.scales()) {
    require_each(*scale, values, "a scale must be finite and not 0",
                 [](double value) { return std::isfinite(value) && value != 0; });
  }
  require_valid_indices(problem, values);
}

void require_valid_indices(const Problem& problem, const ValuesByName& values) {
  for (const Operand* operand : problem.input_operands()) {
    const std::optional<WholeRange> range = problem.range_of(*operand);
    if (range && values.contains(operand->name))
      require_in_range(operand->name, values.at(operand->name), *range);
  }
}

}  // namespace ulpbench

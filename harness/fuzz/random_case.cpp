#include "harness/fuzz/random_case.h"

#include <algorithm>

#include "harness/fuzz/geometry.h"
#include "reference/layers/gradients.h"
#include "reference/layers/validation.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

constexpr double kMostOperations = 400'000;
constexpr Dim kMostElements = 12'000;

/// Each family of layers is as likely as another, but those with the most fast paths get three shares.
Layer draw_layer(const std::vector<Layer>& layers, Dice& dice) {
  std::map<size_t, std::vector<const Layer*>> families;
  for (const Layer& layer : layers) families[forward_of(layer).index()].push_back(&layer);
  std::vector<const std::vector<const Layer*>*> shares;
  for (const auto& [index, members] : families) {
    const Signature signature = signature_of(forward_of(*members.front()));
    const bool favoured = signature.post_ops == PostOps::fused || signature.family == Family::elementwise ||
                          signature.layouts == Layouts::converted;
    shares.insert(shares.end(), favoured ? 3 : 1, &members);
  }
  return *dice.pick_from(*dice.pick_from(shares));
}

void add_post_ops(Problem& problem, Dice& dice) {
  for (int count = dice.pick({1, 1, 2, 3}); count > 0; --count) {
    if (!problem.post_ops.empty() && dice.percent(15)) {
      problem.post_ops.push_back(problem.post_ops.back());
    } else if (dice.percent(45)) {
      Layer unary = Unary(static_cast<Unary::Op>(dice.below(Unary::kNames.size())));
      draw_geometry(unary, dice);
      problem.post_ops.push_back(PostOp::of(unary));
    } else {
      const Binary binary{static_cast<Binary::Op>(dice.below(Binary::kNames.size()))};
      problem.post_ops.push_back({binary, Operand{{.shape = draw_broadcast(problem.output().shape, dice)}}});
    }
  }
}

Tensor draw_parameter(const Operand& operand, DType dtype, Dice& dice) {
  Shape counts(operand.shape.size(), 1);
  for (int axes = dice.pick({0, 0, 1, 1, 2}); axes > 0 && !counts.empty(); --axes) {
    const Dim axis = dice.below(rank(counts));
    const Dim size = std::max<Dim>(operand.shape[axis], 1);
    counts[axis] = size % 2 == 0 && dice.percent(20) ? 2 : size;
  }
  return {.shape = counts, .dtype = dtype, .layout = Layout::row_major(counts)};
}

DType draw_type(Dice& dice) {
  const DType dtype = dice.pick_from(kDTypes).dtype;
  return dtype == DType::e8m0 ? DType::f32 : dtype;
}

/// As the formats with shared scales have them.
void draw_block_scales(Operand& operand, Dice& dice) {
  for (size_t axis = 0; axis < operand.shape.size(); ++axis)
    operand.block.push_back(dice.pick({1, 1, 2, 16, 32}));
  operand.scale =
      Tensor{.shape = block_counts(operand), .dtype = dice.pick({DType::e8m0, DType::f8_e4m3, DType::f32})};
  if (operand.zero_point) operand.zero_point->shape = operand.scale->shape;
  if (dice.percent(40)) operand.tensor_scale.emplace();
}

void draw_quantization(Problem& problem, Dice& dice) {
  for (Operand* operand : problem.operands()) {
    if (problem.port_of(*operand).plain || operand->dtype == DType::boolean) continue;
    const bool is_coded = is_integer(operand->dtype) || traits(operand->dtype).bits <= 8;
    if (dice.percent(is_coded ? 50 : 4)) operand->scale = draw_parameter(*operand, DType::f32, dice);
    if (is_integer(operand->dtype) && !is_wide_integer(operand->dtype) && dice.percent(35))
      operand->zero_point = draw_parameter(*operand, DType::s32, dice);
    if (operand->scale && dice.percent(is_integer(operand->dtype) ? 10 : 50))
      draw_block_scales(*operand, dice);
  }
}

/// With `only`, each tensor that would be f32 has that type.
void draw_types(Problem& problem, std::optional<DType> only, Dice& dice) {
  using enum DType;
  std::vector<Operand*> open;
  for (Operand* operand : problem.operands()) {
    const Port port = problem.port_of(*operand);
    const bool is_whole = port.role == Port::Role::indices || port.role == Port::Role::lengths;
    operand->dtype = is_whole && (port.dtype == f32 || dice.percent(30)) ? s32 : port.dtype;
    if (!is_whole && (port.dtype == f32 || (!only && dice.percent(15)))) open.push_back(operand);
  }
  const auto set = [&](DType dtype, bool only_main) {
    for (Operand* operand : open) {
      const bool is_output =
          std::ranges::any_of(problem.outputs, [&](const Operand& each) { return &each == operand; });
      if (!only_main || (is_output ? operand == &problem.output() : problem.port_of(*operand).is_main()))
        operand->dtype = dtype;
    }
  };
  // No integer has a gradient, so a backward pass starts past the styles for those.
  const Dim style = backward_in(problem) != nullptr ? dice.between(25, 99) : dice.below(100);
  if (only) {
    set(*only, false);
  } else if (style < 25) {
    const DType bytes = dice.pick({u8, s8});
    set(bytes, true);
    if (is_contraction(problem.layer)) problem.inputs[1]->dtype = s8;
    if (problem.output().dtype == bytes)
      problem.outputs[0].dtype = dice.pick({f32, s32, s8, u8, bytes, bytes});
  } else if (style < 35) {
    const DType dtype = dice.pick({f16, bf16, bf16, s32, f8_e4m3, f8_e5m2});
    set(dtype, dice.percent(50));
  } else if (style < 50) {
    for (Operand* operand : open) {
      if (dice.percent(45)) operand->dtype = draw_type(dice);
    }
  }
  if ((only ? traits(*only).bits <= 8 : style < 50) && dice.percent(55)) draw_quantization(problem, dice);
  if (dice.percent(3)) problem.math = static_cast<Math>(dice.between(1, 3));
}

std::string draw_tag(Dim axes, Dice& dice) {
  Dims order = resolve_axes({}, axes);
  const Dim style = dice.below(100);
  if (style < 30 && axes > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (style >= 55) order = dice.order(axes);
  std::string tag;
  for (const Dim axis : order) tag += static_cast<char>('a' + axis);
  const auto block = [&](Dim axis, Dim size) {
    tag[std::ranges::find(order, axis) - order.begin()] = static_cast<char>('A' + axis);
    tag += fmt::format("{}{}", size, static_cast<char>('a' + axis));
  };
  if (style >= 30 && style < 45 && axes > 1) block(1, dice.pick({4, 8, 8, 16}));
  for (int blocks = style >= 94 && axes > 0 ? dice.pick({1, 2}) : 0; blocks > 0; --blocks) {
    const Dim axis = dice.below(axes);
    block(axis, dice.pick({2, 4, 8}));
  }
  return tag;
}

Layout draw_strides(const Shape& shape, Dice& dice) {
  Dims order = dice.percent(50) ? dice.order(rank(shape)) : resolve_axes({}, rank(shape));
  std::ranges::reverse(order);
  Dims strides(shape.size());
  Dim stride = dice.pick({1, 1, 1, 2});
  for (const Dim axis : order) {
    strides[axis] = stride;
    stride *= std::max<Dim>(shape[axis], 1);
    stride += dice.pick<Dim>({0, 0, 1, 3, stride});
  }
  return Layout::from_strides(strides, shape);
}

void draw_layouts(Problem& problem, Dice& dice) {
  // Fast paths mostly want their tensors laid out alike.
  const Operand& first = problem.input(0);
  const std::string shared = draw_tag(rank(first.shape), dice);
  const Dim odd_ones = dice.pick({0, 0, 20, 60});
  for (Operand* operand : problem.operands()) {
    const Shape& shape = operand->shape;
    const Backward* backward = backward_in(problem);
    const std::optional<size_t> of_weights = backward != nullptr ? backward->output_for(1) : std::nullopt;
    const bool is_weights =
        is_contraction(forward_of(problem.layer)) &&
        (operand == &*problem.inputs[1] || (of_weights && operand == &problem.outputs[*of_weights]));
    const Dim groups = is_weights ? weight_groups(problem.layer, 1) : 0;
    if (dice.percent(is_weights ? 55 : 3)) {
      operand->layout = Layout::from_tag("any", shape);
    } else if (is_weights ? dice.percent(50) : dice.percent(odd_ones)) {
      operand->layout =
          dice.percent(35)
              ? draw_strides(shape, dice)
              : Layout::from_tag(draw_tag(rank(shape) + (groups > 1 ? 1 : 0), dice), shape, groups);
    } else {
      operand->layout = shape.size() == first.shape.size() && !is_weights ? Layout::from_tag(shared, shape)
                                                                          : Layout::row_major(shape);
    }
  }
  if (signature_of(problem.layer).runs_in_place && dice.percent(12)) {
    problem.in_place = true;
    problem.outputs[0].dtype = first.dtype;
    problem.outputs[0].layout = first.layout;
  }
}

/// Makes one post-op add what the output held before.
void draw_sum(Problem& problem, Dice& dice) {
  Operand addend{static_cast<const Tensor&>(problem.output())};
  if (addend.dtype != DType::boolean && dice.percent(50))
    addend.scale = Tensor{.shape = Shape(addend.shape.size(), 1)};
  problem.post_ops[dice.below(std::ssize(problem.post_ops))] = {Binary(), addend, Binding::sum};
}

Fill draw_hard_fill(Fill plain, DType dtype, Dice& dice) {
  using enum Fill::Kind;
  const DTypeTraits& type = traits(dtype);
  if (is_integer(dtype)) {
    return dice.pick({Fill::of(special, dtype),
                      {.kind = constant, .value = type.highest},
                      {.kind = integers,
                       .min = type.highest * 3 / 4 - std::fmod(type.highest * 3 / 4, 1),
                       .max = type.highest},
                      {.kind = integers, .min = std::max(type.lowest, -3.0), .max = 3, .sign = plain.sign}});
  }
  const Fill::Sign sign = plain.sign == Fill::Sign::positive ? plain.sign : Fill::Sign::random;
  return dice.pick({Fill::of(special, dtype),
                    {.kind = special, .every = 101},
                    {.kind = log_uniform, .min = 1e-3, .max = 1e3, .sign = sign},
                    {.kind = log_uniform, .min = 1e-42, .max = 1e30, .sign = sign},
                    {.kind = normal, .deviation = 30, .sign = plain.sign},
                    {.kind = normal, .mean = 100},
                    {.kind = normal, .mean = 1, .deviation = 1e-5},
                    {.kind = uniform, .min = 85, .max = 89, .sign = sign},
                    {.kind = integers, .min = -8, .max = 8, .sign = plain.sign}});
}

bool special_values_are_disputed(const Problem& problem, const Operand& operand) {
  return problem.port_of(operand).disputed ||
         std::ranges::any_of(problem.post_ops, [](const PostOp& post_op) {
           return signature_of(post_op.as_layer()).port(0).disputed;
         });
}

void draw_fills(Case& test, Dice& dice) {
  const bool hard = dice.percent(25);
  const Problem& problem = test.problem();
  for (const Operand* operand : problem.operands()) {
    const auto source = test.sources.find(operand->name);
    // Negative indices count from the end.
    if (const auto range = source != test.sources.end() ? problem.range_of(*operand) : std::nullopt;
        range && dice.percent(30))
      std::get<Fill>(source->second).min = static_cast<double>(range->least);
    if (source != test.sources.end() && hard && !problem.range_of(*operand) && dice.percent(60)) {
      const Fill fill = draw_hard_fill(std::get<Fill>(source->second), operand->dtype, dice);
      if (fill.kind != Fill::Kind::special || is_integer(operand->dtype) ||
          !special_values_are_disputed(problem, *operand))
        source->second = fill;
    }
    // Sums of bytes would saturate a narrow output under a scale near 1.
    if (operand->scale && source != test.sources.end() && dice.percent(50)) {
      test.sources[operand->scale->name] = Fill{.kind = Fill::Kind::uniform, .min = 0.01, .max = 0.1};
    }
  }
}

Problem draw_backward(const Problem& forward, Dice& dice) {
  const Signature signature = signature_of(forward.layer);
  Gradients gradients = Gradients::usual(forward);
  gradients.of_outputs.resize(forward.outputs.size());
  for (size_t i = 1; i < forward.outputs.size(); ++i) {
    if (signature.outputs[i].has_gradient()) gradients.of_outputs[i] = forward.outputs[i];
  }
  for (auto* list : {&gradients.of_outputs, &gradients.of_inputs}) {
    if (dice.percent(60)) continue;
    for (std::optional<Operand>& gradient : *list) {
      if (dice.percent(40)) gradient.reset();
    }
  }
  return validated(backward_problem(forward, std::move(gradients)));
}

Case try_case(const Layer& drawn, std::optional<DType> dtype, Dice& dice) {
  Layer layer = forward_of(drawn);
  const InputShapes inputs = draw_geometry(layer, dice);
  Problem problem{.layer = layer};
  for (const auto& shape : inputs)
    problem.inputs.push_back(shape ? std::optional(Operand{{.shape = *shape}}) : std::nullopt);
  Shapes outputs = infer_shapes(layer, inputs);
  outputs.resize(dice.between(static_cast<Dim>(signature_of(layer).least_outputs), std::ssize(outputs)));
  for (const Shape& shape : outputs) problem.outputs.push_back({{.shape = shape}});
  if (std::holds_alternative<Backward>(drawn)) problem = draw_backward(problem, dice);
  if (const PostOps kind = signature_of(problem.layer).post_ops;
      kind != PostOps::none && dice.percent(kind == PostOps::fused ? 40 : 12))
    add_post_ops(problem, dice);
  draw_types(problem, dtype, dice);
  draw_layouts(problem, dice);
  if (!problem.post_ops.empty() && dice.percent(15)) draw_sum(problem, dice);
  require(problem.operations() <= kMostOperations, "too large");
  for (const Operand* operand : problem.operands())
    require(operand->layout.span <= kMostElements, "too large");

  Case test = Case::of(problem);
  draw_fills(test, dice);
  test.seed = dice.below(INT32_MAX);
  return test;
}

}  // namespace

Case draw_case(const std::vector<Layer>& layers, Dice& dice, std::optional<DType> dtype) {
  const Layer layer = draw_layer(layers, dice);
  constexpr int kMostDraws = 100'000;
  for (int draws = 0; draws < kMostDraws; ++draws) {
    throw_if_stopped();
    try {
      return try_case(layer, dtype, dice);
    } catch (const InvalidInput&) {
      continue;  // Drawing again is simpler than drawing only what fits.
    }
  }
  throw std::logic_error(fmt::format("no valid case of {} could be drawn", name_of(layer)));
}

}  // namespace ulpbench

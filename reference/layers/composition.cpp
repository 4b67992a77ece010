#include "reference/layers/composition.h"

#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "reference/layers/composer.h"

namespace ulpbench {
namespace {

using Value = Composition::Value;

Value log_sum_exp(const Reduce& sum, Value x, Composer& make) {
  Reduce max = sum;
  max.op = Reduce::Op::max;
  max.keepdims = true;
  // Taking an infinite maximum away would give NaN.
  Unary finite(Unary::Op::clip);
  finite.max = std::numeric_limits<float>::max();
  finite.min = -*finite.max;
  const Value peak = make(finite, {make(max, {x})});
  const Value rest = make(Unary::Op::log, make(sum, {make(Unary::Op::exp, make(Binary::Op::sub, x, peak))}));
  return make(Binary::Op::add, make.reshaped(peak, make.shape(rest)), rest);
}

Value raised(Value x, float exponent, Composer& make) {
  Unary power(Unary::Op::power);
  power.beta = exponent;
  if (exponent == 2 || exponent == 0.5F) power.op = exponent == 2 ? Unary::Op::square : Unary::Op::sqrt;
  return exponent == 1 ? x : make(power, {x});
}

Value lp_norm(const Reduce& sum, Value x, Composer& make) {
  const Value powers = make(sum, {raised(make(Unary::Op::abs, x), sum.p, make)});
  const Value total =
      make(sum.epsilon_is_floor ? Binary::Op::max : Binary::Op::add, powers, make.constant(sum.epsilon));
  return sum.root ? raised(total, 1 / sum.p, make) : total;
}

std::optional<Composition> compose(const Lrn& lrn, Composer& make) {
  constexpr Value kX = 0;
  if (!lrn.within_channel) return std::nullopt;
  const size_t axes = make.shape(kX).size() - 2;
  Pool mean{.op = Pool::Op::average, .count_include_pad = true};
  mean.window.kernel_shape.assign(axes, lrn.size);
  mean.window.pads.assign(axes, (lrn.size - 1) / 2);
  mean.window.pads.resize(2 * axes, lrn.size / 2);
  Unary base(Unary::Op::affine);
  base.alpha = lrn.alpha;
  base.beta = lrn.bias;
  Value squares = make(Unary::Op::square, kX);
  if (axes > 0 && element_count(make.shape(kX)) > 0) squares = make(mean, {squares});
  return make.giving({make(Binary::Op::div, kX, raised(make(base, {squares}), lrn.beta, make))});
}

std::optional<Composition> compose(const Reduce& reduce, Composer& make) {
  constexpr Value kX = 0;
  Reduce sum = reduce;
  sum.op = Reduce::Op::sum;
  switch (reduce.op) {
    case Reduce::Op::l1: return make.giving({make(sum, {make(Unary::Op::abs, kX)})});
    case Reduce::Op::sum_square: return make.giving({make(sum, {make(Binary::Op::mul, kX, kX)})});
    case Reduce::Op::log_sum: return make.giving({make(Unary::Op::log, make(sum, {kX}))});
    case Reduce::Op::log_sum_exp: return make.giving({log_sum_exp(sum, kX, make)});
    case Reduce::Op::lp: return make.giving({lp_norm(sum, kX, make)});
    default: return std::nullopt;
  }
}

Composition compose(const RotaryEmbedding& rotary, Composer& make) {
  using enum RotaryEmbedding::Input;
  using enum Binary::Op;
  const RotaryEmbedding::Sizes size = rotary.sizes(make.inputs);
  const bool heads_first = rank(make.shape(kX)) == 4;
  const Value x =
      heads_first ? Value{kX} : make.reshaped(kX, {size.batch, size.tokens, size.heads, size.head_size});
  const auto of_tokens = [&](Value cache) {
    return make.reshaped(
        make.inputs[kPositions] ? make(Gather{}, {cache, kPositions}) : cache,
        {size.angle_batch, heads_first ? 1 : size.tokens, heads_first ? size.tokens : 1, size.pairs});
  };
  const Value cos = of_tokens(kCos);
  const Value sin = of_tokens(kSin);
  const auto part = [&](Dim begin, Dim end, Dim step) {
    return make(Slice{{}, {begin}, {end}, {3}, {step}}, {x});
  };
  const Dim turned = 2 * size.pairs;
  const Value first = rotary.interleaved ? part(0, turned, 2) : part(0, size.pairs, 1);
  const Value second = rotary.interleaved ? part(1, turned, 2) : part(size.pairs, turned, 1);
  std::vector halves = {make(sub, make(mul, cos, first), make(mul, sin, second)),
                        make(add, make(mul, sin, first), make(mul, cos, second))};
  Shape shape = make.shape(first);
  shape.insert(rotary.interleaved ? shape.end() : shape.end() - 1, 1);
  for (Value& half : halves) half = make.reshaped(half, shape);
  const Value pairs = make.reshaped(make(Concat{{}, rotary.interleaved ? 4 : 3}, halves),
                                    {shape[0], shape[1], shape[2], turned});
  return make.giving(
      {make.reshaped(make(Concat{{}, 3}, {pairs, part(turned, size.head_size, 1)}), make.shape(kX))});
}

Composition compose(const CrossEntropy& loss, Composer& make) {
  enum Input : uint8_t { kScores, kLabels, kWeights };
  using enum Binary::Op;
  const Value zero = make.constant(0);
  const Value is_ignored = make(equal, kLabels, make.constant(static_cast<double>(loss.ignore_index)));
  const auto unless_ignored = [&](Value x) { return make(Where{}, {is_ignored, zero, x}); };
  const Value labels = unless_ignored(kLabels);
  Shape column = make.shape(kScores);
  column[1] = 1;
  const Value log_prob = make(Softmax{.log = true, .axis = 1}, {kScores});
  GatherElements pick;
  pick.axis = 1;
  Value losses = make(Unary::Op::neg, make.reshaped(make(pick, {log_prob, make.reshaped(labels, column)}),
                                                    make.shape(kLabels)));
  const Value weights = make.inputs[kWeights] ? make(Gather{}, {kWeights, labels}) : make.constant(1);
  losses = unless_ignored(make.inputs[kWeights] ? make(mul, losses, weights) : losses);
  if (loss.reduction == CrossEntropy::Reduction::none) return make.giving({losses, log_prob});
  const Reduce sum{.keepdims = false};
  const Value total = make(sum, {losses});
  if (loss.reduction == CrossEntropy::Reduction::sum) return make.giving({total, log_prob});
  return make.giving({make(div, total, make(sum, {unless_ignored(weights)})), log_prob});
}

/// The forward parts, and then the backward pass of each that leads from a wanted input to an output.
std::optional<Composition> compose(const Backward& backward, Composer& make) {
  const Layer& layer = backward.forward().layer;
  const size_t inputs = backward.forward_inputs();
  // Kernels take this one's gradient from its result.
  if (const auto* reduce = std::get_if<Reduce>(&layer);
      reduce != nullptr && reduce->op == Reduce::Op::log_sum_exp)
    return std::nullopt;
  std::optional<Composition> forward = composition_of(layer, backward.forward_shapes(make.inputs));
  if (!forward) return std::nullopt;
  const auto renumbered = [&](Value value) {
    return value < inputs ? value : value + make.inputs.size() - inputs;
  };
  const auto is_saved = [&]<class Struct>(const Composition::Part& part, const Struct&) {
    return forward->saved_like && part.layer && std::holds_alternative<Struct>(*part.layer);
  };
  std::set<Value> varying(backward.wanted().begin(), backward.wanted().end());
  for (Composition::Part& part : forward->parts) {
    std::ranges::transform(part.inputs, part.inputs.begin(), renumbered);
    const Value value = make.add(part);
    if (is_saved(part, Unary{}) || is_saved(part, MatMul{})) make.may_round_like(value, *forward->saved_like);
    if (std::ranges::any_of(part.inputs, [&](Value input) { return varying.contains(input); }))
      varying.insert(value);
  }
  std::map<Value, Value> gradients;
  for (size_t i = 0; i < forward->outputs.size(); ++i) {
    if (make.inputs[inputs + i]) gradients[renumbered(forward->outputs[i])] = inputs + i;
  }
  Value result = make.inputs.size() + forward->parts.size();
  for (const Composition::Part& part : forward->parts | std::views::reverse) {
    if (!gradients.contains(--result)) continue;
    std::vector<Value> operands = part.inputs;
    operands.push_back(gradients.at(result));
    if (is_saved(part, MatMul{})) make.may_round_like(operands.back(), *forward->saved_like);
    for (size_t i = 0; i < part.inputs.size(); ++i) {
      if (!varying.contains(part.inputs[i])) continue;
      const Value term = make(Backward({part.layer.value()}, part.inputs.size(), {i}), operands);
      const auto [sum, is_first] = gradients.emplace(part.inputs[i], term);
      if (!is_first) sum->second = make(Binary::Op::add, sum->second, term);
    }
  }
  std::vector<Value> outputs;
  for (const size_t input : backward.wanted()) {
    outputs.push_back(gradients.contains(input) ? gradients.at(input)
                                                : make(Expand{{}, make.shape(input)}, {make.constant(0)}));
  }
  return make.giving(std::move(outputs), forward->saved_like);
}

}  // namespace

std::optional<Composition> composition_of(const Layer& layer, const InputShapes& inputs) {
  Composer make(inputs);
  return std::visit(
      [&](const auto& each) -> std::optional<Composition> {
        if constexpr (requires { compose(each, make); }) return compose(each, make);
        return std::nullopt;
      },
      layer);
}

}  // namespace ulpbench

#include "reference/naive/reference.h"

#include <deque>

#include "reference/layers/composition.h"
#include "reference/layers/validation.h"
#include "reference/naive/gradient.h"
#include "reference/naive/graph.h"

namespace ulpbench::naive {
namespace {

void apply_post_op(const PostOp& post_op, const ValuesByName& values, const ErrorsByName& inherited,
                   const Functions& functions, Array& y) {
  if (const auto* unary = std::get_if<Unary>(&post_op.layer)) {
    return update_across_poles(y, [&](Real x, Dim) { return apply(*unary, held_in_f32(x), functions); });
  }
  const Input other(*post_op.input, values, inherited);
  // A diagnosis varies parameters, and so may change the output's shape.
  const auto fits = [](Dim own, Dim target) { return own == 1 || own == target; };
  require(rank(other.shape) <= rank(y.shape) &&
              std::equal(other.shape.rbegin(), other.shape.rend(), y.shape.rbegin(), fits),
          "a post-op's input does not broadcast to the output");
  update_across_poles(y, [&](Real x, Dim position) {
    return apply(std::get<Binary>(post_op.layer), held_in_f32(x), other.broadcast(position, y.shape),
                 functions);
  });
}

void quantize(const Operand& output, const ValuesByName& values, Array& y) {
  const QuantParameter scale = QuantParameter::scale_of(output, values);
  const QuantParameter zero_point = QuantParameter::zero_point_of(output, values);
  if (scale) update(y, [&](Real x, Dim position) { return held_in_f32(x) / scale.real_at(position); });
  if (zero_point) update(y, [&](Real x, Dim position) { return x + Real{zero_point[position]}; });
  if (output.dtype == DType::boolean) update(y, [](Real x, Dim) { return is_nonzero(x); });
}

/// The middle of an element's alternatives, with an error that reaches them all if `spans`.
Real among_alternatives(const Array& y, Dim i, bool spans) {
  const std::span<const Real> others = y.alternatives.at(i);
  Real result = y[i];
  if (y.alternatives.are_ends && std::isfinite(others[0].value + others[1].value))
    result.value = (others[0].value + others[1].value) / 2;
  for (const Real& other : others) {
    if (!std::isnan(other.value)) result = either(result, spans ? other : other.with_value(result.value));
  }
  return result;
}

/// One evaluation of a composition. Where a part leaves a choice, as at a kink, the next may get any.
class PartByPart {
 public:
  PartByPart(const Composition& composition, const Context& context, Bound after_a_choice, bool spans) {
    std::deque<Array> results;
    std::vector<std::optional<Input>> values = context.inputs;
    for (const Composition::Part& part : composition.parts) {
      Context own = context.for_part({}, {part.shape});
      if (composition.saved_like && traits(context.input(*composition.saved_like).dtype).bits == 16)
        own.saved_type = context.input(*composition.saved_like).dtype;
      if (had_choice) own.evaluation.bound = after_a_choice;
      for (const Composition::Value input : part.inputs) own.inputs.push_back(values[input]);
      Array& y = results.emplace_back(part.layer ? std::move(evaluate_layer(*part.layer, own)[0])
                                                 : tabulate({}, 0, [&](Dim) { return Real{part.constant}; }));
      if (std::ranges::count(composition.outputs, values.size()) == 0) settle_choices(y, spans);
      if (part.kept_like) {
        const MayRound kept = context.may_round_like(context.input(*part.kept_like).dtype);
        update(y, [&](Real x, Dim) { return kept(x); });
      }
      values.emplace_back(std::in_place, y);
    }
    for (const Composition::Value output : composition.outputs)
      outputs.push_back(std::move(results[output - context.inputs.size()]));
  }

  Arrays outputs;
  bool had_choice = false;

 private:
  void settle_choices(Array& y, bool spans) {
    for (Dim i = 0; !y.alternatives.empty() && i < y.size(); ++i) {
      if (std::ranges::all_of(y.alternatives.at(i), [](Real each) { return std::isnan(each.value); }))
        continue;
      y.set(i, among_alternatives(y, i, spans));
      had_choice = true;
    }
  }
};

/// Choices move together, so they add up in full, while roundings keep the stated bound. What the choices
/// bring to an element is the difference that they make to its worst case.
Arrays evaluate_parts(const Composition& composition, const Context& context) {
  PartByPart rounded(composition, context, context.evaluation.bound, false);
  if (!rounded.had_choice) return std::move(rounded.outputs);
  const Arrays without = PartByPart(composition, context, Bound::worst_case, false).outputs;
  Arrays with = PartByPart(composition, context, Bound::worst_case, true).outputs;
  for (size_t output = 0; output < with.size(); ++output) {
    update(with[output], [&](Real x, Dim i) {
      const Real stated = rounded.outputs[output][i];
      const Real worst = without[output][i];
      if (!x.bounded() || !worst.bounded() || !stated.bounded()) return x;
      return stated.with_value(x.value).with_more_error(std::max(0.0, x.error - worst.error));
    });
  }
  return with;
}

}  // namespace

Arrays evaluate_layer(const Layer& layer, const Context& context) {
  if (const auto composition = composition_of(layer, context.input_shapes()))
    return evaluate_parts(*composition, context);
  return std::visit(
      [&]<class Struct>(const Struct& each) -> Arrays {
        if constexpr (!Composed<Struct> && !std::same_as<Struct, Fused>) return evaluate(each, context);
        __builtin_unreachable();
      },
      layer);
}

Arrays evaluate(const Backward& backward, const Context& context) {
  Arrays gradients = std::visit(
      [&]<class Struct>(const Struct& each) -> Arrays {
        if constexpr (HasOwnGradient<Struct>) return differentiate(each, BackwardContext(backward, context));
        __builtin_unreachable();
      },
      backward.forward().layer);
  // Where an earlier node may have given another index or condition, a gradient may go anywhere.
  const Signature signature = backward.signature();
  for (size_t i = 0; i < backward.forward_inputs(); ++i) {
    const std::optional<Input>& input = context.inputs[i];
    if (!input || input->errors == nullptr || signature.port(i).dtype == DType::f32 ||
        std::all_of(input->errors, input->errors + element_count(input->shape),
                    [](Real each) { return each.error == 0; }))
      continue;
    for (Array& gradient : gradients) update(gradient, [](Real x, Dim) { return Real{x.value, kNotJudged}; });
  }
  return gradients;
}

Arrays compute_reference(const Problem& problem, const ValuesByName& values, const Evaluation& evaluation,
                         const ErrorsByName& inherited) {
  require_valid_indices(problem, values);
  if (formula_in(problem) != nullptr) return evaluate_formula(problem, values, evaluation);
  Context context{{},
                  infer_shapes(problem.layer, problem.input_shapes()),
                  evaluation,
                  problem.math,
                  problem.arithmetic,
                  problem.output().dtype,
                  problem.outputs.size()};
  for (const auto& input : problem.inputs) {
    context.inputs.push_back(input ? std::optional<Input>(std::in_place, *input, values, inherited)
                                   : std::nullopt);
    if (input && problem.port_of(*input).is_gradient) context.saved_type = input->dtype;
  }
  require(context.outputs_wanted <= context.output_shapes.size(),
          "the layer has fewer outputs than the case");
  Arrays outputs = evaluate_layer(problem.layer, context);
  outputs.erase(outputs.begin() + std::ssize(problem.outputs), outputs.end());

  for (const PostOp& post_op : problem.post_ops)
    apply_post_op(post_op, values, inherited, context.functions, outputs.front());
  for (size_t i = 0; i < outputs.size(); ++i) {
    quantize(problem.outputs[i], values, outputs[i]);
    // Elements in different units have no sum to keep.
    if (std::ranges::any_of(problem.outputs, &Operand::quantized)) outputs[i].alternatives.ties.clear();
  }
  return outputs;
}

}  // namespace ulpbench::naive

#include "reference/layers/elementwise.h"

#include "reference/support/error.h"

namespace ulpbench {

Unary::Unary(Op function) : op(function) {
  if (op == Op::leaky_relu) alpha = 0.01F;
  if (op == Op::hard_sigmoid) alpha = 0.2F;
}

Fields Unary::fields() {
  switch (op) {
    case Op::leaky_relu:
    case Op::elu:
    case Op::swish: return {{"alpha", &alpha}};
    case Op::hard_sigmoid: return {{"alpha", &alpha}, {"beta", &beta}};
    case Op::clip: return {{"min", &min}, {"max", &max}};
    case Op::gelu: return {{"approximate", Choice(approximate, {"none", "tanh"})}};
    default: return {};
  }
}

Signature Unary::signature() const {
  const Domain domain = op == Op::log || op == Op::sqrt ? Domain::positive : Domain::all;
  // x * gate(x) at -inf is 0 or NaN.
  const bool is_gated = op == Op::gelu || op == Op::mish || op == Op::swish || op == Op::hard_swish;
  return {.inputs = {{.name = "X", .domain = domain, .disputed = is_gated}},
          .runs_in_place = true,
          .family = Family::elementwise};
}

Signature Binary::signature() const {
  Signature result{.inputs = {{"A"}, {"B"}},
                   .takes_post_ops = true,
                   .runs_in_place = true,
                   .family = Family::elementwise,
                   .multiplies = op == Op::mul,
                   .sums = op == Op::mul};
  if (op == Op::div) result.inputs[1].domain = Domain::nonzero;
  if (op == Op::pow) result.inputs[0].domain = Domain::positive;
  if (op == Op::prelu) result.inputs = {{"X"}, {"slope", Port::Role::bias}};
  if (op == Op::min || op == Op::max) {
    result.inputs = {{"X"}};
    result.variadic = true;
  }
  return result;
}

Shapes Binary::output_shapes(const InputShapes& inputs) const {
  if (op == Op::prelu) require_broadcasts_to("slope", inputs[1], *inputs[0]);
  Shape y;
  for (const auto& input : inputs) y = within("inputs", [&] { return broadcast(y, *input); });
  return {y};
}

}  // namespace ulpbench

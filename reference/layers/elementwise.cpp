#include "reference/layers/elementwise.h"

#include <cmath>

#include "reference/support/error.h"

namespace ulpbench {

Unary::Unary(Op function) : op(function) {
  if (op == Op::leaky_relu) alpha = 0.01F;
  if (op == Op::hard_sigmoid) alpha = 0.2F;
  if (op == Op::hard_swish) alpha = 1.0F / 6;
  if (op == Op::affine) beta = 0;
  if (op == Op::power) beta = 1;
}

Fields Unary::fields() {
  switch (op) {
    case Op::leaky_relu:
    case Op::elu:
    case Op::swish: return {{"alpha", &alpha}};
    case Op::affine:
    case Op::power:
    case Op::hard_sigmoid: return {{"alpha", &alpha}, {"beta", &beta}};
    case Op::softplus: return {extension_field("alpha", &alpha)};
    case Op::hard_swish: return {extension_field("alpha", &alpha), extension_field("beta", &beta)};
    case Op::clip: return {{"min", &min}, {"max", &max}};
    case Op::gelu: return {{"approximate", Choice(approximate, {"none", "tanh"})}};
    case Op::is_inf: return {{"detect_negative", &detect_negative}, {"detect_positive", &detect_positive}};
    default: return {};
  }
}

Signature Unary::signature() const {
  Signature result{.inputs = {{"X"}},
                   .post_ops = PostOps::added,
                   .runs_in_place = true,
                   .family = Family::elementwise,
                   .is_extension = op > Op::erf};
  result.is_linear = op == Op::neg;
  Port& x = result.inputs[0];
  if (op == Op::log || op == Op::sqrt || op == Op::rsqrt) x.domain = Domain::positive;
  result.jumps = op == Op::floor || op == Op::ceil || op == Op::round || op == Op::trunc || op == Op::sign;
  if (op == Op::reciprocal || (op == Op::power && beta < 0)) x.domain = Domain::nonzero;
  if (op == Op::power && beta != std::floor(beta)) x.domain = Domain::positive;
  if (op == Op::is_nan || op == Op::is_inf) x.domain = Domain::special;
  // x * gate(x) at -inf is 0 or NaN, and so is the sign of NaN.
  x.disputed = op == Op::gelu || op == Op::mish || op == Op::swish || op == Op::hard_swish || op == Op::sign;
  if (op == Op::logical_not) x = bool_port("X");
  if (op == Op::logical_not || op == Op::is_nan || op == Op::is_inf) result.outputs = {bool_port("Y")};
  return result;
}

Signature Binary::signature() const {
  Signature result{.inputs = {{"A"}, {"B"}},
                   .post_ops = PostOps::fused,
                   .runs_in_place = true,
                   .family = Family::elementwise,
                   .multiplies = op == Op::mul,
                   .sums = op == Op::mul,
                   .is_extension = op > Op::prelu,
                   .is_linear = op == Op::add || op == Op::sub};
  if (gives_truth()) {
    result.outputs = {bool_port("Y")};
    for (Port& port : result.inputs)
      takes_truth() ? void(port.dtype = DType::boolean) : void(port.domain = Domain::few_values);
  }
  if (op == Op::div || op == Op::mod) result.inputs[1].domain = Domain::nonzero;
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

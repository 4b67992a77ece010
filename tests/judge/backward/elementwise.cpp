#include <cmath>
#include <numbers>
#include <stdexcept>

#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

/// The forward result `y`, as the slope takes it.
float output_for_slope(const Call& call, float x, float y) {
  if (call.on("slope takes x for y")) return x;
  return call.on("slope from the saved output") || call.on("output saved in bf16") ? call.saved(y) : y;
}

float relu_gradient(const Call& call, float x, float dy) {
  if (call.on("gated on dy")) return std::max(dy, 0.0F);
  if (x == 0 && call.on("slope of 1 at the kink")) return dy;
  if (x == 0 && call.on("slope of a half at the kink")) return dy / 2;
  if (x == 0 && call.on("slope of 2 at the kink")) return dy * 2;
  return x > 0 ? dy : 0;
}

float gelu_slope(const Call& call, float x) {
  if (call.on("slope of the tanh form")) {
    const float factor = std::sqrt(2 / std::numbers::pi_v<float>);
    const float t = std::tanh(factor * (x + 0.044715F * x * x * x));
    return (1 + t) / 2 + x / 2 * (1 - t * t) * factor * (1 + 3 * 0.044715F * x * x);
  }
  const float scaled = x / std::numbers::sqrt2_v<float>;
  const float gate = (call.on("slope without cancellation") ? std::erfc(-scaled) : 1 + std::erf(scaled)) / 2;
  const float density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<float>);
  return call.on("gate taken for constant") ? gate : gate + x * density;
}

float unary_gradient(const Call& call, float x, float dy) {
  const bool multiplies_out = call.on("slope multiplied out");
  const bool avoids_cancelling = call.on("slope without cancellation");
  switch (std::get<Unary>(call.layer).op) {
    case Unary::Op::relu: return relu_gradient(call, x, dy);
    case Unary::Op::gelu: return dy * gelu_slope(call, x);
    case Unary::Op::sqrt: return dy / (2 * output_for_slope(call, x, std::sqrt(x)));
    case Unary::Op::elu: return x > 0 ? dy : dy * (output_for_slope(call, x, std::expm1(x)) + 1);
    case Unary::Op::tanh: {
      if (avoids_cancelling) return dy / std::cosh(x) / std::cosh(x);
      const float y = output_for_slope(call, x, std::tanh(x));
      return multiplies_out ? dy - dy * y * y : dy * (1 - y * y);
    }
    case Unary::Op::sigmoid: {
      if (avoids_cancelling) return dy * logistic(x) * logistic(-x);
      const float y = output_for_slope(call, x, logistic(x));
      return multiplies_out ? dy * (y - y * y) : dy * y * (1 - y);
    }
    case Unary::Op::swish: {
      const float gate = logistic(x);
      if (call.on("gate taken for constant")) return dy * gate;
      return multiplies_out ? dy * (gate + x * gate * (1 - gate)) : dy * gate * (1 + x * (1 - gate));
    }
    default: throw std::logic_error("no plain kernel for this unary layer");
  }
}

/// One element's terms in the gradients of a and of b.
Floats binary_terms(const Call& call, float a, float b, float dy) {
  switch (std::get<Binary>(call.layer).op) {
    case Binary::Op::mul: return {dy * b, dy * a};
    case Binary::Op::max: {
      const Floats shares = call.shares({a, b});
      return {dy * shares[0], dy * shares[1]};
    }
    case Binary::Op::div:
      if (call.on("divisor applied after the sum")) return {dy / b, -dy * a};
      if (call.on("divisor squared first")) return {dy * (1 / b), -dy * a / (b * b)};
      return {dy / b, (call.on("divisor's gradient has the wrong sign") ? dy : -dy) * (a / b / b)};
    default: throw std::logic_error("no plain kernel for this binary layer");
  }
}

}  // namespace

Results unary(const Call& call) {
  Floats dx;
  for (Dim i = 0; i < call.dy.size(); ++i) dx.push_back(unary_gradient(call, call.inputs[0][i], call.dy[i]));
  return {dx};
}

Results binary(const Call& call) {
  const Input& a = call.inputs[0];
  const Input& b = call.inputs[1];
  Terms da(a.size());
  Terms db(b.size());
  for (Dim i = 0; i < call.dy.size(); ++i) {
    const Dim at_a = a.source_of(i, call.dy.shape);
    const Dim at_b = b.source_of(i, call.dy.shape);
    const Floats terms = binary_terms(call, a[at_a], b[at_b], call.dy[i]);
    da[at_a].push_back(terms[0]);
    if (db[at_b].empty() || !call.on("broadcast axis not summed")) db[at_b].push_back(terms[1]);
  }
  Results results = {call.sums(da), call.sums(db)};
  for (Dim i = 0; i < b.size(); ++i) {
    if (call.on("broadcast axis averaged")) results[1][i] /= static_cast<float>(db[i].size());
    if (call.on("divisor applied after the sum")) results[1][i] /= b[i] * b[i];
  }
  return results;
}

}  // namespace ulpbench::planted_backward

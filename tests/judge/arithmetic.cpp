// Sums, products and scalar functions.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

float pairwise(std::span<const float> terms) {
  if (terms.size() <= 16) return std::accumulate(terms.begin(), terms.end(), 0.0F);
  return pairwise(terms.first(terms.size() / 2)) + pairwise(terms.subspan(terms.size() / 2));
}

float kahan(std::span<const float> terms) {
  float total = 0;
  float lost = 0;
  for (const float term : terms) {
    const float corrected = term - lost;
    const float next = total + corrected;
    lost = std::isfinite(next) ? (next - total) - corrected : 0;
    total = next;
  }
  return total;
}

float polynomial_exp(float x, int degree, bool two_part_ln2) {
  if (!(std::abs(x) < 87)) return std::exp(x);
  const float n = std::nearbyint(x * std::numbers::log2e_v<float>);
  const float rest =
      two_part_ln2 ? static_cast<float>(x - n * std::numbers::ln2) : x - n * std::numbers::ln2_v<float>;
  float series = 1;
  for (int i = degree; i > 0; --i) series = 1 + series * rest / static_cast<float>(i);
  return std::ldexp(series, static_cast<int>(n));
}

float hyperbolic_tangent(float x) {
  if (on("tanh as 1 - 2 / (exp(2x) + 1)")) return 1 - 2 / (std::exp(2 * x) + 1);
  if (!on("tanh from expm1")) return std::tanh(x);
  const float less_one = std::expm1(-2 * std::abs(x));
  return std::copysign(-less_one / (less_one + 2), x);
}

float softplus(float x) {
  if (on("softplus as log(1 + exp(x))")) return std::log(1 + std::exp(x));
  return maximum(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

float gelu(float x, bool tanh_form) {
  if (tanh_form || on("gelu's tanh form in place of erf"))
    return 0.5F * x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x)));
  const float scaled = x * (std::numbers::sqrt2_v<float> / 2);
  return 0.5F * x * (on("gelu from erfc") ? std::erfc(-scaled) : 1 + std::erf(scaled));
}

float clamped(float x, float low, float high) { return -maximum(-maximum(x, low), -high); }

float added(float a, float b) {
  const float nearest = a + b;
  const bool too_far = std::abs(nearest) > std::abs(static_cast<double>(a) + b);
  return on("sums rounded toward zero") && too_far ? std::nextafter(nearest, 0.0F) : nearest;
}

float reduced_angle(float x) {
  return on("angle reduced by a one-part 2 pi") ? std::fmod(x, 2 * std::numbers::pi_v<float>) : x;
}

float reciprocal_root(float x) {
  if (on("rsqrt as the root of the reciprocal")) return std::sqrt(1 / x);
  return with_bits(1 / std::sqrt(x), on("rsqrt without a Newton step") ? 14 : 24);
}

float remainder_of(float a, float b, bool like_c) {
  const float rest = std::fmod(a, b);
  return like_c || on("mod always has the dividend's sign") || rest == 0 || (rest < 0) == (b < 0) ? rest
                                                                                                  : rest + b;
}

float as_number(bool holds) { return holds ? 1 : 0; }

}  // namespace

Dims index_of(Dim position, const Shape& shape) {
  Dims index(shape.size());
  for (Dim axis = rank(shape) - 1; axis >= 0; position /= shape[axis--]) index[axis] = position % shape[axis];
  return index;
}

Dim position_of(const Dims& index, const Shape& shape) {
  Dim position = 0;
  for (Dim back = rank(shape); back > 0; --back) {
    position = position * shape.end()[-back] + (shape.end()[-back] == 1 ? 0 : index.end()[-back]);
  }
  return position;
}

float Array::broadcast(Dim position, const Shape& target) const {
  return values[shape == target ? position : position_of(index_of(position, target), shape)];
}

float with_bits(float value, int bits) {
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

float sum(std::span<const float> terms) {
  if (on("last terms past a multiple of 8 dropped") && terms.size() > 8)
    terms = terms.first(terms.size() / 8 * 8);
  if (on("last term of a long sum dropped") && terms.size() > 64) terms = terms.first(terms.size() - 1);
  if (on("one serial accumulator") || on("long softmax in one accumulator"))
    return std::accumulate(terms.begin(), terms.end(), 0.0F);
  if (on("serial, last term first")) return std::accumulate(terms.rbegin(), terms.rend(), 0.0F);
  if (on("f64 accumulator")) return static_cast<float>(std::accumulate(terms.begin(), terms.end(), 0.0));
  if (on("18-bit accumulator"))
    return std::accumulate(terms.begin(), terms.end(), 0.0F,
                           [](float a, float b) { return with_bits(a + b, 18); });
  if (on("Kahan summation")) return kahan(terms);
  if (!on("eight lanes") && !on("blocks of 64 terms")) return pairwise(terms);
  Floats parts(on("eight lanes") ? 8 : terms.size() / 64 + 1);
  for (size_t i = 0; i < terms.size(); ++i) parts[on("eight lanes") ? i % 8 : i / 64] += terms[i];
  return std::accumulate(parts.begin(), parts.end(), 0.0F);
}

float mean(std::span<const float> terms, Dim count) {
  const auto divisor =
      static_cast<float>(on("mean over the rounded-up count") ? ceil_div(count, 8) * 8 : count);
  return on("mean multiplies by the reciprocal") ? sum(terms) * (1 / divisor) : sum(terms) / divisor;
}

float maximum(float a, float b) {
  if (on("maximum loses NaN") || on("relu loses NaN")) return std::fmax(a, b);
  return std::isnan(a) || a > b ? a : b;
}

float exponential(float x) {
  if (on("exp with a degree-4 polynomial")) return polynomial_exp(x, 4, true);
  if (on("exp with a one-part ln 2")) return polynomial_exp(x, 8, false);
  if (on("exp clamped at 88")) return std::exp(std::min(x, 88.0F));
  return on("exp through f64") ? static_cast<float>(std::exp(static_cast<double>(x))) : std::exp(x);
}

float apply(const Unary& unary, float x) {
  using enum Unary::Op;
  if (on("subnormal inputs read as zero") && std::fpclassify(x) == FP_SUBNORMAL) x = 0;
  switch (unary.op) {
    case relu: return maximum(x, 0);
    case leaky_relu: return x < 0 ? unary.alpha * x : x;
    case elu: return x < 0 ? unary.alpha * std::expm1(x) : x;
    case gelu: return planted::gelu(x, unary.approximate == Unary::Approximation::tanh);
    case tanh: return hyperbolic_tangent(x);
    case sigmoid: return 1 / (1 + exponential(-x));
    case swish: return x * (1 / (1 + exponential(-unary.alpha * x)));
    case mish: return x * std::tanh(planted::softplus(x));
    case softplus: return planted::softplus(unary.alpha * x) / unary.alpha;
    case hard_sigmoid: return clamped(unary.alpha * x + unary.beta, 0, 1);
    case hard_swish: return x * clamped(unary.alpha * x + unary.beta, 0, 1);
    case clip: return clamped(x, unary.min.value_or(-INFINITY), unary.max.value_or(INFINITY));
    case abs: return std::abs(x);
    case neg: return -x;
    case sqrt: return std::sqrt(x);
    case exp: return exponential(x);
    case log: return on("log with an absolute error of 2^-22") ? (std::log(x) + 4) - 4 : std::log(x);
    case erf: return std::erf(x);
    case reciprocal: return 1 / x;
    case rsqrt: return reciprocal_root(x);
    case sin: return std::sin(reduced_angle(x));
    case cos: return std::cos(reduced_angle(x));
    case floor: return on("floor truncates") ? std::trunc(x) : std::floor(x);
    case ceil: return std::ceil(x);
    case round: return on("round takes ties away from zero") ? std::round(x) : std::nearbyint(x);
    case trunc: return std::trunc(x);
    case sign: return as_number(on("sign of zero is 1") ? x >= 0 : x > 0) - as_number(x < 0);
    case logical_not: return as_number(x == 0);
    case square: return x * x;
    case affine: return unary.alpha * x + unary.beta;
    case power: return unary.alpha * std::pow(x, unary.beta);
    case is_nan: return as_number(std::isnan(x));
    case is_inf:
      return as_number(std::isinf(x) && (x < 0 && !on("is_inf ignores the sign") ? unary.detect_negative
                                                                                 : unary.detect_positive));
  }
  __builtin_unreachable();
}

float apply(const Binary& binary, float a, float b) {
  using enum Binary::Op;
  switch (binary.op) {
    case add: return added(a, b);
    case sub: return a - b;
    case mul: return a * b;
    case div: return on("12-bit reciprocal") ? a * with_bits(1 / b, 12) : a / b;
    case min: return -maximum(-a, -b);
    case max: return maximum(a, b);
    case pow:
      return on("pow as exp(y log x)") && std::isnormal(a) && a > 0 && std::isfinite(b)
                 ? std::exp(b * std::log(a))
                 : std::pow(a, b);
    case prelu: return a < 0 ? a * b : a;
    case mod: return remainder_of(a, b, binary.fmod);
    case equal: return as_number(a == b);
    case less: return as_number(on("less holds for equals") ? a <= b : a < b);
    case less_or_equal: return as_number(a <= b);
    case greater: return as_number(a > b);
    case greater_or_equal: return as_number(on("greater_or_equal as not less") ? !(a < b) : a >= b);
    case not_equal: return as_number(a != b);
    case logical_and: return as_number(a != 0 && b != 0);
    case logical_or: return as_number(a != 0 || b != 0);
    case logical_xor: return as_number(on("xor as or") ? a != 0 || b != 0 : (a != 0) != (b != 0));
  }
  __builtin_unreachable();
}

void Dot::add(float a, float b) {
  const int bits = on("products of tf32 operands") ? 11 : 8;
  const bool narrows = on("products of tf32 operands") || on("products of bf16 operands");
  left_.push_back(narrows ? with_bits(a, bits) : a);
  right_.push_back(narrows ? with_bits(b, bits) : b);
}

void Dot::add(const Array& a, Dim i, const Array& b, Dim j) {
  if (a.integers.empty() || b.integers.empty()) return add(a[i], b[j]);
  add_integers(a.integers[i], b.integers[j], a.scales[i] * b.scales[j]);
}

void Dot::add_integers(float a, float b, float scale) {
  if (scale != run_scale_) close_run();
  run_scale_ = scale;
  run_.push_back(static_cast<double>(a) * (on("weights lose their last bit") ? 2 * std::trunc(b / 2) : b));
}

void Dot::close_run() {
  if (run_.empty()) return;
  run_.resize(run_.size() + run_.size() % 2);
  double total = 0;
  for (size_t i = 0; i < run_.size(); i += 2) {
    const double pair = run_[i] + run_[i + 1];
    total += on("pairs of products saturate at 16 bits") ? std::clamp(pair, -32768.0, 32767.0) : pair;
  }
  left_.push_back(static_cast<float>(total));
  right_.push_back(run_scale_);
  run_.clear();
}

float Dot::total(std::optional<float> bias) {
  close_run();
  if (on("serial, starting from the bias"))
    return std::inner_product(left_.begin(), left_.end(), right_.begin(), bias.value_or(0));
  if (on("serial, with FMA")) {
    float running = 0;
    for (size_t i = 0; i < left_.size(); ++i) running = std::fma(left_[i], right_[i], running);
    return running + bias.value_or(0);
  }
  std::ranges::transform(left_, right_, left_.begin(), std::multiplies());
  return sum(left_) + bias.value_or(0);
}

Floats compute(const Unary& unary, const Inputs& inputs, const Shape& y) {
  return tabulate(y, [&](Dim i) { return apply(unary, (*inputs[0])[i]); });
}

Floats compute(const Binary& binary, const Inputs& inputs, const Shape& y) {
  return tabulate(y, [&](Dim i) {
    float result = inputs[0]->broadcast(i, y);
    for (size_t k = 1; k < inputs.size(); ++k) {
      const Array& b = *inputs[k];
      result = apply(binary, result,
                     on("broadcast by remainder") ? b[i % std::ssize(b.values)] : b.broadcast(i, y));
    }
    return result;
  });
}

Floats compute(const Where& /*where*/, const Inputs& inputs, const Shape& y) {
  return tabulate(y, [&](Dim i) {
    const float condition = inputs[0]->broadcast(i, y);
    if (on("where blends by multiplying"))
      return condition * inputs[1]->broadcast(i, y) + (1 - condition) * inputs[2]->broadcast(i, y);
    return inputs[condition != 0 ? 1 : 2]->broadcast(i, y);
  });
}

}  // namespace ulpbench::planted

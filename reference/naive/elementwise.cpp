#include <algorithm>
#include <numbers>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

constexpr Real kZero{0};
constexpr Real kHalf{0.5};
constexpr Real kOne{1};

/// `negative` where x < 0 and x itself elsewhere. Near zero a kernel may take either branch.
Real below_zero(Real x, Real negative) {
  if (!x.bounded()) return {x.value < 0 ? negative.value : x.value, x.error};
  Real y = x.value < 0 ? negative : x;
  if (x.may_be_zero())
    y.error = std::isfinite(negative.value) ? std::max(x.error, negative.error) : kNotJudged;
  return y;
}

/// `y`, unless `operand` is so close to zero, where the function is singular, that any result may be right.
Real away_from_zero(Real operand, Real y) {
  return operand.bounded() && operand.may_have_either_sign() ? Real{y.value, kNotJudged} : y;
}

/// Besides a base of 0, pow jumps at a base of 1 if the exponent is not finite, at an exponent of 0 if the
/// base is 0 or not finite, and at each whole exponent of a negative base.
Real power(Real base, Real exponent) {
  exponent = exponent.without_either_zero();
  const bool tells_zeros_apart =
      std::fmod(exponent.value, 2) == -1 || (exponent.value < 0 && !exponent.is_exact());
  if (!tells_zeros_apart) base = base.without_either_zero();
  Real y = away_from_zero(base, pow(base, exponent));
  if (!std::isfinite(exponent.value)) y = away_from_zero({std::abs(base.value) - 1, base.error}, y);
  if (base.value == 0 || !std::isfinite(base.value)) y = away_from_zero(exponent, y);
  return base.value < 0 ? away_from_zero({exponent.value - std::round(exponent.value), exponent.error}, y)
                        : y;
}

Real softplus(Real x, const Functions& f) {
  const Real tail = f.exp(-abs(x));
  const Real formula = max(x, kZero) + f.log(kOne + tail);
  return formula.with_value(max(x, kZero).value + std::log1p(tail.value));
}

Real elu(Real x, Real alpha, const Functions& f) {
  const Real formula = alpha * (f.exp(min(x, kZero)) - kOne);
  return below_zero(x, formula.with_value(alpha.value * std::expm1(x.value)));
}

Real gelu(Real x) {
  const Real formula = kHalf * x * (kOne + erf(x * constant(1 / std::numbers::sqrt2)));
  return formula.with_value(0.5 * x.value * std::erfc(-x.value / std::numbers::sqrt2));
}

Real gelu_tanh(Real x, const Functions& f) {
  const Real inner = constant(std::sqrt(2 / std::numbers::pi)) * (x + constant(0.044715) * x * x * x);
  const Real formula = kHalf * x * (kOne + f.tanh(inner));
  // The same function, in a form that does not cancel in the negative tail.
  return formula.with_value(x.value / (1 + std::exp(-2 * inner.value)));
}

Real hard_sigmoid(Real x, Real alpha, Real beta) { return min(max(alpha * x + beta, kZero), kOne); }

/// The usual slope of hard_swish's ramp is a sixth, which f32 does not hold.
Real ramp_slope(const Unary& unary) {
  return unary.alpha == 1.0F / 6 ? constant(1.0 / 6) : Real{unary.alpha};
}

Real times_alpha(const Unary& unary, Real x) {
  return unary.alpha == 1 ? x : held_in_f32(Real{unary.alpha} * held_in_f32(x));
}

/// IEEE 754 leaves one operation on exact operands no choice where f32 holds its result. Masks are built so.
Real exact_where_held(Real a, Real b, Real y) {
  const auto is_held = [](double value) {
    return value == 0 || (std::abs(value) >= kFlush && std::abs(value) <= kLargestF32 &&
                          static_cast<float>(value) == value);
  };
  return a.is_exact() && b.is_exact() && is_held(a.value) && is_held(b.value) && is_held(y.value)
             ? Real{y.value}.with_either_zero(a.error + b.error > 0)
             : y;
}

double sign_of(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }

/// The output whose elements are `result(the element of x, position)`. Only an earlier node leaves a zero's
/// sign in doubt.
template <class Result>
Arrays with_poles_in(const Input& x, const Shape& shape, const Result& result) {
  if (x.errors == nullptr)
    return only(
        tabulate(shape, 1, [&](Dim position) { return result(x.broadcast(position, shape), position); }));
  Array y = tabulate(shape, 1, [&](Dim position) { return x.broadcast(position, shape); });
  update_across_poles(y, result);
  return only(std::move(y));
}

/// What kind of number it is stays certain, as long as its error is bounded.
Real is_of_kind(Real x, bool holds) { return {holds ? 1.0 : 0.0, x.bounded() ? 0 : kNotJudged}; }

Real compared(Real a, Real b, bool holds) {
  return a.bounded() && b.bounded() ? truth(holds, may_tie(a, b)) : Real{holds ? 1.0 : 0.0, kNotJudged};
}

/// It jumps at each multiple of b, but is exact between them unless the signs make it add b.
Real modulo(Real a, Real b, bool like_c) {
  const double exact = std::fmod(a.value, b.value);
  Real y{exact, a.error + times(std::trunc(a.value / b.value), b.error)};
  if (!a.bounded() || !b.bounded() || b.may_be_zero() || y.may_be_zero() || may_tie(abs(y), abs(b)))
    y.error = kNotJudged;
  if (std::isnan(exact) && y.bounded()) return {exact, 0};
  return like_c || exact == 0 || std::signbit(exact) == std::signbit(b.value) ? y : y + b;
}

bool touches(Real a, Real b) { return a.value == b.value || may_tie(a, b); }

/// The slope of a function with a kink where x is `kink`.
Term either_side(Real x, Real kink, const Term& below, const Term& above) {
  if (touches(x, kink)) return {below.value, below.value, above.value};
  return x.value < kink.value ? below : above;
}

/// The slope of a function that is flat outside a range of x.
Term only_between(Real x, Real lowest, Real highest, Real slope) {
  if (lowest.value > highest.value) return kZero;
  return either_side(x, lowest, kZero, either_side(x, highest, slope, kZero));
}

Real gelu_slope(Real x, const Functions& f) {
  const Real density = constant(std::numbers::inv_sqrtpi / std::numbers::sqrt2) * f.exp(-kHalf * x * x);
  return kHalf * (kOne + erf(x * constant(1 / std::numbers::sqrt2))) + x * density;
}

Real gelu_tanh_slope(Real x, const Functions& f) {
  const Real factor = constant(std::sqrt(2 / std::numbers::pi));
  const Real t = f.tanh(factor * (x + constant(0.044715) * x * x * x));
  const Real inner_slope = factor * (kOne + constant(3 * 0.044715) * held_in_f32(x * x));
  return kHalf * (kOne + t) + kHalf * held_in_f32(x * inner_slope) * (kOne - t * t);
}

Term slope_of(const Binary& binary, bool in_first, Real a, Real b, const BackwardContext& context);

/// From the result, wherever kernels commonly keep that instead of x.
Term slope_of(const Unary& unary, Real x, const BackwardContext& context) {
  using enum Unary::Op;
  const Functions& f = context.functions;
  const Real alpha{unary.alpha};
  const auto of_result = [&](const auto& slope) {
    return slope(held_in_f32(context.saved(apply(unary, x, f))));
  };
  switch (unary.op) {
    case relu: return either_side(x, kZero, kZero, kOne);
    case leaky_relu: return either_side(x, kZero, alpha, kOne);
    case elu: return either_side(x, kZero, of_result([&](Real y) { return y + alpha; }), kOne);
    case gelu:
      return unary.approximate == Unary::Approximation::tanh ? gelu_tanh_slope(x, f) : gelu_slope(x, f);
    case tanh: return of_result([](Real y) { return kOne - y * y; });
    case sigmoid: return of_result([](Real y) { return y * (kOne - y); });
    case swish: {
      const Real inner = times_alpha(unary, x);
      const Real s = f.sigmoid(inner);
      return s * (kOne + inner * (kOne - s));
    }
    case mish: {
      const Real t = f.tanh(naive::softplus(x, f));
      return t + x * f.sigmoid(x) * (kOne - t * t);
    }
    case softplus: return f.sigmoid(times_alpha(unary, x));
    case hard_sigmoid: return only_between(alpha * x + Real{unary.beta}, kZero, kOne, alpha);
    case hard_swish: {
      const Real rise = ramp_slope(unary);
      const Real ramp = rise * x + Real{unary.beta};
      const Real between = Real{2 * rise.value, 2 * rise.error} * x + Real{unary.beta};
      return either_side(ramp, kZero, kZero, either_side(ramp, kOne, between, kOne));
    }
    case clip:
      return only_between(x, {unary.min.value_or(-kInfinity)}, {unary.max.value_or(kInfinity)}, kOne);
    case abs: return touches(x, kZero) ? Term(kZero, -kOne, kOne) : Real{std::copysign(1.0, x.value)};
    case neg: return -kOne;
    case sqrt: return of_result([&](Real y) { return f.divide(kHalf, y); });
    case exp: return of_result([](Real y) { return y; });
    case log: return away_from_zero(x, f.divide(kOne, x));
    case erf: return constant(2 * std::numbers::inv_sqrtpi) * f.exp(-x * x);
    case reciprocal: return of_result([](Real y) { return -y * y; });
    case rsqrt: return of_result([](Real y) { return -kHalf * held_in_f32(y * y * y); });
    case sin: return f.cos(x);
    case cos: return -f.sin(x);
    case square: return held_in_f32(x + x);
    case affine: return alpha;
    case Unary::Op::power:
      return times_alpha(unary, slope_of(Binary::Op::pow, true, x, {unary.beta}, context).value);
    default: __builtin_unreachable();  // The rest have no gradient.
  }
}

/// In the first operand, or in the second. Frameworks make these of several operators.
Term slope_of(const Binary& binary, bool in_first, Real a, Real b, const BackwardContext& context) {
  using enum Binary::Op;
  const Functions& f = context.functions;
  const auto kept = [&](Real x) { return held_in_f32(context.saved(x)); };
  switch (binary.op) {
    case add: return kOne;
    case sub: return in_first ? kOne : -kOne;
    case mul: return in_first ? b : a;
    case div:
      if (in_first) return away_from_zero(b, f.divide(kOne, b));
      return away_from_zero(b * b, held_in_f32(b * b).bounded()
                                       ? -kept(f.divide(kept(f.divide(a, b)), b))
                                       : Real{-a.value / b.value / b.value, kUnbounded});
    case pow: {
      const Real lower = kept(exact_where_held(b, kOne, b - kOne));
      const Real slope = kept(in_first ? b * kept(power(a, lower)) : kept(power(a, b)) * kept(f.log(a)));
      // Formulas multiply 0 by infinity there.
      return a.value == 0 && (!in_first || b.value < 1) ? Real{slope.value, kNotJudged} : slope;
    }
    case prelu: return in_first ? either_side(a, kZero, b, kOne) : naive::min(a, kZero);
    case mod: {
      if (in_first) return kOne;
      const Real ratio = a / b;
      const auto times_taken = [&](double errors) {
        const double near = ratio.value + errors * ratio.error;
        return kept({binary.fmod ? -std::trunc(near) : -std::floor(near)});
      };
      const Term slope(times_taken(0), times_taken(-kErrorFactor), times_taken(kErrorFactor));
      return times_taken(-kErrorFactor).value == times_taken(kErrorFactor).value ? slope.value : slope;
    }
    default: __builtin_unreachable();  // The rest choose an operand, or have no gradient.
  }
}

/// Kernels differ on a slope at an infinity, where formulas often give NaN, and on the branch that NaN takes.
Term unless_disputed(const Term& slope, std::initializer_list<Real> operands) {
  const bool has_nan = std::ranges::any_of(operands, [](Real x) { return std::isnan(x.value); });
  const bool has_infinity = std::ranges::any_of(operands, [](Real x) { return std::isinf(x.value); });
  const bool is_disputed = std::isnan(slope.value.value) ? has_infinity && !has_nan : has_nan;
  return is_disputed ? Real{slope.value.value, kNotJudged} : slope;
}

}  // namespace

Real apply(const Unary& unary, Real x, const Functions& functions) {
  using enum Unary::Op;
  const Real alpha{unary.alpha};
  const Real plain_x = x.without_either_zero();
  switch (unary.op) {
    case relu: return max(x, kZero);
    case leaky_relu: return below_zero(x, alpha * x);
    case elu: return naive::elu(x, alpha, functions);
    case gelu:
      return unary.approximate == Unary::Approximation::tanh ? gelu_tanh(x, functions) : naive::gelu(x);
    case tanh: return functions.tanh(x);
    case sigmoid: return functions.sigmoid(x);
    case swish: return x * functions.sigmoid(unary.alpha == 1 ? x : alpha * x);
    case mish: return x * functions.tanh(naive::softplus(x, functions));
    case softplus: {
      const Real y = naive::softplus(times_alpha(unary, x), functions);
      return unary.alpha == 1 ? y : away_from_zero(alpha, y / alpha);
    }
    case hard_sigmoid: return naive::hard_sigmoid(x, alpha, {unary.beta});
    case hard_swish: return x * naive::hard_sigmoid(x, ramp_slope(unary), {unary.beta});
    case clip: return min(max(x, {unary.min.value_or(-kInfinity)}), {unary.max.value_or(kInfinity)});
    case abs: return naive::abs(x);
    case neg: return -x;
    case sqrt: return away_from_zero(plain_x, functions.sqrt(plain_x));
    case exp: return functions.exp(x);
    case log: return away_from_zero(plain_x, functions.log(plain_x));
    case erf: return naive::erf(x);
    case reciprocal: return away_from_zero(x, functions.divide(kOne, x));
    case rsqrt: return away_from_zero(x, functions.rsqrt(x));
    case sin: return functions.sin(x);
    case cos: return functions.cos(x);
    case floor: return stepwise([](double at) { return std::floor(at); }, x);
    case ceil: return stepwise([](double at) { return std::ceil(at); }, x);
    case round: return stepwise([](double at) { return std::nearbyint(at); }, x);
    case trunc: return stepwise([](double at) { return std::trunc(at); }, x);
    case sign: return stepwise(sign_of, x).with_either_zero(std::signbit(x.value));
    case logical_not: return compared(x, kZero, x.value == 0);
    case is_nan: return is_of_kind(x, std::isnan(x.value));
    case is_inf:
      return is_of_kind(x,
                        std::isinf(x.value) && (x.value < 0 ? unary.detect_negative : unary.detect_positive));
    case square: return x * x;
    case affine: return times_alpha(unary, x) + Real{unary.beta};
    case Unary::Op::power: return times_alpha(unary, naive::power(x, {unary.beta}));
  }
  __builtin_unreachable();
}

Real apply(const Binary& binary, Real a, Real b, const Functions& functions) {
  using enum Binary::Op;
  switch (binary.op) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return away_from_zero(b.value == 0 && b.error == 0 ? a : b, functions.divide(a, b));
    case min: return naive::min(a, b);
    case max: return naive::max(a, b);
    case pow: return power(a, b);
    case prelu: return below_zero(a, a * b);
    case mod: return modulo(a, b.without_either_zero(), binary.fmod);
    case equal: return compared(a, b, a.value == b.value);
    case less: return compared(a, b, a.value < b.value);
    case less_or_equal: return compared(a, b, a.value <= b.value);
    case greater: return compared(a, b, a.value > b.value);
    case greater_or_equal: return compared(a, b, a.value >= b.value);
    case not_equal: return compared(a, b, a.value != b.value);
    case logical_and: return naive::min(is_nonzero(a), is_nonzero(b));
    case logical_or: return naive::max(is_nonzero(a), is_nonzero(b));
    case logical_xor: return compared(is_nonzero(a), is_nonzero(b), (a.value != 0) != (b.value != 0));
  }
  __builtin_unreachable();
}

Arrays evaluate(const Unary& unary, const Context& context) {
  const Input& input = context.input(0);
  return with_poles_in(input, input.shape, [&](Real x, Dim) { return apply(unary, x, context.functions); });
}

Arrays differentiate(const Unary& unary, const BackwardContext& context) {
  const Input& x = context.input(0);
  Total dx(x.shape, context);
  parallel_for(element_count(x.shape), 3 * kElementCost, [&](Dim i) {
    const Term slope = slope_of(unary, x[i], context);
    dx.add(i, chain(context.dy()[i], unary.op == Unary::Op::neg ? slope : unless_disputed(slope, {x[i]})));
  });
  return only(dx.take());
}

Arrays evaluate(const Binary& binary, const Context& context) {
  const Shape& shape = context.output_shape();
  if (binary.op == Binary::Op::div || binary.op == Binary::Op::pow) {
    const bool divides = binary.op == Binary::Op::div;
    return with_poles_in(context.input(divides ? 1 : 0), shape, [&](Real x, Dim position) {
      const Real other = context.input(divides ? 0 : 1).broadcast(position, shape);
      return apply(binary, divides ? other : x, divides ? x : other, context.functions);
    });
  }
  return only(tabulate(shape, std::ssize(context.inputs), [&](Dim position) {
    Real y = context.input(0).broadcast(position, shape);
    for (size_t i = 1; i < context.inputs.size(); ++i) {
      const Real a = y;
      const Real b = context.input(i).broadcast(position, shape);
      y = apply(binary, a, b, context.functions);
      if (binary.op <= Binary::Op::mul && round_to(context.output_type, y.value) == y.value)
        y = exact_where_held(a, b, y);
    }
    return y;
  }));
}

Arrays differentiate(const Binary& binary, const BackwardContext& context) {
  const Shape& shape = context.output_shape();
  const Dim count = element_count(shape);
  const auto is_broadcast = [&](size_t input) { return element_count(context.input(input).shape) < count; };
  Totals totals(context);
  for_each_item(
      std::ranges::none_of(context.pass.wanted(), is_broadcast), count, 4 * kElementCost, [&](Dim i) {
        const Real dy = context.dy()[i];
        if (binary.op == Binary::Op::min || binary.op == Binary::Op::max) {
          std::vector<Place> places;
          for (const auto& input : context.inputs)
            places.push_back({places.size(), broadcast_position(i, shape, input.value().shape)});
          return totals.give_to_extreme(places, binary.op == Binary::Op::max, dy);
        }
        const Real a = context.input(0).broadcast(i, shape);
        const Real b = context.input(1).broadcast(i, shape);
        for (const size_t input : context.pass.wanted()) {
          const Term slope = slope_of(binary, input == 0, a, b, context);
          const Term term = chain(dy, binary.op <= Binary::Op::mul ? slope : unless_disputed(slope, {a, b}));
          // Frameworks store the terms, and sum them in another step.
          totals.add_broadcast(input, i, shape, is_broadcast(input) ? term.map(context.saved) : term);
        }
      });
  return totals.take();
}

Arrays evaluate(const Where& /*where*/, const Context& context) {
  const Shape& shape = context.output_shape();
  return only(tabulate(shape, 3, [&](Dim position) {
    const Real condition = is_nonzero(context.input(0).broadcast(position, shape));
    const auto branch = [&](bool holds) { return context.input(holds ? 1 : 2).broadcast(position, shape); };
    const Real taken = branch(condition.value != 0);
    return condition.error == 0 ? taken : either(taken, branch(condition.value == 0));
  }));
}

}  // namespace ulpbench::naive

// Elementary functions over the whole f32 range. Highway's own are wrong outside a documented range.
// The polynomials are minimax fits with f32 coefficients, lowest power first. f64 lanes go to libm.
// "Swept" is the largest error of a normal result over all 2^32 inputs on AVX2, from `ulpbench sweep`.
#if defined(ULPBENCH_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ULPBENCH_SIMD_MATH_INL_H
#undef ULPBENCH_SIMD_MATH_INL_H
#else
#define ULPBENCH_SIMD_MATH_INL_H
#endif

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Integers = Vector<int32_t>;

/// ln 2 in two parts; the first is short enough that its product with an exponent is exact.
constexpr float kLn2High = 0x1.62e4p-1F;
constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

template <class V, class Function>
HWY_INLINE V each_lane(V x, const Function& function) {
  const hn::DFromV<V> d;
  HWY_ALIGN hn::TFromD<decltype(d)> lanes[hn::MaxLanes(d)];
  hn::Store(x, d, lanes);
  for (auto& lane : lanes) lane = function(lane);
  return hn::Load(d, lanes);
}

template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(x, constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(x, constant));
  }
}

HWY_INLINE Floats power_of_two(Integers exponent) {
  return hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(exponent + hn::Set(Tag<int32_t>(), 127)));
}

/// e^x = 2^exponent * (1 + fraction)
struct SplitExp {
  Integers exponent;
  Floats float_exponent;
  Floats fraction;
};

HWY_INLINE SplitExp split_exp(Floats x) {
  const Floats rounder = splat(x, 0x1.8p23);  // Adding it leaves the nearest integer in the low bits.
  const Floats shifted = hn::MulAdd(x, splat(x, std::numbers::log2e), rounder);
  const Floats n = shifted - rounder;
  const Floats r = hn::NegMulAdd(n, splat(x, kLn2Low), hn::NegMulAdd(n, splat(x, kLn2High), x));
  const Floats series = polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366272F, 0.0013870696F);
  return {hn::BitCast(Tag<int32_t>(), shifted) - hn::BitCast(Tag<int32_t>(), rounder), n,
          hn::MulAdd(r * r, series, r)};
}

/// For x <= 89.
HWY_INLINE Floats exp_without_overflow(Floats x) {
  const SplitExp split = split_exp(at_least(x, -104));
#if HWY_TARGET == HWY_AVX3
  // The same bits in one instruction.
  return Floats{_mm512_scalef_ps((split.fraction + splat(x, 1)).raw, split.float_exponent.raw)};
#else
  // Two factors, so that subnormal and infinite results come from an ordinary multiplication.
  const Integers half = hn::ShiftRight<1>(split.exponent);
  const Floats first = power_of_two(half);
  return hn::MulAdd(split.fraction, first, first) * power_of_two(split.exponent - half);
#endif
}
HWY_INLINE Doubles exp_without_overflow(Doubles x) {
  return each_lane(x, [](double lane) { return std::exp(lane); });
}

/// Swept: 1.03 ULP.
HWY_INLINE Floats exp(Floats x) { return exp_without_overflow(at_most(x, 89)); }
HWY_INLINE Doubles exp(Doubles x) { return exp_without_overflow(x); }

/// For |x| <= 80. Swept in elu: 0.95 ULP.
HWY_INLINE Floats expm1(Floats x) {
  const SplitExp split = split_exp(x);
  const Floats scale = power_of_two(split.exponent);
  return hn::MulAdd(split.fraction, scale, scale - splat(x, 1));
}
HWY_INLINE Doubles expm1(Doubles x) {
  return each_lane(x, [](double lane) { return std::expm1(lane); });
}

/// Swept: 0.88 ULP.
HWY_INLINE Floats log(Floats x) {
  const Tag<int32_t> integers;
  const auto subnormal = x < splat(x, 0x1p-126);
  const Integers bits = hn::BitCast(integers, hn::IfThenElse(subnormal, x * splat(x, 0x1p23), x));
  // x = 2^exponent * (1 + f), with 1 + f in [2/3, 4/3).
  const Integers exponent = hn::ShiftRight<23>(bits - hn::BitCast(integers, splat(x, 2.0 / 3)));
  const Floats f = hn::BitCast(Tag<float>(), bits - hn::ShiftLeft<23>(exponent)) - splat(x, 1);
  const Floats n = hn::ConvertTo(Tag<float>(), exponent) - hn::IfThenElseZero(subnormal, splat(x, 23));
  const Floats series = polynomial(f, -0.5F, 0.33333215F, -0.24999802F, 0.20010445F, -0.16680317F, 0.1400534F,
                                   -0.12186468F, 0.13986707F, -0.12882605F);
  Floats y = hn::MulAdd(n, splat(x, kLn2High), f + hn::MulAdd(f * f, series, n * splat(x, kLn2Low)));
  const Floats infinity = splat(x, std::numeric_limits<double>::infinity());
  y = hn::IfThenElse(x < infinity, y, x);
  y = hn::IfThenElse(x == splat(x, 0), hn::Neg(infinity), y);
  return hn::IfThenElse(x < splat(x, 0), hn::NaN(Tag<float>()), y);
}
HWY_INLINE Doubles log(Doubles x) {
  return each_lane(x, [](double lane) { return std::log(lane); });
}

/// Swept: 0.99 ULP.
HWY_INLINE Floats erf(Floats x) {
  const Floats t = at_most(hn::Abs(x), 4);
  const Floats small = hn::MulAdd(t,
                                  polynomial(t * t, 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F,
                                             0.005187162F, -0.0007997853F, 7.806903e-05F),
                                  t);
  // From 1 on, the polynomial is ln(erfc t) / t.
  const Floats large = hn::Neg(expm1(t * polynomial(t, -1.1287177F, -0.63487315F, -0.10669381F, 0.024154218F,
                                                    -0.0038277938F, 0.00036851258F, -1.5825444e-05F)));
  return hn::CopySignToAbs(hn::IfThenElse(t < splat(x, 1), small, large), x);
}
HWY_INLINE Doubles erf(Doubles x) {
  return each_lane(x, [](double lane) { return std::erf(lane); });
}

/// The standard normal distribution function. Swept in gelu: 0.26 of the tolerance, which in the negative
/// tail is absolute.
HWY_INLINE Floats normal_cdf(Floats x) {
  constexpr float kEnd = 12.8F;  // Soon after, the tail is no normal number.
  const Floats t = at_most(hn::Abs(x), kEnd);
  // The polynomial is log2(erfc(t / sqrt 2)) / t, in two halves that do not wait for each other.
  const Floats square = t * t;
  const Floats slope = hn::MulAdd(
      polynomial(square, -0.4591951F, 0.0071342583F, -0.00017398053F, -4.550037e-06F, -5.2320535e-09F), t,
      polynomial(square, -1.1511064F, -0.052542634F, -0.00018626734F, 4.176049e-05F, 2.451467e-07F));
  const Floats rounder = splat(x, 0x1.8p23 - 1);  // With the halving of erfc.
  const Floats shifted = hn::MulAdd(t, slope, rounder);
  const Floats power = polynomial(hn::MulAdd(t, slope, rounder - shifted), 1.0F, 0.693147F, 0.24022247F,
                                  0.055507112F, 0.009671294F, 0.0013269406F);
  const Floats tail = hn::BitCast(Tag<float>(), hn::BitCast(Tag<int32_t>(), power) +
                                                    hn::ShiftLeft<23>(hn::BitCast(Tag<int32_t>(), shifted)));
  return hn::IfThenElse(x < splat(x, 0), hn::IfThenElseZero(t < splat(x, kEnd), tail), splat(x, 1) - tail);
}
HWY_INLINE Doubles normal_cdf(Doubles x) {
  return each_lane(x, [](double lane) { return std::erfc(-lane / std::numbers::sqrt2) / 2; });
}

/// Swept: 2.57 ULP.
template <class V>
HWY_INLINE V tanh(V x) {
  const V grown = expm1(splat(x, 2) * at_most(hn::Abs(x), 20));
  return hn::CopySignToAbs(grown / (grown + splat(x, 2)), x);
}

/// Swept: 2.4 ULP.
template <class V>
HWY_INLINE V sigmoid(V x) {
  const V small = exp_without_overflow(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat(x, 0), small, splat(x, 1)) / (splat(x, 1) + small);
}

/// Swept: 2.03 ULP.
template <class V>
HWY_INLINE V softplus(V x) {
  const V small = exp_without_overflow(hn::Neg(hn::Abs(x)));
  const V sum = splat(x, 1) + small;
  // The last term restores what rounding the sum lost.
  return at_least(x, 0) + (log(sum) + (small - (sum - splat(x, 1))) / sum);
}

/// x tanh(softplus x), where tanh(ln(1 + e)) = e (e + 2) / (e (e + 2) + 2). Swept: 47 ULP, where e is
/// subnormal.
template <class V>
HWY_INLINE V mish(V x) {
  const V e = exp_without_overflow(at_most(x, 20));
  const V product = e * (e + splat(x, 2));
  return x * (product / (product + splat(x, 2)));
}

/// (1 + tanh z) / 2 = sigmoid(2 z). Swept: 214 ULP, far out in the negative tail.
template <class V>
HWY_INLINE V gelu_tanh(V x) {
  const double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * hn::MulAdd(x * x, splat(x, 0.044715 * linear), splat(x, linear)));
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

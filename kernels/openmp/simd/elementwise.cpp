#include <cmath>
#include <limits>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

template <class V>
HWY_INLINE V if_negative(V x, V then) {
  return hn::IfThenElse(x < splat(x, 0), then, x);
}

template <class V>
HWY_INLINE V hard_sigmoid(V x, double alpha, double beta) {
  return at_most(at_least(x * splat(x, alpha) + splat(x, beta), 0), 1);
}

template <class V, class Mask>
HWY_INLINE V one_if(V like, Mask holds) {
  return hn::IfThenElseZero(holds, splat(like, 1));
}

/// NaN is true.
template <class V>
HWY_INLINE auto is_true(V x) {
  return hn::Not(x == splat(x, 0));
}

template <class T>
T modulo(T a, T b, bool like_c) {
  const T rest = std::fmod(a, b);
  return like_c || rest == 0 || (rest < 0) == (b < 0) ? rest : rest + b;
}

template <class T>
void unary(const Unary& layer, const T* x, T* y, Dim count) {
  using V = Vector<T>;
  using Op = Unary::Op;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float alpha = layer.alpha;
  const float beta = layer.beta;
  const float least = layer.min.value_or(-kInfinity);
  const float most = layer.max.value_or(kInfinity);
  const auto apply = [&](const auto& function) HWY_ATTR { map(x, y, count, function); };
  switch (layer.op) {
    case Op::relu: return apply([](V v) HWY_ATTR { return hn::IfThenZeroElse(v < splat(v, 0), v); });
    case Op::leaky_relu: return apply([=](V v) HWY_ATTR { return if_negative(v, v * splat(v, alpha)); });
    case Op::elu:
      return apply([=](V v) HWY_ATTR {
        return if_negative(v, splat(v, alpha) * expm1(at_most(at_least(v, -80), 0)));
      });
    case Op::gelu:
      if (layer.approximate == Unary::Approximation::tanh)
        return apply([](V v) HWY_ATTR { return gelu_tanh(v); });
      return apply([](V v) HWY_ATTR { return v * normal_cdf(v); });
    case Op::tanh: return apply([](V v) HWY_ATTR { return tanh(v); });
    case Op::sigmoid: return apply([](V v) HWY_ATTR { return sigmoid(v); });
    case Op::swish: return apply([=](V v) HWY_ATTR { return v * sigmoid(v * splat(v, alpha)); });
    case Op::mish: return apply([](V v) HWY_ATTR { return mish(v); });
    case Op::softplus:
      if (alpha == 1) return apply([](V v) HWY_ATTR { return softplus(v); });
      return apply([=](V v) HWY_ATTR { return softplus(v * splat(v, alpha)) / splat(v, alpha); });
    case Op::hard_sigmoid: return apply([=](V v) HWY_ATTR { return hard_sigmoid(v, alpha, beta); });
    case Op::hard_swish: return apply([=](V v) HWY_ATTR { return v * hard_sigmoid(v, alpha, beta); });
    case Op::clip: return apply([=](V v) HWY_ATTR { return at_most(at_least(v, least), most); });
    case Op::abs: return apply([](V v) HWY_ATTR { return hn::Abs(v); });
    case Op::neg: return apply([](V v) HWY_ATTR { return hn::Neg(v); });
    case Op::sqrt: return apply([](V v) HWY_ATTR { return hn::Sqrt(v); });
    case Op::exp: return apply([](V v) HWY_ATTR { return exp(v); });
    case Op::log: return apply([](V v) HWY_ATTR { return log(v); });
    case Op::erf: return apply([](V v) HWY_ATTR { return erf(v); });
    case Op::reciprocal: return apply([](V v) HWY_ATTR { return splat(v, 1) / v; });
    case Op::rsqrt: return apply([](V v) HWY_ATTR { return splat(v, 1) / hn::Sqrt(v); });
    // A large argument needs the exact reduction that the C library has.
    case Op::sin: return void(std::transform(x, x + count, y, [](T at) { return std::sin(at); }));
    case Op::cos: return void(std::transform(x, x + count, y, [](T at) { return std::cos(at); }));
    case Op::floor: return apply([](V v) HWY_ATTR { return hn::Floor(v); });
    case Op::ceil: return apply([](V v) HWY_ATTR { return hn::Ceil(v); });
    case Op::round: return apply([](V v) HWY_ATTR { return hn::Round(v); });
    case Op::trunc: return apply([](V v) HWY_ATTR { return hn::Trunc(v); });
    case Op::sign:
      return apply([](V v) HWY_ATTR {
        return hn::IfThenElse(v > splat(v, 0), splat(v, 1), if_negative(v, splat(v, -1)));
      });
    case Op::logical_not: return apply([](V v) HWY_ATTR { return one_if(v, v == splat(v, 0)); });
    case Op::is_nan: return apply([](V v) HWY_ATTR { return one_if(v, hn::IsNaN(v)); });
    case Op::square: return apply([](V v) HWY_ATTR { return v * v; });
    case Op::affine: return apply([=](V v) HWY_ATTR { return v * splat(v, alpha) + splat(v, beta); });
    case Op::power:
      return void(std::transform(x, x + count, y, [=](T at) { return alpha * std::pow(at, T{beta}); }));
    case Op::is_inf:
      return apply([low = layer.detect_negative ? -kInfinity : NAN,
                    high = layer.detect_positive ? kInfinity : NAN](V v)
                       HWY_ATTR { return one_if(v, hn::Or(v == splat(v, low), v == splat(v, high))); });
  }
}

template <class T>
void combine(Binary binary, const T* a, Second<T> second, Clamp limits, T* y, Dim count) {
  using V = Vector<T>;
  using Op = Binary::Op;
  const Clamper<T> clamp(limits);
  const auto for_each_row = [&](const auto& visit) HWY_ATTR {
    const T* b = second.values;
    for (Dim row = 0; row < second.rows; ++row, a += count, b += second.row_step, y += count) visit(b);
  };
  const auto apply = [&](const auto& function) HWY_ATTR {
    for_each_row([&](const T* b) HWY_ATTR {
      if (second.repeats)
        return map(a, y, count,
                   [=, v = hn::Set(Tag<T>(), *b)](V u) HWY_ATTR { return clamp(function(u, v)); });
      for_each_vector<T>(0, count,
                         [=](auto at) HWY_ATTR { at.store(clamp(function(at.load(a), at.load(b))), y); });
    });
  };
  const auto one_by_one = [&](const auto& function) HWY_ATTR {
    for_each_row([&](const T* b) HWY_ATTR {
      for (Dim i = 0; i < count; ++i) y[i] = function(a[i], b[second.repeats ? 0 : i]);
      map(y, y, count, clamp);
    });
  };
  switch (binary.op) {
    case Op::add: return apply([](V u, V v) HWY_ATTR { return u + v; });
    case Op::sub: return apply([](V u, V v) HWY_ATTR { return u - v; });
    case Op::mul: return apply([](V u, V v) HWY_ATTR { return u * v; });
    case Op::div: return apply([](V u, V v) HWY_ATTR { return u / v; });
    case Op::min: return apply([](V u, V v) HWY_ATTR { return minimum(u, v); });
    case Op::max: return apply([](V u, V v) HWY_ATTR { return maximum(u, v); });
    case Op::prelu: return apply([](V u, V v) HWY_ATTR { return if_negative(u, u * v); });
    // exp(b log a) in f32 would lose up to six bits.
    case Op::pow: return one_by_one([](T u, T v) { return std::pow(u, v); });
    case Op::mod: return one_by_one([&](T u, T v) { return modulo(u, v, binary.fmod); });
    case Op::equal: return apply([](V u, V v) HWY_ATTR { return one_if(u, u == v); });
    case Op::less: return apply([](V u, V v) HWY_ATTR { return one_if(u, u < v); });
    case Op::less_or_equal: return apply([](V u, V v) HWY_ATTR { return one_if(u, u <= v); });
    case Op::greater: return apply([](V u, V v) HWY_ATTR { return one_if(u, u > v); });
    case Op::greater_or_equal: return apply([](V u, V v) HWY_ATTR { return one_if(u, u >= v); });
    case Op::not_equal: return apply([](V u, V v) HWY_ATTR { return one_if(u, hn::Not(u == v)); });
    case Op::logical_and:
      return apply([](V u, V v) HWY_ATTR { return one_if(u, hn::And(is_true(u), is_true(v))); });
    case Op::logical_or:
      return apply([](V u, V v) HWY_ATTR { return one_if(u, hn::Or(is_true(u), is_true(v))); });
    case Op::logical_xor:
      return apply([](V u, V v) HWY_ATTR { return one_if(u, hn::Xor(is_true(u), is_true(v))); });
  }
}

void fill_elementwise(ForBothTypes<ElementwiseRoutines>* tables) {
  *tables = {{unary<float>, combine<float>}, {unary<double>, combine<double>}};
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_elementwise);

const ForBothTypes<ElementwiseRoutines>& elementwise_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_elementwise));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

#include "reference/naive/real.h"

#include <algorithm>
#include <numbers>

namespace ulpbench::naive {
namespace {

/// Whether `value`, which is function(a), overflows even f64, though a kernel's need not overflow f32.
template <class Function>
bool may_escape_overflow(const Function& function, Real a, double value) {
  const double reach = kErrorFactor * a.error;
  return std::isinf(value) && a.bounded() &&
         std::min(std::abs(function(a.value - reach)), std::abs(function(a.value + reach))) <= kLargestF32;
}

/// A library function is allowed two roundings.
template <class Function>
Real library_function(const Function& function, Real a, double value, double slope, double scale = 1) {
  if (may_escape_overflow(function, a, value)) return {value, kUnbounded};
  return step(value, a, inherited_through(function, a, value, slope, scale), 2);
}

bool are_both_zeros(Real a, Real b) {
  return a.value == b.value && std::signbit(a.value) != std::signbit(b.value);
}

}  // namespace

Real max(Real a, Real b) {
  // Most operands are exact, and which is larger cannot be predicted.
  if (a.error + b.error == 0 && std::islessgreater(a.value, b.value)) return {std::max(a.value, b.value)};
  const double value = std::isnan(a.value) || a.value > b.value ? a.value : b.value;
  if (!a.bounded() || !b.bounded()) return {value, a.error + b.error};
  if (!std::isfinite(value)) return {value, 0};
  const auto reach = [&](Real operand) { return operand.error - (value - operand.value) / kErrorFactor; };
  return Real{value, std::max({reach(a), reach(b), 0.0}), (reach(a) > reach(b) ? a : b).narrow_share}
      .with_either_zero(are_both_zeros(a, b));
}

Real either(Real a, Real b) {
  if (!a.bounded() || !b.bounded()) return {a.value, a.error + b.error};
  if (a.value == b.value || (std::isnan(a.value) && std::isnan(b.value)))
    return Real{a.value, std::max(a.error, b.error)}.with_either_zero(are_both_zeros(a, b));
  const double apart = std::abs(a.value - b.value);
  return {a.value, std::isfinite(apart) ? std::max(a.error, b.error + error_of_jump(apart)) : kNotJudged};
}

// Neither is anywhere steeper than 1, nor bends faster.
Real sin(Real a) {
  return step(std::sin(a.value), a,
              std::min(1.0, std::abs(std::cos(a.value)) + kErrorFactor * a.error) * a.error, 2);
}

Real cos(Real a) {
  return step(std::cos(a.value), a,
              std::min(1.0, std::abs(std::sin(a.value)) + kErrorFactor * a.error) * a.error, 2);
}

Real sqrt(Real a) {
  const double value = std::sqrt(a.value);
  if (a.error == 0) return step(value, a, 0);
  // It is steepest towards 0.
  const double least = std::sqrt(std::max(0.0, a.value - kErrorFactor * a.error));
  return step(value, a, std::min(a.error / (std::abs(value) + least), std::sqrt(a.error)));
}

Real exp(Real a) {
  const double value = std::exp(a.value);
  return library_function([](double x) { return std::exp(x); }, a, value, value);
}

Real log(Real a) {
  const auto function = [](double x) { return x > 0 ? std::log(x) : -kInfinity; };
  return library_function(function, a, std::log(a.value), 1 / a.value, a.value);
}

Real tanh(Real a) {
  const double value = std::tanh(a.value);
  return library_function([](double x) { return std::tanh(x); }, a, value, 1 - value * value);
}

Real erf(Real a) {
  const double slope = a.error == 0 ? 0 : 2 * std::numbers::inv_sqrtpi * std::exp(-a.value * a.value);
  return library_function([](double x) { return std::erf(x); }, a, std::erf(a.value), slope);
}

Real sigmoid(Real x) {
  const Real formula = Real{1} / (Real{1} + exp(-Real{x.value}));
  const auto function = [](double at) { return 1 / (1 + std::exp(-at)); };
  const double slope = formula.value * (1 - formula.value);
  if (!x.bounded()) return {formula.value, x.error};
  return Real{formula.value, inherited_through(function, x, formula.value, slope), x.narrow_share}
      .with_more_error(formula.error);
}

Real pow(Real base, Real exponent) {
  const double value = std::pow(base.value, exponent.value);
  const auto of_base = [&](double x) { return std::pow(x, exponent.value); };
  if (may_escape_overflow(of_base, base, value)) return {value, kUnbounded};
  const double by_base =
      inherited_through(of_base, base, value, times(exponent.value, value) / std::abs(base.value),
                        std::abs(base.value) / std::max(1.0, std::abs(exponent.value)));
  const double by_exponent = times(times(value, std::log(std::abs(base.value))), exponent.error);
  return step(value, base, by_base, exponent, by_exponent, 2);
}

}  // namespace ulpbench::naive

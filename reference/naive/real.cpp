#include "reference/naive/real.h"

#include <algorithm>
#include <numbers>

namespace ulpbench::naive {
namespace {

/// A library function is allowed two roundings.
Real library_function(Real a, double value, double slope) {
  return step(value, a, {}, times(slope, a.error), 2);
}

}  // namespace

Real max(Real a, Real b) {
  const double value = std::isnan(a.value) || a.value > b.value ? a.value : b.value;
  if (!a.bounded() || !b.bounded()) return {value, a.error + b.error};
  if (!std::isfinite(value)) return {value, 0};
  const auto reach = [&](Real operand) { return operand.error - (value - operand.value) / kErrorFactor; };
  return {value, std::max(reach(a), reach(b))};
}

Real sqrt(Real a) {
  const double value = std::sqrt(a.value);
  return step(value, a, {}, a.error == 0 ? 0 : std::min(a.error / (2 * std::abs(value)), std::sqrt(a.error)));
}

Real exp(Real a) {
  const double value = std::exp(a.value);
  return library_function(a, value, value);
}

Real log(Real a) { return library_function(a, std::log(a.value), 1 / a.value); }

Real tanh(Real a) {
  const double value = std::tanh(a.value);
  return library_function(a, value, 1 - value * value);
}

Real erf(Real a) {
  const double slope = a.error == 0 ? 0 : 2 * std::numbers::inv_sqrtpi * std::exp(-a.value * a.value);
  return library_function(a, std::erf(a.value), slope);
}

Real pow(Real base, Real exponent) {
  const double value = std::pow(base.value, exponent.value);
  const double by_base = times(times(exponent.value, value), base.error == 0 ? 0 : base.error / base.value);
  const double by_exponent = times(times(value, std::log(std::abs(base.value))), exponent.error);
  return step(value, base, exponent, by_base + by_exponent, 2);
}

}  // namespace ulpbench::naive

#include "reference/naive/functions.h"

namespace ulpbench::naive {

Functions::Functions(const Arithmetic& arithmetic) {
  for (size_t i = 0; i < stated_.size(); ++i) {
    stated_[i] = arithmetic.approximation_of(static_cast<Function>(i));
    is_any_stated_ = is_any_stated_ || stated_[i] != Approximation{};
  }
}

Real Functions::with_stated_error(Function function, Real x, Real y) const {
  if (!std::isfinite(y.value) || !std::isfinite(x.value)) return y;
  const auto& [ulp, ulp_per_unit, relative, absolute] = stated_[static_cast<size_t>(function)];
  const double largest = (ulp + ulp_per_unit * std::abs(x.value)) * ulp_at(DType::f32, y.value) +
                         relative * std::abs(y.value) + absolute;
  // Twice the stated error passes, since it need not average out: a softmax has it above and below the line.
  return y.with_more_error(2 * largest / kErrorFactor);
}

Real Functions::sigmoid(Real x) const {
  const Real y = naive::sigmoid(x);
  if (!is_any_stated_ || !std::isfinite(x.value)) return y;
  const Real half{x.value / 2};
  const double by_exp = divide({1}, Real{1} + exp({-x.value})).error - naive::sigmoid({x.value}).error;
  const double by_tanh = (tanh(half).error - naive::tanh(half).error) / 2;
  return y.with_more_error(std::max({0.0, by_exp, by_tanh}));
}

}  // namespace ulpbench::naive

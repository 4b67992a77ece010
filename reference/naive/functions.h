#pragma once

#include "reference/layers/arithmetic.h"
#include "reference/naive/real.h"

namespace ulpbench::naive {

/// The functions that a kernel may state to be approximate. By default they are those of real.h.
class Functions {
 public:
  Functions() = default;
  explicit Functions(const Arithmetic& arithmetic);

  [[nodiscard]] Real exp(Real x) const { return approximated(Function::exp, x, naive::exp(x)); }
  [[nodiscard]] Real log(Real x) const { return approximated(Function::log, x, naive::log(x)); }
  [[nodiscard]] Real tanh(Real x) const { return approximated(Function::tanh, x, naive::tanh(x)); }
  [[nodiscard]] Real sin(Real x) const { return approximated(Function::sin, x, naive::sin(x)); }
  [[nodiscard]] Real cos(Real x) const { return approximated(Function::cos, x, naive::cos(x)); }
  [[nodiscard]] Real sqrt(Real x) const { return approximated(Function::sqrt, x, naive::sqrt(x)); }
  [[nodiscard]] Real divide(Real a, Real b) const { return approximated(Function::div, b, a / b); }
  [[nodiscard]] Real rsqrt(Real x) const { return approximated(Function::rsqrt, x, divide({1}, sqrt(x))); }
  /// From exp or from tanh, whichever is the less accurate.
  [[nodiscard]] Real sigmoid(Real x) const;

 private:
  [[nodiscard]] Real approximated(Function function, Real x, Real y) const {
    return is_any_stated_ ? with_stated_error(function, x, y) : y;
  }
  [[nodiscard]] Real with_stated_error(Function function, Real x, Real y) const;

  std::array<Approximation, kFunctionNames.size()> stated_{};
  bool is_any_stated_ = false;
};

}  // namespace ulpbench::naive

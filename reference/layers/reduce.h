#pragma once

#include <array>

#include "reference/layers/definition.h"

namespace ulpbench {

/// Folds the given axes, or all of them, to one element each.
struct Reduce {
  enum class Op : uint8_t { sum, mean, max, min, l2, prod, l1, sum_square, log_sum, log_sum_exp, lp };
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_l2", "reduce_prod", "reduce_l1",
       "reduce_sum_square", "reduce_log_sum", "reduce_log_sum_exp", "reduce_lp"});

  Op op = Op::sum;
  Dims axes;
  bool keepdims = true;
  bool noop_with_empty_axes = false;
  // For lp: the sum of |x|^p, plus epsilon or at least epsilon, and then its p-th root.
  float p = 2;
  float epsilon = 0;
  bool epsilon_is_floor = false;
  bool root = true;

  static std::vector<Reduce> forms() { return each_op<Reduce>(); }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(op)]; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape&) {
    return operations_per_element(1, *inputs[0]);
  }

  /// In ascending order.
  [[nodiscard]] Dims reduced_axes(const Shape& x) const;

  /// The output's shape as keepdims gives it.
  [[nodiscard]] Shape kept_shape(const Shape& x) const;
};

}  // namespace ulpbench

#pragma once

#include <array>

#include "reference/layers/definition.h"

namespace ulpbench {

/// One function applied to each element.
struct Unary {
  enum class Op : uint8_t {
    relu,
    leaky_relu,
    elu,
    gelu,
    tanh,
    sigmoid,
    swish,
    mish,
    softplus,
    hard_sigmoid,
    hard_swish,
    clip,
    abs,
    neg,
    sqrt,
    exp,
    log,
    erf,
  };
  static constexpr std::array<std::string_view, 18> kNames = {
      "relu",         "leaky_relu", "elu",  "gelu", "tanh", "sigmoid", "swish", "mish", "softplus",
      "hard_sigmoid", "hard_swish", "clip", "abs",  "neg",  "sqrt",    "exp",   "log",  "erf"};
  enum class Approximation : uint8_t { none, tanh };

  /// With ONNX's default parameters.
  explicit Unary(Op function = Op::relu);

  Op op;
  float alpha = 1;
  float beta = 0.5F;
  std::optional<float> min;
  std::optional<float> max;
  Approximation approximate = Approximation::none;

  static std::vector<Unary> forms() { return each_op<Unary>(); }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(op)]; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  static Shapes output_shapes(const InputShapes& inputs) { return {*inputs[0]}; }
  static double operations(const InputShapes&, const Shape& output) {
    return operations_per_element(1, output);
  }
};

/// One function applied to each pair of elements, after broadcasting. min and max take any number of inputs.
struct Binary {
  enum class Op : uint8_t { add, sub, mul, div, min, max, pow, prelu };
  static constexpr std::array<std::string_view, 8> kNames = {"add", "sub", "mul", "div",
                                                             "min", "max", "pow", "prelu"};

  Op op = Op::add;

  static std::vector<Binary> forms() { return each_op<Binary>(); }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(op)]; }
  static Fields fields() { return {}; }
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output) {
    return operations_per_element(static_cast<double>(inputs.size() - 1), output);
  }
};

}  // namespace ulpbench

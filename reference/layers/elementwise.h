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
    reciprocal,
    rsqrt,
    sin,
    cos,
    floor,
    ceil,
    round,
    trunc,
    sign,
    logical_not,
    is_nan,
    is_inf,
    square,
    affine,
    power,
  };
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"relu",         "leaky_relu", "elu",    "gelu",   "tanh",   "sigmoid", "swish", "mish",  "softplus",
       "hard_sigmoid", "hard_swish", "clip",   "abs",    "neg",    "sqrt",    "exp",   "log",   "erf",
       "reciprocal",   "rsqrt",      "sin",    "cos",    "floor",  "ceil",    "round", "trunc", "sign",
       "not",          "is_nan",     "is_inf", "square", "affine", "power"});
  enum class Approximation : uint8_t { none, tanh };

  /// With ONNX's default parameters.
  explicit Unary(Op function = Op::relu);

  Op op;
  float alpha = 1;
  float beta = 0.5F;
  std::optional<float> min;
  std::optional<float> max;
  Approximation approximate = Approximation::none;
  bool detect_negative = true;
  bool detect_positive = true;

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
  enum class Op : uint8_t {
    add,
    sub,
    mul,
    div,
    min,
    max,
    pow,
    prelu,
    mod,
    equal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    not_equal,
    logical_and,
    logical_or,
    logical_xor
  };
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"add", "sub", "mul", "div", "min", "max", "pow", "prelu", "mod", "equal", "less", "less_or_equal",
       "greater", "greater_or_equal", "not_equal", "and", "or", "xor"});

  Binary(Op function = Op::add) : op(function) {}

  Op op;
  bool fmod = false;  ///< For mod: the result has the sign of the dividend, and not of the divisor.

  [[nodiscard]] bool gives_truth() const { return op >= Op::equal; }
  [[nodiscard]] bool takes_truth() const { return op >= Op::logical_and; }

  static std::vector<Binary> forms() { return each_op<Binary>(); }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(op)]; }
  Fields fields() {
    if (op != Op::mod) return {};
    return {{"fmod", &fmod}};
  }
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output) {
    return operations_per_element(static_cast<double>(inputs.size() - 1), output);
  }
};

/// X where the condition holds and Y elsewhere, after broadcasting.
struct Where {
  static std::string_view name() { return "where"; }
  static Fields fields() { return {}; }
  static Signature signature() {
    return {.inputs = {bool_port("condition", Port::Role::bias), {"X"}, {"Y"}},
            .outputs = {{"output"}},
            .is_linear = true};
  }
  static Shapes output_shapes(const InputShapes& inputs) { return Binary().output_shapes(inputs); }
  static double operations(const InputShapes&, const Shape&) { return 0; }
};

}  // namespace ulpbench

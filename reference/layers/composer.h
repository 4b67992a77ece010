// How a composition is written: each call adds a part.
#pragma once

#include "reference/layers/composition.h"

namespace ulpbench {

class Composer {
 public:
  using Value = Composition::Value;

  explicit Composer(const InputShapes& layer_inputs) : inputs(layer_inputs), shapes_(layer_inputs) {}

  const InputShapes& inputs;

  Value operator()(const Layer& layer, std::vector<Value> operands) {
    InputShapes shapes;
    for (const Value operand : operands) shapes.push_back(shapes_[operand]);
    return add({layer, std::move(operands), infer_shapes(layer, shapes)[0]});
  }
  Value operator()(Unary::Op op, Value x) { return (*this)(Unary(op), {x}); }
  Value operator()(Binary::Op op, Value a, Value b) { return (*this)(Binary(op), {a, b}); }
  Value constant(double value) { return add({.constant = value}); }
  Value reshaped(Value x, const Shape& target) { return (*this)(Reshape{{}, target, true}, {x}); }
  [[nodiscard]] Shape shape(Value x) const { return shapes_[x].value(); }

  /// Says that a kernel may keep a part in the type of an input, if that has 16 bits.
  void may_round_like(Value part, size_t input) {
    if (inputs[input] && part >= inputs.size()) parts_[part - inputs.size()].kept_like = input;
  }

  /// A part that was made for the same inputs.
  Value add(Composition::Part part) {
    shapes_.emplace_back(part.shape);
    parts_.push_back(std::move(part));
    return shapes_.size() - 1;
  }

  Composition giving(std::vector<Value> outputs, std::optional<size_t> saved_like = {}) {
    return {std::move(parts_), std::move(outputs), saved_like};
  }

 private:
  InputShapes shapes_;
  std::vector<Composition::Part> parts_;
};

Composition compose(const Recurrent& layer, Composer& make);

}  // namespace ulpbench

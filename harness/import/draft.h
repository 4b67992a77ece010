#pragma once

#include <functional>
#include <set>

#include "harness/import/primitive.h"
#include "harness/suite/case.h"

namespace ulpbench::importing {

/// The case that a primitive is becoming. Its methods throw InvalidInput for what no case can say.
class Draft {
 public:
  /// Takes a shape from oneDNN's axes to the case's.
  using Axes = std::function<Shape(const Shape&)>;

  explicit Draft(const Primitive& source)
      : primitive(source), changes(source.changes.begin(), source.changes.end()) {}

  Primitive primitive;
  Case test;
  std::set<std::string> changes;

  [[nodiscard]] const Memory& source(size_t index = 0) const;

  /// Adds the next input, with the scale and zero point of `argument`, if it names one.
  Operand& add_input(const Memory& memory, const Shape& shape, std::string_view argument = "");
  /// `shape` is in oneDNN's axes, of which `channel_mask` has those of the output's channels.
  void add_weights(const Shape& shape, int channel_mask, const Axes& to_case = std::identity(),
                   Dim swapped_axis = -1);
  void add_bias(const Shape& shape);
  void add_absent_input() { test.problem().inputs.emplace_back(); }
  /// An input that holds one value throughout.
  void add_constant(const Memory& memory, const Shape& shape, double value);
  /// Once the inputs are there. The shape is checked against the layer's.
  void add_output(const std::optional<Shape>& shape = std::nullopt);
  /// One after the first.
  void add_further_output(const Memory& memory);

  Unary eltwise(std::string_view algorithm, double alpha, double beta);
  PostOp& add_post_op(Binary::Op op, const Memory& memory, const Shape& shape);
  /// For softmax and the norms, whose result oneDNN multiplies by it. It comes before the other post-ops.
  void add_source_scale();
  /// Unless it is 1.
  void state_scale(Operand& operand, double value);
  void add_stated_post_ops();

  /// Replaces the finished forward problem by the backward pass that the primitive asks for.
  void turn_backward();

  /// Throws if the primitive has a scale or zero point that no tensor has taken.
  void require_quantization_taken() const;

 private:
  Operand operand(std::string name, const Memory& memory, const Shape& shape);
  void quantize(Operand& operand, std::string_view argument, const Shape& shape, int channel_mask,
                const Axes& to_case);
  void state_parameter(const Operand& operand, std::optional<Tensor>& parameter, DType dtype, double value);
  void add_sum_post_op(const std::vector<std::string>& parts);
  void add_stated_post_op(const std::vector<std::string>& parts);

  size_t parameters_taken_ = 0;
};

/// Nothing for a name that is not one of oneDNN's algorithms with two operands.
std::optional<Binary::Op> binary_named(std::string_view algorithm);

/// `shape` with 1 on each axis whose bit is not in the mask.
Shape masked(Shape shape, Dim mask);

}  // namespace ulpbench::importing

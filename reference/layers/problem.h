#pragma once

#include "reference/layers/arithmetic.h"
#include "reference/layers/layer.h"
#include "reference/tensor/tensor.h"

namespace ulpbench {

/// Which of a library's operations is to run a step, where several can. The result is the same.
enum class Binding : uint8_t {
  usual,
  inner_product,  ///< For a gemm, or a conv whose kernel is the whole image.
  sum,  ///< For an add and its post-ops. For one post-op: its operand is what the output held before.
  source_scale,  ///< For a first post-op that multiplies by one number.
};
inline constexpr std::array<std::string_view, 4> kBindingNames = {"usual", "inner_product", "sum",
                                                                  "source_scale"};

/// Applied to the layer's result before it is stored. The result is a binary post-op's first operand.
struct PostOp {
  std::variant<Unary, Binary> layer;
  std::optional<Operand> input;
  Binding binding = Binding::usual;

  /// Throws InvalidInput unless the layer is unary or binary.
  static PostOp of(const Layer& layer);
  [[nodiscard]] Layer as_layer() const {
    return std::visit([](const auto& each) { return Layer(each); }, layer);
  }
  [[nodiscard]] bool takes_input() const { return std::holds_alternative<Binary>(layer); }
  [[nodiscard]] std::string_view name() const {
    return std::visit([](const auto& each) { return each.name(); }, layer);
  }
};

/// Everything that a kernel is asked to compute, already validated.
struct Problem {
  Layer layer;
  std::vector<std::optional<Operand>> inputs;  ///< One entry for each of the layer's ports.
  std::vector<Operand> outputs;
  std::vector<PostOp> post_ops;
  Math math = Math::strict;
  bool in_place = false;  ///< The first output shares the first input's buffer.
  Arithmetic arithmetic;
  Binding binding = Binding::usual;

  /// An input that is known to be present.
  [[nodiscard]] const Operand& input(size_t index) const { return inputs.at(index).value(); }
  [[nodiscard]] const Operand& output() const { return outputs.front(); }
  [[nodiscard]] InputShapes input_shapes() const;
  [[nodiscard]] bool accumulates() const {
    return std::ranges::count(post_ops, Binding::sum, &PostOp::binding) > 0;
  }

  /// The inputs, the post-ops' inputs and then the outputs.
  [[nodiscard]] std::vector<const Operand*> operands() const;
  std::vector<Operand*> operands();

  /// The same without the outputs.
  [[nodiscard]] std::vector<const Operand*> input_operands() const;
  /// For one of its own operands.
  [[nodiscard]] Port port_of(const Operand& operand) const;
  /// What an operand may hold, if it holds indices or lengths.
  [[nodiscard]] std::optional<WholeRange> range_of(const Operand& operand) const;

  /// What the kernel reads: inputs, post-op inputs, and their scales and zero points and the outputs'.
  [[nodiscard]] std::vector<const Tensor*> tensors_read() const;
  std::vector<Tensor*> tensors_read();
  /// The scales among those.
  [[nodiscard]] std::vector<const Tensor*> scales() const;

  [[nodiscard]] double operations() const;

  /// Each element read or written once, and of a table no more than the output can use.
  [[nodiscard]] double bytes_moved() const;
};

}  // namespace ulpbench

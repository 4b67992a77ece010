#include "reference/layers/problem.h"

namespace ulpbench {
namespace {

template <class TensorType, class ProblemType>
std::vector<TensorType*> collect_tensors_read(ProblemType& problem) {
  std::vector<TensorType*> tensors;
  const auto add_quantization = [&](auto& operand) {
    if (operand.scale) tensors.push_back(&*operand.scale);
    if (operand.zero_point) tensors.push_back(&*operand.zero_point);
  };
  const auto add_input = [&](auto& input) {
    if (!input) return;
    tensors.push_back(&*input);
    add_quantization(*input);
  };
  for (auto& input : problem.inputs) add_input(input);
  for (auto& post_op : problem.post_ops) add_input(post_op.input);
  for (auto& output : problem.outputs) add_quantization(output);
  return tensors;
}

template <class OperandType, class ProblemType>
std::vector<OperandType*> collect_operands(ProblemType& problem) {
  std::vector<OperandType*> all;
  for (auto& each : problem.inputs) {
    if (each) all.push_back(&*each);
  }
  for (auto& post_op : problem.post_ops) {
    if (post_op.input) all.push_back(&*post_op.input);
  }
  for (auto& each : problem.outputs) all.push_back(&each);
  return all;
}

double bytes_of_elements(const Tensor& tensor) {
  return static_cast<double>(element_count(tensor.shape)) * traits(tensor.dtype).bits / 8;
}

}  // namespace

InputShapes Problem::input_shapes() const {
  InputShapes shapes;
  for (const auto& each : inputs) shapes.push_back(each ? std::optional(each->shape) : std::nullopt);
  return shapes;
}

std::vector<const Operand*> Problem::operands() const { return collect_operands<const Operand>(*this); }
std::vector<Operand*> Problem::operands() { return collect_operands<Operand>(*this); }

std::vector<const Tensor*> Problem::tensors_read() const { return collect_tensors_read<const Tensor>(*this); }
std::vector<Tensor*> Problem::tensors_read() { return collect_tensors_read<Tensor>(*this); }

double Problem::operations() const {
  const Shape& y = output().shape;
  return std::visit([&](const auto& each) { return each.operations(input_shapes(), y); }, layer) +
         operations_per_element(static_cast<double>(post_ops.size()), y);
}

double Problem::bytes_moved() const {
  double total = 0;
  for (const Tensor* tensor : tensors_read()) total += bytes_of_elements(*tensor);
  for (const Operand& each : outputs) total += bytes_of_elements(each);
  return total;
}

}  // namespace ulpbench

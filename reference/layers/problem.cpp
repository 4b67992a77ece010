#include "reference/layers/problem.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

template <class TensorType, class ProblemType>
std::vector<TensorType*> collect_tensors_read(ProblemType& problem) {
  std::vector<TensorType*> tensors;
  const auto add_quantization = [&](auto& operand) {
    if (operand.scale) tensors.push_back(&*operand.scale);
    if (operand.zero_point) tensors.push_back(&*operand.zero_point);
    if (operand.tensor_scale) tensors.push_back(&*operand.tensor_scale);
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

size_t index_among(const std::vector<std::optional<Operand>>& inputs, const Operand& operand) {
  return std::ranges::find_if(inputs, [&](const auto& each) { return each && &*each == &operand; }) -
         inputs.begin();
}

double bytes_of_elements(const Tensor& tensor) {
  return static_cast<double>(element_count(tensor.shape)) * traits(tensor.dtype).bits / 8;
}

}  // namespace

PostOp PostOp::of(const Layer& layer) {
  if (const auto* unary = std::get_if<Unary>(&layer)) return {*unary};
  require(std::holds_alternative<Binary>(layer), "{} is not a unary or binary layer", name_of(layer));
  return {std::get<Binary>(layer)};
}

std::vector<const Operand*> Problem::input_operands() const {
  std::vector<const Operand*> all = operands();
  all.resize(all.size() - outputs.size());
  return all;
}

Port Problem::port_of(const Operand& operand) const {
  for (const PostOp& post_op : post_ops) {
    if (post_op.input && &*post_op.input == &operand) {
      return {.role = Port::Role::bias, .domain = signature_of(post_op.as_layer()).inputs.back().domain};
    }
  }
  const size_t index = index_among(inputs, operand);
  const Signature signature = signature_of(layer);
  return index < inputs.size() ? signature.port(index) : signature.outputs.at(&operand - outputs.data());
}

std::optional<WholeRange> Problem::range_of(const Operand& operand) const {
  const size_t index = index_among(inputs, operand);
  return index < inputs.size() ? ulpbench::range_of(layer, index, input_shapes()) : std::nullopt;
}

InputShapes Problem::input_shapes() const {
  InputShapes shapes;
  for (const auto& each : inputs) shapes.push_back(each ? std::optional(each->shape) : std::nullopt);
  return shapes;
}

std::vector<const Operand*> Problem::operands() const { return collect_operands<const Operand>(*this); }
std::vector<Operand*> Problem::operands() { return collect_operands<Operand>(*this); }

std::vector<const Tensor*> Problem::tensors_read() const { return collect_tensors_read<const Tensor>(*this); }
std::vector<Tensor*> Problem::tensors_read() { return collect_tensors_read<Tensor>(*this); }

std::vector<const Tensor*> Problem::scales() const {
  std::vector<const Tensor*> found;
  for (const Operand* operand : operands()) {
    if (operand->scale) found.push_back(&*operand->scale);
    if (operand->tensor_scale) found.push_back(&*operand->tensor_scale);
    if (port_of(*operand).role == Port::Role::scale) found.push_back(operand);
  }
  return found;
}

double Problem::operations() const {
  const Shape& y = output().shape;
  return std::visit([&](const auto& each) { return each.operations(input_shapes(), y); }, layer) +
         operations_per_element(static_cast<double>(post_ops.size()), y);
}

double Problem::bytes_moved() const {
  double total = 0;
  for (const Tensor* tensor : tensors_read()) total += bytes_of_elements(*tensor);
  for (const Operand& each : outputs) total += bytes_of_elements(each);
  for (const Operand* input : input_operands()) {
    const auto elements = static_cast<double>(element_count(input->shape));
    const double used = std::max(static_cast<double>(element_count(output().shape)), operations() / 2);
    const Port port = port_of(*input);
    if (port.is_unread) {
      total -= bytes_of_elements(*input);
    } else if (used < elements && port.is_table) {
      total -= bytes_of_elements(*input) * (1 - used / elements);
    }
  }
  return total;
}

}  // namespace ulpbench

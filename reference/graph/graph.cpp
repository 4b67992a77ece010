#include "reference/graph/graph.h"

#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench {

std::vector<const Operand*> GraphNode::linked_inputs() const {
  std::vector<const Operand*> operands = problem.input_operands();
  std::erase_if(operands, [&](const Operand* operand) { return !links.contains(operand->name); });
  return operands;
}

void GraphBuilder::define(const Operand& tensor) {
  require(!tensor.name.empty(), "a tensor's name is empty");
  require(tensors_.emplace(tensor.name, tensor).second, "another tensor is called \"{}\"", tensor.name);
}

const Operand& GraphBuilder::tensor(const std::string& name) const {
  if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
  std::vector<std::string_view> known;
  for (const auto& [other, tensor] : tensors_) known.emplace_back(other);
  reject_unknown("input or earlier output", name, known);
}

void GraphBuilder::add_input(Operand input) {
  require(input.dtype != DType::e8m0, "e8m0 is only for scales");
  define(input);
  graph_.inputs.push_back(std::move(input));
}

void GraphBuilder::add_node(GraphNode node) {
  require(graph_.nodes.size() < kMaxNodes, "a graph has from 1 to {} nodes", kMaxNodes);
  require(node_names_.insert(node.name).second, "another node is called \"{}\"", node.name);
  for (const Operand* input : node.linked_inputs()) {
    const Operand& shared = tensor(node.links.at(input->name));
    require(shared.shape == input->shape && shared.dtype == input->dtype,
            "{} has not the shape and type of \"{}\"", input->name, shared.name);
  }
  for (const Operand& output : node.problem.outputs)
    define({{node.links[output.name], output.shape, output.dtype, Layout::row_major(output.shape)}});
  graph_.nodes.push_back(std::move(node));
}

void GraphBuilder::add_output(const std::string& name) {
  const auto is_among = [&](const auto& tensors) {
    return std::ranges::count(tensors, name, &Tensor::name) > 0;
  };
  require(!is_among(graph_.inputs) && !is_among(graph_.outputs), "\"{}\" is an input, or stands twice", name);
  graph_.outputs.push_back(tensor(name));
}

std::string GraphBuilder::input(const std::string& name, const Shape& shape, DType dtype) {
  validate_shape(shape);
  add_input({{name, shape, dtype, Layout::row_major(shape)}});
  return name;
}

std::string GraphBuilder::apply(const Layer& layer, const std::vector<std::string>& inputs,
                                std::optional<DType> dtype) {
  std::string name = fmt::format("{}:{}", name_of(layer), graph_.nodes.size());
  GraphNode node{name, {layer}, {{"output_0", name}}};
  for (const std::string& input : inputs) {
    if (!input.empty()) node.links[fmt::format("input_{}", node.problem.inputs.size())] = input;
    node.problem.inputs.push_back(input.empty() ? std::nullopt : std::optional(tensor(input)));
  }
  node.problem = validated(std::move(node.problem));
  if (dtype) node.problem.outputs[0].dtype = *dtype;
  for (size_t i = 1; i < node.problem.outputs.size(); ++i)
    node.links[node.problem.outputs[i].name] = fmt::format("{}:{}", name, i);
  add_node(std::move(node));
  return name;
}

}  // namespace ulpbench

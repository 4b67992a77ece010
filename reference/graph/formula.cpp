#include "reference/graph/formula.h"

#include <deque>

#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench {

struct Fused::Interface {
  std::deque<std::string> names;  ///< That the rest refers to.
  std::vector<std::string_view> field_names;
  Signature signature;
  std::vector<bool> has_range;
};

namespace {

/// Each node's parameters, and the extents of any short blocks, which a kernel cannot tell from the shapes.
template <class Visit>
void for_each_field(Graph& graph, const Visit& visit) {
  for (GraphNode& node : graph.nodes) {
    for (const Field& field : fields_of(node.problem.layer)) visit(node, "", field);
    for (size_t i = 0; i < node.problem.post_ops.size(); ++i) {
      for (const Field& field :
           std::visit([](auto& each) { return each.fields(); }, node.problem.post_ops[i].layer))
        visit(node, fmt::format("post_op_{}_", i), field);
    }
    for (Operand* operand : node.problem.operands()) {
      if (!operand->block.empty()) visit(node, operand->name + "_", Field{"block", &operand->block});
    }
  }
}

/// Calls `visit(node, operand)` for each place where the tensor is read.
template <class Visit>
void for_each_use(const Graph& graph, const std::string& tensor, const Visit& visit) {
  for (const GraphNode& node : graph.nodes) {
    for (const Operand* operand : node.linked_inputs()) {
      if (node.links.at(operand->name) == tensor) visit(node, *operand);
    }
  }
}

/// Also where the indices are rearranged on their way.
std::optional<WholeRange> range_of_tensor(const Graph& graph, const std::string& tensor) {
  std::optional<WholeRange> found;
  for_each_use(graph, tensor, [&](const GraphNode& node, const Operand& operand) {
    const Problem& problem = node.problem;
    std::optional<WholeRange> range = problem.range_of(operand);
    if (!range && is_integer(operand.dtype) && problem.input_operands().size() == 1 &&
        problem.operations() == 0 && element_count(operand.shape) == element_count(problem.output().shape))
      range = range_of_tensor(graph, node.links.at(problem.output().name));
    if (!range) return;
    if (!found) found = range;
    found->least = std::max(found->least, range->least);
    found->most = std::min(found->most, range->most);
  });
  return found;
}

const Operand* operand_at(const Problem& problem, const Tensor* tensor) {
  for (const Operand* operand : problem.operands()) {
    if (operand == tensor) return operand;
  }
  return nullptr;
}

std::optional<WholeRange> range_of_input(const Graph& graph, size_t index) {
  const auto [node, tensor] = inputs_of(graph)[index];
  if (!node) return range_of_tensor(graph, tensor->name);
  const Operand* operand = operand_at(graph.nodes[*node].problem, tensor);
  return operand != nullptr ? graph.nodes[*node].problem.range_of(*operand) : std::nullopt;
}

Port port_for(const Graph& graph, const FormulaInput& input) {
  std::optional<Port> port;
  if (!input.node) {
    for_each_use(graph, input.tensor->name, [&](const GraphNode& node, const Operand& operand) {
      if (!port) port = node.problem.port_of(operand);
    });
    if (!port) port = Port{.role = Port::Role::bias};
    // Indices may be computed from it, which other data would put out of range.
    port->is_parameter = is_wide_integer(input.tensor->dtype) && !range_of_tensor(graph, input.tensor->name);
  } else {
    const Problem& problem = graph.nodes[*input.node].problem;
    const Operand* operand = operand_at(problem, input.tensor);
    port = operand != nullptr
               ? problem.port_of(*operand)
               : Port{.role = is_integer(input.tensor->dtype) ? Port::Role::bias : Port::Role::scale};
    if (port->is_main() && element_count(input.tensor->shape) == 1) port->role = Port::Role::bias;
    // It may be a constant of the formula, which a kernel has built in.
    port->is_parameter = true;
  }
  port->optional = port->is_extension = false;
  return *port;
}

std::pair<const GraphNode*, const Operand*> producer_of(const Graph& graph, const std::string& tensor) {
  for (const GraphNode& node : graph.nodes) {
    for (const Operand& output : node.problem.outputs) {
      if (node.links.at(output.name) == tensor) return {&node, &output};
    }
  }
  throw std::logic_error("no node gives " + tensor);
}

void give_shape(Tensor& tensor, const Shape& shape) {
  if (tensor.shape != shape) tensor.layout = Layout::row_major(shape);
  tensor.shape = shape;
}

/// Throws InvalidInput unless every node takes its new shapes.
Graph with_shapes(Graph graph, const InputShapes& shapes) {
  auto next = shapes.begin();
  std::map<std::string, Shape> known;
  for (Operand& input : graph.inputs) give_shape(input, known[input.name] = (next++)->value());
  for (GraphNode& node : graph.nodes) {
    Problem& problem = node.problem;
    for (Tensor* tensor : problem.tensors_read()) {
      const auto link = node.links.find(tensor->name);
      give_shape(*tensor, link != node.links.end() ? known.at(link->second) : (next++)->value());
    }
    const Shapes outputs = infer_shapes(problem.layer, problem.input_shapes());
    for (size_t i = 0; i < problem.outputs.size(); ++i)
      give_shape(problem.outputs[i], known[node.links.at(problem.outputs[i].name)] = outputs[i]);
    problem = validated(std::move(problem));
  }
  for (Operand& output : graph.outputs) give_shape(output, known.at(output.name));
  return graph;
}

}  // namespace

bool Formula::may_skip_rounding(const std::string& tensor, DType dtype) const {
  const auto stated = rounds.find(tensor);
  return stated != rounds.end() ? stated->second == Round::may && dtype != DType::f32
                                : traits(dtype).bits == 16;
}

std::vector<FormulaInput> inputs_of(const Graph& graph) {
  std::vector<FormulaInput> inputs;
  for (const Operand& input : graph.inputs) inputs.push_back({std::nullopt, &input});
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const Tensor* tensor : graph.nodes[i].problem.tensors_read()) {
      if (!graph.nodes[i].links.contains(tensor->name)) inputs.push_back({i, tensor});
    }
  }
  return inputs;
}

Fused::Fused(Formula formula) : formula_(std::make_shared<Formula>(std::move(formula))) {
  Graph& graph = formula_->graph;
  const auto made = std::make_shared<Interface>();
  const auto keep = [&](std::string text) -> std::string_view {
    return made->names.emplace_back(std::move(text));
  };
  for_each_field(graph, [&](const GraphNode& node, const std::string& part, const Field& field) {
    made->field_names.push_back(keep(fmt::format("{}.{}{}", node.name, part, field.name)));
  });
  Signature& signature = made->signature = {.outputs = {}, .least_outputs = graph.outputs.size()};
  for (const FormulaInput& input : inputs_of(graph)) {
    made->has_range.push_back(range_of_input(graph, signature.inputs.size()).has_value());
    signature.inputs.push_back(port_for(graph, input));
    signature.inputs.back().name =
        keep((input.node ? graph.nodes[*input.node].name + "." : "") + input.tensor->name);
  }
  for (const Operand& output : graph.outputs) {
    const auto [node, operand] = producer_of(graph, output.name);
    const Port port = node->problem.port_of(*operand);
    signature.outputs.push_back({.name = keep(output.name), .role = port.role, .dtype = port.dtype});
  }
  // An elementwise node says nothing of what its axes mean.
  const bool has_channels = std::ranges::any_of(graph.nodes, [](const GraphNode& node) {
    return signature_of(node.problem.layer).layouts == Layouts::chosen;
  });
  signature.axes = has_channels ? Axes::channels : Axes::rows;
  interface_ = made;
}

Fused::Fused(const Fused& other)
    : formula_(std::make_shared<Formula>(*other.formula_)), interface_(other.interface_) {}

Fields Fused::fields() {
  Fields fields;
  for_each_field(formula_->graph, [&](const GraphNode&, const std::string&, const Field& field) {
    fields.push_back({interface_->field_names[fields.size()], field.target, field.meaning});
  });
  return fields;
}

Signature Fused::signature() const { return interface_->signature; }

Shapes Fused::output_shapes(const InputShapes& inputs) const {
  const Graph graph = with_shapes(formula_->graph, inputs);
  Shapes shapes;
  for (const Operand& output : graph.outputs) shapes.push_back(output.shape);
  return shapes;
}

double Fused::operations(const InputShapes& inputs, const Shape& /*output*/) const {
  const Graph graph = with_shapes(formula_->graph, inputs);
  double total = 0;
  for (const GraphNode& node : graph.nodes) total += node.problem.operations();
  return total;
}

std::optional<WholeRange> Fused::range_of(size_t input, const InputShapes& inputs) const {
  return interface_->has_range[input] ? range_of_input(with_shapes(formula_->graph, inputs), input)
                                      : std::nullopt;
}

double Fused::intermediates(const InputShapes& inputs) const {
  // The reference holds each with its error, in as much memory as this many f32.
  constexpr double kCopies = 8;
  const Graph graph = with_shapes(formula_->graph, inputs);
  double total = 0;
  for (const GraphNode& node : graph.nodes) {
    total += intermediates_of(node.problem.layer, node.problem.input_shapes());
    for (const Operand& output : node.problem.outputs) total += kCopies * padded_count(output.shape);
  }
  return total;
}

Problem fuse(Formula formula) {
  const Graph& graph = formula.graph;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  require(!formula.name.empty() && std::ranges::all_of(formula.name, is_plain),
          "fused: a kernel's name is letters, digits, '_', '-' and '.'");
  require(graph.nodes.size() <= kMaxFusedNodes, "fused: past the limit of {} nodes", kMaxFusedNodes);
  require(inputs_of(graph).size() <= kMaxInputs, "fused: past the limit of {} tensors to read", kMaxInputs);
  for (const auto& [tensor, round] : formula.rounds) {
    const DType dtype = producer_of(graph, tensor).second->dtype;
    require(round == Round::must || (dtype != DType::boolean && !is_wide_integer(dtype)),
            "\"{}\" is {}, so a kernel must round it", tensor, name_of(dtype));
  }
  for (const GraphNode& node : graph.nodes) {
    for (const Operand* input : node.linked_inputs()) {
      require(node.problem.port_of(*input).role != Port::Role::lengths ||
                  std::ranges::count(graph.inputs, node.links.at(input->name), &Tensor::name) > 0,
              "node \"{}\": sequence lengths cannot come from another node", node.name);
    }
  }
  std::vector<std::optional<Operand>> inputs;
  for (const FormulaInput& input : inputs_of(graph)) inputs.emplace_back(Operand{*input.tensor});
  std::vector<Operand> outputs;
  for (const Operand& output : graph.outputs) {
    const Tensor& given = *producer_of(graph, output.name).second;
    outputs.push_back(given.layout.any ? output : Operand{given});
  }
  return validated({Fused(std::move(formula)), std::move(inputs), std::move(outputs)});
}

const Formula* formula_in(const Problem& problem) {
  const auto* fused = std::get_if<Fused>(&problem.layer);
  return fused != nullptr ? &fused->formula() : nullptr;
}

std::string_view kernel_name(const Problem& problem) {
  const Formula* formula = formula_in(problem);
  return formula != nullptr ? formula->name : name_of(problem.layer);
}

Graph nodes_of(const Problem& problem) {
  Graph graph = with_shapes(std::get<Fused>(problem.layer).formula().graph, problem.input_shapes());
  const auto bind = [](Tensor& tensor, const Tensor& to) {
    tensor.layout = to.layout;
    tensor.data = to.data;
  };
  std::map<std::string, const Tensor*> outer;
  size_t next = 0;
  for (Operand& input : graph.inputs) bind(input, *(outer[input.name] = &problem.input(next++)));
  for (size_t i = 0; i < graph.outputs.size(); ++i) outer[graph.outputs[i].name] = &problem.outputs[i];
  for (GraphNode& node : graph.nodes) {
    std::vector<Tensor*> tensors = node.problem.tensors_read();
    for (Operand& output : node.problem.outputs) tensors.push_back(&output);
    for (Tensor* tensor : tensors) {
      const auto link = node.links.find(tensor->name);
      if (link == node.links.end()) {
        bind(*tensor, problem.input(next++));
      } else {
        bind(*tensor, outer.contains(link->second) ? *outer.at(link->second)
                                                   : Tensor{.layout = Layout::row_major(tensor->shape)});
      }
    }
  }
  return graph;
}

std::vector<Problem*> layers_in(Graph& graph) {
  std::vector<Problem*> problems;
  for (GraphNode& node : graph.nodes) {
    if (auto* fused = std::get_if<Fused>(&node.problem.layer)) {
      std::ranges::copy(layers_in(fused->formula().graph), std::back_inserter(problems));
    } else {
      problems.push_back(&node.problem);
    }
  }
  return problems;
}

}  // namespace ulpbench

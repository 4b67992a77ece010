// Layers over named tensors. A graph says nothing of who runs it, or of the layouts between its nodes.
#pragma once

#include <set>

#include "reference/layers/problem.h"

namespace ulpbench {

constexpr size_t kMaxNodes = 100'000;

/// The graph's name for each tensor that a node shares, by role: input_0, post_op_0_input, output_0.
using Links = std::map<std::string, std::string>;

struct GraphNode {
  std::string name;
  Problem problem;  ///< An output's layout is `any` unless it is stated.
  Links links;      ///< The other tensors that it reads, such as weights, are its own.

  [[nodiscard]] std::vector<const Operand*> linked_inputs() const;
};

struct Graph {
  std::vector<Operand> inputs;
  std::vector<GraphNode> nodes;  ///< Each after those that it reads from.
  std::vector<Operand> outputs;

  /// A layer with its post-ops: one node, all of whose tensors are its own.
  static Graph of(Problem problem) { return {.nodes = {{.problem = std::move(problem)}}}; }
  [[nodiscard]] bool is_layer() const { return nodes.size() == 1 && nodes[0].links.empty(); }
  /// Its outputs, or the layer's.
  [[nodiscard]] const std::vector<Operand>& results() const {
    return is_layer() ? nodes[0].problem.outputs : outputs;
  }
};

/// Puts a valid graph together. Its methods throw InvalidInput.
class GraphBuilder {
 public:
  void add_input(Operand input);
  /// Adds a node whose problem is valid, and whose linked inputs are as tensor() describes them.
  void add_node(GraphNode node);
  void add_output(const std::string& name);

  /// These return the new tensor's name. An input is row-major, and an empty name skips an optional one.
  /// A layer's further outputs are called NAME:1 and so on.
  std::string input(const std::string& name, const Shape& shape, DType dtype = DType::f32);
  std::string apply(const Layer& layer, const std::vector<std::string>& inputs,
                    std::optional<DType> dtype = {});

  /// An input, or the output of a node so far.
  [[nodiscard]] const Operand& tensor(const std::string& name) const;
  [[nodiscard]] const Graph& graph() const& { return graph_; }
  Graph graph() && { return std::move(graph_); }

 private:
  void define(const Operand& tensor);

  Graph graph_;
  std::map<std::string, Operand> tensors_;
  std::set<std::string> node_names_;
};

}  // namespace ulpbench

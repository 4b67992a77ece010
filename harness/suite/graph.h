// Layers over named tensors. A graph says nothing of who runs it, or of the layouts between its nodes.
#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

constexpr std::string_view kGraphLayer = "graph";
constexpr size_t kMaxNodes = 100'000;

struct GraphNode {
  /// With sources only for the tensors that are its own. An output's layout is `any` unless it is stated.
  Case test;
  /// The graph's name for each tensor that it shares, by role: input_0, post_op_0_input, output_0.
  std::map<std::string, std::string> links;

  /// The inputs that it shares.
  [[nodiscard]] std::vector<const Operand*> linked_inputs() const;
  /// Its case within a run, where no two nodes draw the same weights.
  [[nodiscard]] Case within(const Case& graph, uint64_t seed) const;
};

/// The owning case has the sources of the inputs and of any recorded outputs, by name.
struct Graph {
  std::vector<Operand> inputs;
  std::vector<GraphNode> nodes;  ///< Each after those that it reads from.
  std::vector<Operand> outputs;
};

}  // namespace ulpbench

// What a Fused layer computes: a graph, of which only the outputs are seen.
#pragma once

#include "reference/graph/graph.h"

namespace ulpbench {

constexpr size_t kMaxFusedNodes = 1000;

/// Whether a kernel has to round a tensor between two nodes to its type.
enum class Round : uint8_t { may, must };
inline constexpr std::array<std::string_view, 2> kRoundNames = {"may", "must"};

struct Formula {
  std::string name;  ///< The kernel's.
  Graph graph;
  std::map<std::string, Round> rounds;  ///< By the graph's name for a tensor, where it is stated.

  /// By default, a kernel may leave only a 16-bit tensor as it is.
  [[nodiscard]] bool may_skip_rounding(const std::string& tensor, DType dtype) const;
};

/// One of the layer's inputs: the graph's own come first, and then all that each node reads besides.
struct FormulaInput {
  std::optional<size_t> node;
  const Tensor* tensor;
};
std::vector<FormulaInput> inputs_of(const Graph& graph);

/// The valid problem of computing the formula. Throws InvalidInput.
Problem fuse(Formula formula);

/// Null unless the problem is a Fused layer.
const Formula* formula_in(const Problem& problem);
/// Its layer's name, or its formula's.
std::string_view kernel_name(const Problem& problem);

/// For one that is: its nodes, with the shapes, layouts and addresses of the problem's tensors. Those between
/// the nodes are row-major, and have no address.
Graph nodes_of(const Problem& problem);

/// The problems of a graph's nodes, and in place of a Fused layer those of its own.
std::vector<Problem*> layers_in(Graph& graph);

}  // namespace ulpbench

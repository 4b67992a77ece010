// The reference for several layers, in which each starts from the reference's own results.
#pragma once

#include "reference/graph/formula.h"
#include "reference/naive/reference.h"

namespace ulpbench {

/// The values of a graph's tensors.
struct GraphData {
  const ValuesByName& inputs;  ///< The graph's by name, or a layer's by role.
  /// A node's own tensors, by role. A model's weights need then never be held all at once.
  std::function<ValuesByName(size_t node)> own;
};

namespace naive {

/// The graph's outputs. With `carries_errors`, each node inherits the errors of those before it, so that the
/// outputs can be judged; without, only their values mean anything.
Arrays evaluate_graph(const Graph& graph, const GraphData& data, const Evaluation& evaluation,
                      bool carries_errors);

/// For a Fused layer.
Arrays evaluate_formula(const Problem& problem, const ValuesByName& values, const Evaluation& evaluation);

}  // namespace naive
}  // namespace ulpbench

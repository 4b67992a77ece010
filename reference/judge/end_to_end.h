// The reference for a whole graph, in which each node starts from the reference's own results.
#pragma once

#include "reference/graph/graph.h"
#include "reference/naive/reference.h"

namespace ulpbench {

/// The values of a graph's tensors.
struct GraphData {
  const ValuesByName& inputs;  ///< The graph's by name, or a layer's by role.
  /// A node's own tensors, by role. A model's weights need then never be held all at once.
  std::function<ValuesByName(size_t node)> own;
};

/// The graph's outputs. With `carries_errors`, each node inherits the errors of those before it, so that the
/// outputs can be judged; without, only their values mean anything.
naive::Arrays graph_reference(const Graph& graph, const GraphData& data, naive::Bound bound,
                              bool carries_errors);

/// How far a graph's outputs lie from the reference's. It is a figure, and no verdict.
struct EndToEnd {
  double max_error = 0;
  double relative_rms = 0;  ///< Of the output where it is largest.
};

EndToEnd end_to_end_error(const naive::Arrays& expected, const std::vector<Values>& actual);

}  // namespace ulpbench

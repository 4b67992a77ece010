// What the edits of a case need to know of the nodes in a fused graph.
#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// A traced formula states each reshape's result in full. This fits those in `graph` to its new `inputs`.
/// `before` has the nodes with their earlier shapes, of which a size `cut` has changed. False if some node
/// does not take its inputs.
bool refit_reshapes(Graph& graph, const Graph& before, const InputShapes& inputs, Dim cut);

/// Also removes the nodes and inputs that only the other outputs need.
void keep_only_result(Case& draft, size_t output);

}  // namespace ulpbench

#pragma once

#include "harness/suite/case.h"
#include "harness/support/json_node.h"

namespace ulpbench {

/// Reads the inputs, nodes and outputs of a case that has "nodes" into `owner`. Throws InvalidInput.
void read_graph(const Node& node, Case& owner);

}  // namespace ulpbench

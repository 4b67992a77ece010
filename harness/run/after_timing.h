// A time counts only if the timed calls were right. So each timing pass ends with a look at what they left,
// and with more calls of the same kernels, on poisoned outputs.
#pragma once

#include "harness/run/graph_row.h"

namespace ulpbench {

/// For a case of one layer whose timed kernel the worker holds. A failure takes the outcome's place.
void check_timed_layer(Worker& worker, Trial& trial, Outcome& outcome);

/// The same for a graph, whose nodes have each been checked alone. A failure goes into its node's row.
void check_timed_graph(Worker& worker, Trial& trial, const ExcuseNode& excuse, Outcome& outcome);

}  // namespace ulpbench

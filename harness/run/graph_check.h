// Checks a graph on one back end. Each node first runs alone, under all the guards, on what the nodes before
// it really gave; so a fault shows in its own node and no other. What is timed is the chain of them.
#pragma once

#include "harness/run/graph_row.h"

namespace ulpbench {

/// `fallback` describes the back end for the nodes that the worker's own lacks. The row has a chain only if
/// every node ran.
Outcome check_graph(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback,
                    const ExcuseNode& excuse);

}  // namespace ulpbench

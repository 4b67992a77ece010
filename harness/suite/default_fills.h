#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// Gives each tensor that the problem reads, and that has no source, a fill that makes sense for it.
void add_default_fills(const Problem& problem, Sources& sources);

Fill default_fill(const Tensor& tensor, Domain domain = Domain::all);

Fill default_fill(const Tensor& tensor, const WholeRange& range);

/// What each tensor of a graph may hold, if a node takes it as indices, or takes so what is computed from it.
std::map<std::string, WholeRange> index_ranges(const Graph& graph);

}  // namespace ulpbench

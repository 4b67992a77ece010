// A file spells a fused case as a graph, but it is run as one layer.
#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// Makes a graph's case that of one Fused layer. Throws InvalidInput.
void fuse_case(Case& test, std::string name, std::map<std::string, Round> rounds);

/// The reverse, for a Fused layer with these sources.
Case as_graph_case(const Problem& problem, const Sources& sources);

}  // namespace ulpbench

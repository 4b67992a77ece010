#pragma once

#include "kernels/backend.h"

namespace ulpbench {

/// Stands in the name of the implementation, after the count.
constexpr std::string_view kRanByNodes = " node(s): ";

/// The back end's kernel for the problem. For a Fused layer that it does not list by name, that is its
/// kernels for the nodes, one after another.
Prepared prepare_on(Backend& backend, const Problem& problem, Arena& arena);

}  // namespace ulpbench

#pragma once

#include "harness/suite/json_node.h"
#include "reference/layers/problem.h"

namespace ulpbench {

/// The problem as a case that read_case takes back. It says nothing of the tensors' values.
std::string problem_text(const Problem& problem);

/// A parameter's value as a case would state it; null if it has none.
std::string field_text(const Field& field);

}  // namespace ulpbench

// "arithmetic" in a case, and --arithmetic.
#pragma once

#include "harness/support/json_node.h"
#include "reference/layers/arithmetic.h"

namespace ulpbench {

/// Throws InvalidInput.
Arithmetic read_arithmetic(const Node& node);
/// JSON, or presets with commas between them. Throws InvalidInput.
Arithmetic parse_arithmetic(const std::string& text);

Json arithmetic_json(const Arithmetic& arithmetic);
/// Empty if nothing is stated.
std::string arithmetic_text(const Arithmetic& arithmetic);

}  // namespace ulpbench

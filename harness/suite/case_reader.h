#pragma once

#include "harness/suite/case.h"
#include "harness/support/json_node.h"

namespace ulpbench {

const std::vector<std::string_view>& case_keys();

/// Reads one case, after matrix expansion, and validates all of it. Its name is empty if it states none.
/// Paths are relative to `file`. Throws InvalidInput.
Case read_case(const Node& node, const std::filesystem::path& file);

/// The layer that an object's "layer" and "params" describe. Throws InvalidInput.
Layer read_layer(const Node& node);

Cut read_cut(const Node& node);

/// Sets one parameter from the text of a command line. Throws InvalidInput.
void set_parameter(Layer& layer, const std::string& name, const std::string& value);

}  // namespace ulpbench

#pragma once

#include "harness/suite/case.h"
#include "harness/suite/json_node.h"

namespace ulpbench {

constexpr size_t kMaxInputs = 1000;
constexpr size_t kMaxPostOps = 1000;

const std::vector<std::string_view>& case_keys();

/// Reads one case, after matrix expansion, and validates all of it. Its name is empty if it states none.
/// Paths are relative to `file`. Throws InvalidInput.
Case read_case(const Node& node, const std::filesystem::path& file);

}  // namespace ulpbench

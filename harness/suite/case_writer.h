#pragma once

#include "harness/suite/case.h"
#include "harness/support/json_node.h"

namespace ulpbench {

/// The problem as a case that read_case takes back. It says nothing of the tensors' values.
std::string problem_text(const Problem& problem);

/// The whole case, laid out for people to read. Paths are relative to its file.
std::string case_text(const Case& test);

/// `skipped` counts what an import has left out.
std::string suite_text(const std::vector<Case>& cases, std::string_view description, Dim skipped = 0);

/// A digest of what the case computes and how it is judged, whatever its name, tags and seed. Results of
/// every release are matched by it, so it must stay as it is. Throws InvalidInput if a file cannot be read.
std::string definition_of(const Case& test);

/// Of the cases' names, seeds and definitions, and their order.
std::string digest_of_selection(const std::vector<Case>& cases);

/// As JSON, and by node if they differ; empty if the case states none.
std::string stated_arithmetic(const Case& test);

/// A parameter's value as a case would state it; null if it has none.
std::string field_text(const Field& field);

}  // namespace ulpbench

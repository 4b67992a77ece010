// What benchdnn's options and defaults make of one problem.
#pragma once

#include "harness/import/primitive.h"

namespace ulpbench::importing {

/// By name without the dashes, with one value each.
using Options = std::map<std::string, std::string, std::less<>>;

bool is_driver(std::string_view name);

/// Whether the option only says how benchdnn runs or reports, and not what it computes.
bool is_about_running(std::string_view option);

/// `sizes` is the problem without its name. Throws InvalidInput if no case can say it.
Primitive primitive_for(const std::string& driver, const Options& stated, const std::string& sizes);

}  // namespace ulpbench::importing

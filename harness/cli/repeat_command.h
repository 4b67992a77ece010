#pragma once

#include "harness/cli/arguments.h"

namespace ulpbench::cli {

/// A shell command that gives this one row again.
std::string repeat_command(const Arguments& arguments, const Case& test, const Row& row);

}  // namespace ulpbench::cli

// What oneDNN 2.x and 3.x print under ONEDNN_VERBOSE.
#pragma once

#include "harness/import/collection.h"
#include "harness/import/lines.h"

namespace ulpbench::importing {

bool holds_execution(std::string_view text);

/// Takes each execution, and passes over the program's other output.
/// Returns the lines in which benchdnn, if that was the workload, named its problems.
std::string read_verbose_log(Lines& lines, Collection& collection);

}  // namespace ulpbench::importing

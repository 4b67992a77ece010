#pragma once

#include "harness/compare/contrast.h"

namespace ulpbench {

std::string contrast_table(const Contrast& contrast);
/// For a pull-request comment: the rows that need a look first, and the rest folded away.
std::string contrast_markdown(const Contrast& contrast);
/// See docs/comparing.md.
std::string contrast_json(const Contrast& contrast);

}  // namespace ulpbench

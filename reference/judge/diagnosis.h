#pragma once

#include "reference/judge/causes.h"
#include "reference/judge/judge.h"

namespace ulpbench {

/// What the wrong elements have in common, in a sentence: where they lie and how they are wrong. Empty unless
/// the evidence shows something.
Explanation diagnose(const Verdict& failure, const std::vector<Values>& outputs, const Standard& standard);

}  // namespace ulpbench

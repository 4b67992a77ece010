#pragma once

#include "reference/judge/causes.h"
#include "reference/judge/judge.h"

namespace ulpbench {

/// "output 1". A backward pass counts only the gradients that are wanted, so it has "output 1 (dB)".
std::string output_label(const Layer& layer, size_t output);

/// What the wrong elements have in common, in a sentence: where they lie and how they are wrong. Empty unless
/// the evidence shows something.
Explanation diagnose(const Verdict& failure, const std::vector<Values>& outputs, const Standard& standard);

}  // namespace ulpbench

#pragma once

#include "harness/accuracy/judge.h"

namespace ulpbench {

/// What the wrong elements have in common, in a sentence: where they lie and how they are wrong. Empty unless
/// the evidence shows something.
std::string diagnose(const Verdict& failure, const std::vector<Values>& outputs, const Case& test,
                     const ValuesByName& inputs, const naive::Arrays& expected);

}  // namespace ulpbench

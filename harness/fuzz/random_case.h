#pragma once

#include "harness/fuzz/dice.h"
#include "harness/suite/case.h"

namespace ulpbench {

/// A small, valid case of one of the layers, with random types, layouts, post-ops and fills. With `dtype`,
/// all its tensors but indices and truths have that type.
Case draw_case(const std::vector<Layer>& layers, Dice& dice, std::optional<DType> dtype = {});

}  // namespace ulpbench

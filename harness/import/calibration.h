#pragma once

#include "harness/suite/case.h"

namespace ulpbench::importing {

/// Gives values to the scales and zero points that have none, such that an integer output neither saturates
/// nor rounds to 0: either would leave the check with nothing to see. If the stated scales leave no such
/// choice, it sets the range of the inputs.
void calibrate(Case& draft);

}  // namespace ulpbench::importing

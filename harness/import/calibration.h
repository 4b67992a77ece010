#pragma once

#include "harness/suite/case.h"

namespace ulpbench::importing {

/// What the data of an imported case may span.
enum class Range : uint8_t {
  narrowed,  ///< As much as neither saturates the output nor meets a loss that oneDNN documents.
  full,
};

/// Gives values to the scales and zero points that the source leaves open, and ranges to the inputs.
void calibrate(Case& draft, Range range);

}  // namespace ulpbench::importing

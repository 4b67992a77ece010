#pragma once

#include <set>

#include "harness/import/calibration.h"
#include "harness/import/primitive.h"
#include "harness/suite/case.h"

namespace ulpbench::importing {

struct Translation {
  Case test;  ///< Valid, with sources only where they are not the default ones.
  std::set<std::string> changes;
};

/// Throws InvalidInput, with the reason, if no case can say the primitive.
Translation translate(const Primitive& primitive, Range range);

bool has_translation(std::string_view kind);

}  // namespace ulpbench::importing

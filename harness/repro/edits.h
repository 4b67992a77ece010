// The ways in which a case can be made simpler. Each edit lowers a measure that no other one raises, so
// shrinking ends. None has to keep the case's meaning: the shrinker runs the result to see if it still fails.
#pragma once

#include <functional>

#include "harness/suite/case.h"

namespace ulpbench {

/// Changes a copy of the case that it was listed for. Throws InvalidInput if it does not apply.
using Edit = std::function<void(Case&)>;
using Edits = std::vector<Edit>;

/// The sources of the case must all be literal values. Bolder edits come first.
Edits edits_of_sizes(const Case& test);
Edits edits_of_parts(const Case& test);
/// Those that may leave a part of the outputs as it was: fewer outputs, and then shorter axes.
Edits edits_of_crops(const Case& test);
Edits edits_of_layouts(const Case& test);
/// Only for tensors of at most `most_elements`.
Edits edits_of_values(const Case& test, Dim most_elements);

}  // namespace ulpbench

#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// Throws InvalidInput if the machine lacks the memory for the case on that many back ends.
void require_memory(const Case& test, size_t backends);

/// The same, and also if values that it reads from files or uses as scales or lengths are unusable.
void require_runnable(const Case& test, uint64_t seed, size_t backends);

}  // namespace ulpbench

#pragma once

#include "kernels/backend.h"

namespace ulpbench {

/// Adds back ends that are the OpenMP one with something planted in it:
///   wrong-conv    one element is off in ResNet-18's layer3.0.conv1, which has weights of a shape of its own
///   wears-conv    the same, but not in a kernel's first run
///   no-pool       lacks max_pool and reorder
/// And where SLOWED_SUITE, SLOWED_CASE and SLOWED_BY are set, openmp itself takes that many times as long on
/// that case.
void add_altered_backends(BackendEntries& backends);

}  // namespace ulpbench

#pragma once

#include <string>
#include <string_view>

#include "kernels/isa.h"

namespace ulpbench::openmp::simd {

/// Must come before the first use of any routine.
void cap_targets(Isa cap);

/// Whether the CPU has those instructions, and the cap allows them.
bool may_use(Isa isa);

/// The target in use, by its --isa name.
std::string_view target_name();

std::string highway_version();

}  // namespace ulpbench::openmp::simd

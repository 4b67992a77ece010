// Fixed work that a worker runs on its own threads, to measure the machine rather than a kernel.
#pragma once

#include "harness/timing/roofline.h"

namespace ulpbench {

/// The time in ns of the same arithmetic on each thread. It depends on neither the instruction set nor the
/// thread count, so it changes only with the speed that the machine gives each thread.
double time_calibration_kernel();

/// Reads enough memory to push everything else out of the caches.
void evict_caches();

Roofline measure_roofline();

}  // namespace ulpbench

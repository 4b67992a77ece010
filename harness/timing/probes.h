// Fixed work that a worker runs on its own threads, to measure the machine rather than a kernel.
#pragma once

#include "harness/timing/roofline.h"

namespace ulpbench {

/// The time in ns of the same arithmetic on each thread. It depends on neither the instruction set nor the
/// thread count, so it changes only with the speed that the machine gives each thread.
double time_calibration_kernel();

/// The time in ns to read that many bytes from wherever so many lie. Neighbours that use the shared cache or
/// memory change it, as they do a kernel's.
double time_traffic(double bytes);

/// Reads enough memory to push everything else out of the caches.
void evict_caches();

Roofline measure_roofline();

}  // namespace ulpbench

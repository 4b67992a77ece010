#pragma once

#include "harness/run/trial.h"

namespace ulpbench {

/// Prepares the kernel twice, with its buffers against either guard and with two poisons in the outputs, the
/// scratch memory and the heap. It calls each several times, and judges every call on the real data.
Checked check_kernel(Worker& worker, Trial& trial);

}  // namespace ulpbench

#pragma once

#include "kernels/backend.h"

namespace ulpbench::planted {

/// One for each variant, under its name.
BackendEntries variant_backends();

}  // namespace ulpbench::planted

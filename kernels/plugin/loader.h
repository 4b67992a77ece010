#pragma once

#include "kernels/backend.h"

namespace ulpbench::plugin {

/// Loads a shared library into this process, for good. `file` holds a slash. Throws if it is no valid plugin.
std::unique_ptr<Backend> load_backend(const std::string& file, std::optional<Isa> cap);

}  // namespace ulpbench::plugin

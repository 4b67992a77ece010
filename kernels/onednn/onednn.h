// The oneDNN binding. A case reaches the library as it is stated: what oneDNN does not have is
// `unsupported`, and nothing is repaired or rearranged on its behalf.
#pragma once

#include "kernels/backend.h"

namespace ulpbench::onednn {

std::unique_ptr<Backend> create_backend(std::optional<Isa> cap);

bool has_layer(const Layer& layer);

}  // namespace ulpbench::onednn

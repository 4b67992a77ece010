#pragma once

#include "kernels/backend.h"

namespace ulpbench {

/// The life of a worker process: serves requests until the harness closes the socket. Returns the exit
/// status.
int worker_main(const BackendEntry& entry, std::optional<Isa> cap);

}  // namespace ulpbench

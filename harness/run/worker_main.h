#pragma once

#include "kernels/backend.h"

namespace ulpbench {

/// Takes a back end's name, or a plugin's absolute path.
using BackendFactory = std::function<std::unique_ptr<Backend>(const std::string&)>;

/// The life of a worker process: serves requests until the harness closes the socket. Returns the exit
/// status.
int worker_main(const std::string& backend, const BackendFactory& create);

}  // namespace ulpbench

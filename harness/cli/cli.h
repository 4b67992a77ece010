#pragma once

#include "kernels/backend.h"

namespace ulpbench::cli {

/// The whole program, with these back ends. Tests pass in faulty ones. Returns the exit status.
int run_program(int argc, const char* const* argv, const BackendEntries& backends);

}  // namespace ulpbench::cli

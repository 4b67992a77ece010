// A C++ program that shows a failure with nothing but the library under test. The back end supplies the
// library calls; the tensors, guards and checks come from here.
#pragma once

#include "harness/run/runner.h"

namespace ulpbench {

/// Nothing if the tensors are too large to embed.
std::optional<std::string> standalone_program(const Transcript& transcript, Trial& trial,
                                              const Outcome& failure, const BackendInfo& backend);

std::string build_command(const Transcript& transcript);

}  // namespace ulpbench

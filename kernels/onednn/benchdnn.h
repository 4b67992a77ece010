#pragma once

#include "reference/layers/problem.h"

namespace ulpbench::onednn {

/// The command that makes the benchdnn of oneDNN 3.13 create the same primitive, or nothing where its options
/// cannot say the problem. benchdnn fills the tensors with values of its own.
std::string benchdnn_command(const Problem& problem);

}  // namespace ulpbench::onednn

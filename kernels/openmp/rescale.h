#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// The stages and the rounding to the destination as one multiply-add, if they are only scales and a bias for
/// each column and then a relu or a clip. It then adds the step that works out the factors and offsets.
std::optional<simd::Rescale> as_rescale(const Stages& stages, const View& destination, Plan<float>& plan);

}  // namespace ulpbench::openmp

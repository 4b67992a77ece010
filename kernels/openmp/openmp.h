// The project's own kernels: Highway for vectors, OpenMP for threads.
//
// Each layer has one core that works on dense arrays of one arithmetic type. A Plan puts conversions around
// it for tensors of any other layout, type or quantization, inside the timed region, and then names the
// implementation "staged". The arithmetic is f32, or f64 where integers have to stay exact.
#pragma once

#include "kernels/backend.h"

namespace ulpbench::openmp {

std::unique_ptr<Backend> create_backend(std::optional<Isa> cap);

bool has_layer(const Layer& layer);

}  // namespace ulpbench::openmp

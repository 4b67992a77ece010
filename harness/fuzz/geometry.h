// Random parameters and input shapes for each layer. They favour where faults live: axes of size 1, sizes
// around a vector's width, strides above the kernel's size, and windows that lie in the padding.
#pragma once

#include "harness/fuzz/dice.h"
#include "reference/layers/layer.h"

namespace ulpbench {

/// Sets the layer's parameters. The result is usually valid.
InputShapes draw_geometry(Layer& layer, Dice& dice);

/// A shape that broadcasts to `target`.
Shape draw_broadcast(const Shape& target, Dice& dice);

}  // namespace ulpbench

#pragma once

#include "reference/layers/window.h"

namespace ulpbench::naive {

/// Tap positions that are not inside the image.
constexpr Dim kInPadding = -1;
constexpr Dim kBeyondPadding = -2;

/// For each tap of the window of output `pixel`, the input pixel under it. Both are row-major in the image.
Dims pixels_under_window(const WindowAxes& axes, Dim pixel);

/// For each tap of a transposed convolution, the input pixel that it carries to output `pixel`, if any.
Dims pixels_reaching(const WindowAxes& axes, Dim pixel);

}  // namespace ulpbench::naive

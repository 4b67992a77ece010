#include "reference/naive/window.h"

#include <algorithm>

#include "reference/naive/array.h"

namespace ulpbench::naive {
namespace {

/// Crosses the taps of all axes. `coordinate(axis, output, tap)` is negative outside the image.
template <class Coordinate>
Dims cross_taps(const WindowAxes& axes, Dim pixel, const Coordinate& coordinate) {
  const Index output = index_of(pixel, spatial_shape(windowed_shape(1, 1, axes)));
  Dims pixels = {0};
  for (size_t i = 0; i < axes.size(); ++i) {
    Dims extended;
    extended.reserve(pixels.size() * axes[i].kernel);
    for (const Dim outer : pixels) {
      for (Dim tap = 0; tap < axes[i].kernel; ++tap) {
        const Dim inner = coordinate(axes[i], output[i], tap);
        extended.push_back(outer < 0 || inner < 0 ? std::min(outer, inner) : outer * axes[i].input + inner);
      }
    }
    pixels = std::move(extended);
  }
  return pixels;
}

}  // namespace

Dims pixels_under_window(const WindowAxes& axes, Dim pixel) {
  return cross_taps(axes, pixel, [](const WindowAxis& axis, Dim output, Dim tap) {
    const Dim input = output * axis.stride + tap * axis.dilation - axis.pad_begin;
    if (input >= axis.input + axis.pad_end) return kBeyondPadding;
    return input < 0 || input >= axis.input ? kInPadding : input;
  });
}

Dims pixels_reaching(const WindowAxes& axes, Dim pixel) {
  return cross_taps(axes, pixel, [](const WindowAxis& axis, Dim output, Dim tap) {
    const Dim stretched = output + axis.pad_begin - tap * axis.dilation;
    const bool exists =
        stretched >= 0 && stretched % axis.stride == 0 && stretched / axis.stride < axis.input;
    return exists ? stretched / axis.stride : kInPadding;
  });
}

}  // namespace ulpbench::naive

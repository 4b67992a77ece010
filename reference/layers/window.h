#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// How a window slides along one spatial axis, with every default and auto_pad worked out.
struct WindowAxis {
  Dim input = 1;
  Dim output = 1;
  Dim kernel = 1;
  Dim stride = 1;
  Dim dilation = 1;
  Dim pad_begin = 0;
  Dim pad_end = 0;  ///< As stated: with ceil_mode the last window may reach beyond it.

  [[nodiscard]] Dim extent() const { return (kernel - 1) * dilation + 1; }
};
using WindowAxes = std::vector<WindowAxis>;

/// The parameters that convolutions and pooling share. Empty lists take ONNX's defaults.
struct Window {
  enum class AutoPad : uint8_t { not_set, same_upper, same_lower, valid };

  Dims kernel_shape;
  Dims strides;
  Dims dilations;
  Dims pads;
  AutoPad auto_pad = AutoPad::not_set;

  Fields fields();

  [[nodiscard]] bool pads_to_same() const {
    return auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower;
  }

  /// The axes for x [N, C, in...] with the stated pads and no output sizes yet.
  [[nodiscard]] WindowAxes stated_axes(const Shape& x, const Shape& kernel) const;

  /// The axes of a window that slides over x.
  [[nodiscard]] WindowAxes slide(const Shape& x, const Shape& kernel, bool ceil_mode) const;

  /// Shares `total` between the two ends, the odd element where auto_pad puts it.
  void split_padding(Dim total, WindowAxis& axis) const;
};

/// The same windows, from the outputs back to the inputs.
WindowAxes reversed(WindowAxes axes);

/// [batch, channels, out...]
Shape windowed_shape(Dim batch, Dim channels, const WindowAxes& axes);

/// The outputs whose windows hold no padding.
AxisRanges window_interior(const WindowAxes& axes, const Shape& y);

/// The dimensions after the first two.
Shape spatial_shape(const Shape& shape);

/// A parameter's `count` entries, or `fallback` for each if it is not stated.
Dims per_axis(std::string_view parameter, const Dims& stated, Dim count, Dim fallback);

}  // namespace ulpbench

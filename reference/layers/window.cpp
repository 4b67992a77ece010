#include "reference/layers/window.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {

Fields Window::fields() {
  return {spatial_field("kernel_shape", &kernel_shape),
          spatial_field("strides", &strides),
          spatial_field("dilations", &dilations),
          spatial_field("pads", &pads),
          {"auto_pad", Choice(auto_pad, {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"})}};
}

WindowAxes Window::stated_axes(const Shape& x, const Shape& kernel) const {
  const Dim count = rank(x) - 2;
  require(count >= 1 && count <= 3, "input X must be [N, C] and then 1 to 3 spatial axes, not {}", x);
  require(rank(kernel) == count, "params.kernel_shape needs {} entries for input {}, not {}", count, x,
          kernel);
  require(kernel_shape.empty() || kernel_shape == kernel, "params.kernel_shape is {}, but input W has {}",
          kernel_shape, kernel);
  const Dims all_strides = per_axis("strides", strides, count, 1);
  const Dims all_dilations = per_axis("dilations", dilations, count, 1);
  const Dims all_pads = per_axis("pads", pads, 2 * count, 0);
  require(auto_pad == AutoPad::not_set || std::ranges::max(all_pads) == 0,
          "params.pads cannot be combined with auto_pad");

  WindowAxes axes;
  for (Dim i = 0; i < count; ++i) {
    require_parameter("kernel_shape", kernel[i], 1);
    axes.push_back(
        {x[i + 2], 0, kernel[i], all_strides[i], all_dilations[i], all_pads[i], all_pads[count + i]});
  }
  validate_shape(kernel);
  return axes;
}

WindowAxes Window::slide(const Shape& x, const Shape& kernel, bool ceil_mode) const {
  WindowAxes axes = stated_axes(x, kernel);
  for (WindowAxis& axis : axes) {
    if (pads_to_same()) {
      axis.output = ceil_div(axis.input, axis.stride);
      split_padding(std::max<Dim>(0, (axis.output - 1) * axis.stride + axis.extent() - axis.input), axis);
      continue;
    }
    const Dim padded = axis.pad_begin + axis.input + axis.pad_end;
    const bool round_up = ceil_mode && auto_pad == AutoPad::not_set;
    const Dim room = padded - axis.extent() + (round_up ? axis.stride - 1 : 0);
    require(room >= 0, "a window of extent {} does not fit an axis of {} with its padding", axis.extent(),
            padded);
    axis.output = room / axis.stride + 1;
    // ONNX drops a last window that would start in the trailing padding.
    if (round_up && (axis.output - 1) * axis.stride >= axis.pad_begin + axis.input) --axis.output;
  }
  return axes;
}

void Window::split_padding(Dim total, WindowAxis& axis) const {
  const Dim smaller_half = total >> 1;
  axis.pad_begin = auto_pad == AutoPad::same_upper ? smaller_half : total - smaller_half;
  axis.pad_end = total - axis.pad_begin;
}

Shape windowed_shape(Dim batch, Dim channels, const WindowAxes& axes) {
  Shape shape = {batch, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

AxisRanges window_interior(const WindowAxes& axes, const Shape& y) {
  AxisRanges interior = {{0, y[0]}, {0, y[1]}};
  for (const WindowAxis& axis : axes) {
    const Dim room = axis.pad_begin + axis.input - axis.extent();
    interior.push_back({ceil_div(axis.pad_begin, axis.stride),
                        room < 0 ? 0 : std::min(room / axis.stride + 1, axis.output)});
  }
  return interior;
}

Shape spatial_shape(const Shape& shape) {
  return sub_shape(shape, std::min<Dim>(2, rank(shape)), rank(shape));
}

Dims per_axis(std::string_view parameter, const Dims& stated, Dim count, Dim fallback) {
  if (stated.empty()) return Dims(count, fallback);
  require(rank(stated) == count, "params.{} needs {} entries, not {}", parameter, count, stated.size());
  for (const Dim value : stated) require_parameter(parameter, value, fallback);
  return stated;
}

WindowAxes reversed(WindowAxes axes) {
  for (WindowAxis& axis : axes) std::swap(axis.input, axis.output);
  return axes;
}

}  // namespace ulpbench

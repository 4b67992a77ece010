#pragma once

#include "reference/layers/window.h"

namespace ulpbench {

/// Grouped cross-correlation over one to three spatial axes.
///   X [N, C, in...]   W [M, C / group, kernel...]   B [M]   ->   [N, M, out...]
struct Conv {
  enum class Algorithm : uint8_t { automatic, direct, winograd };

  Window window;
  Dim group = 1;
  Algorithm algorithm = Algorithm::automatic;

  static std::string_view name() { return "conv"; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output);

  [[nodiscard]] WindowAxes axes(const Shape& x, const Shape& w) const;
  [[nodiscard]] AxisRanges interior(const InputShapes& inputs, const Shape& y) const {
    return window_interior(axes(*inputs[0], *inputs[1]), y);
  }
};

/// The transpose of Conv: input i and tap k add to output i * stride + k * dilation - pad_begin.
///   X [N, C, in...]   W [C, M / group, kernel...]   B [M]   ->   [N, M, out...]
struct ConvTranspose {
  Window window;
  Dim group = 1;
  Dims output_padding;
  Dims output_shape;

  static std::string_view name() { return "conv_transpose"; }
  Fields fields();
  [[nodiscard]] Signature signature() const { return Conv{.group = group}.signature(); }
  [[nodiscard]] double intermediates(const InputShapes& inputs) const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output);

  /// output_padding is taken off pad_end, so a pad may be negative.
  [[nodiscard]] WindowAxes axes(const Shape& x, const Shape& w) const;
};

}  // namespace ulpbench

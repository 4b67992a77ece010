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
  static Signature signature();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output);

  [[nodiscard]] WindowAxes axes(const Shape& x, const Shape& w) const;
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
  static Signature signature() { return Conv::signature(); }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape& output);

  /// output_padding is taken off pad_end, so a pad may be negative.
  [[nodiscard]] WindowAxes axes(const Shape& x, const Shape& w) const;
};

}  // namespace ulpbench

#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// Resamples axes to the given sizes, or by the given scales.
struct Resize {
  enum class Mode : uint8_t { nearest, linear };
  enum class Coordinates : uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
  };
  enum class Rounding : uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  struct Axis {
    Dim input;
    Dim output;
    double scale;  ///< As stated, so output / input only if input * scale is whole.

    double length;  ///< The output's size before it is rounded down.

    [[nodiscard]] bool unchanged() const { return input == output && scale == 1; }
  };

  std::vector<float> scales;
  Dims sizes;
  Dims axes;
  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding nearest_mode = Rounding::round_prefer_floor;

  static std::string_view name() { return "resize"; }
  Fields fields();
  /// A sample may have a weight of 0.
  [[nodiscard]] Signature signature() const {
    return {.inputs = {{.name = "X", .disputed = mode == Mode::linear}},
            .post_ops = PostOps::added,
            .is_linear = true};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;

  /// One entry for each axis of x.
  [[nodiscard]] std::vector<Axis> resolve(const Shape& x) const;
};

}  // namespace ulpbench

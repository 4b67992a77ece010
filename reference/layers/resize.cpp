#include "reference/layers/resize.h"

#include <algorithm>
#include <cmath>

#include "reference/support/error.h"

namespace ulpbench {

Fields Resize::fields() {
  return {
      {"scales", &scales},
      shape_field("sizes", &sizes),
      axis_field("axes", &axes),
      {"mode", Choice(mode, {"nearest", "linear"})},
      {"coordinate_transformation_mode",
       Choice(coordinates,
              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"})},
      {"nearest_mode", Choice(nearest_mode, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
      {"antialias", Fixed{0}},
      {"exclude_outside", Fixed{0}}};
}

std::vector<Resize::Axis> Resize::resolve(const Shape& x) const {
  require(scales.empty() != sizes.empty(), "exactly one of params.scales and params.sizes is required");
  const Dims resized = within("params.axes", [&] { return resolve_axes(axes, rank(x)); });
  require(scales.size() + sizes.size() == resized.size(), "params.{} needs {} entries",
          scales.empty() ? "sizes" : "scales", resized.size());
  std::vector<Axis> result;
  for (const Dim size : x) result.push_back({size, size, 1, static_cast<double>(size)});
  for (size_t i = 0; i < resized.size(); ++i) {
    Axis& axis = result[resized[i]];
    const auto input = static_cast<double>(axis.input);
    if (scales.empty()) {
      require_parameter("sizes", sizes[i], 0);
      require(axis.input > 0 || sizes[i] == 0, "params.sizes cannot stretch an empty axis");
      axis.output = sizes[i];
      axis.length = static_cast<double>(axis.output);
      if (axis.input > 0) axis.scale = axis.length / input;
    } else {
      axis.scale = scales[i];
      require(axis.scale > 0 && input * axis.scale <= 0x1p31,
              "params.scales must be positive and give at most 2^31 elements on an axis");
      axis.length = input * axis.scale;
      axis.output = static_cast<Dim>(axis.length);
    }
  }
  return result;
}

Shapes Resize::output_shapes(const InputShapes& inputs) const {
  Shape y;
  for (const Axis& axis : resolve(*inputs[0])) y.push_back(axis.output);
  return {y};
}

double Resize::operations(const InputShapes& inputs, const Shape& output) const {
  if (mode == Mode::nearest) return 0;
  const auto resized = std::ranges::count(resolve(*inputs[0]), false, &Axis::unchanged);
  return operations_per_element(3 * (std::exp2(resized) - 1), output);
}

}  // namespace ulpbench

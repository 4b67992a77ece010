#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

/// Whether some output samples a point exactly between two inputs.
bool has_ties(const Resize::Axis& axis) {
  for (Dim i = 0; i < axis.output; ++i) {
    if ((2 * i + 1) * axis.input % (2 * axis.output) == 0) return true;
  }
  return false;
}

/// oneDNN samples at half-pixel coordinates for the ratio of the sizes, and its nearest mode rounds ties up.
bool samples_like_onednn(const Resize& resize, const Resize::Axis& axis) {
  using Coordinates = Resize::Coordinates;
  using Rounding = Resize::Rounding;
  if (axis.unchanged()) return true;
  if (axis.scale != static_cast<double>(axis.output) / static_cast<double>(axis.input)) return false;
  const bool nearest = resize.mode == Resize::Mode::nearest;
  if (resize.coordinates == Coordinates::asymmetric) {
    return nearest && resize.nearest_mode == Rounding::floor && axis.output % axis.input == 0;
  }
  if (resize.coordinates == Coordinates::align_corners) return false;
  if (resize.coordinates == Coordinates::pytorch_half_pixel && axis.output == 1) return false;
  return !nearest || resize.nearest_mode == Rounding::round_prefer_ceil ||
         (resize.nearest_mode == Rounding::round_prefer_floor && !has_ties(axis));
}

dnnl::algorithm required_resampling(const Resize& resize, const Shape& x) {
  const std::vector<Resize::Axis> axes = resize.resolve(x);
  need(axes.size() >= 3 && axes.size() <= 5 && axes[0].unchanged() && axes[1].unchanged(),
       "oneDNN resamples only one to three spatial axes");
  for (const Resize::Axis& axis : axes) {
    need(samples_like_onednn(resize, axis),
         "oneDNN resamples only at half-pixel coordinates, rounding ties up");
  }
  return resize.mode == Resize::Mode::nearest ? dnnl::algorithm::resampling_nearest
                                              : dnnl::algorithm::resampling_linear;
}

}  // namespace

void build(const Resize& resize, Program& program) {
  const dnnl::algorithm algorithm = required_resampling(resize, program.problem.input(0).shape);
  const Memory x = program.input(0);
  const Memory y = program.output();
  Attributes attributes(program);
  attributes.append_post_ops();
  program.add(
      describe<dnnl::resampling_forward>(attributes.get(), kInference, algorithm, x.desc, y.requested()),
      attributes.with({{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
}

void build_backward(const Resize& resize, const BackwardPass& pass) {
  const dnnl::algorithm algorithm = required_resampling(resize, pass.gradient(0).shape);
  const auto [x, dy, dx] = pass.flow();
  const Attr attr = Attributes(pass.program).get();
  const auto forward =
      describe<dnnl::resampling_forward>(attr, kTraining, algorithm, x.requested(), dy.requested());
  pass.program.add(
      describe_backward<dnnl::resampling_backward>(forward, attr, algorithm, dx.requested(), dy.requested()),
      {{DNNL_ARG_DIFF_DST, dy}}, {{DNNL_ARG_DIFF_SRC, dx}});
}

}  // namespace ulpbench::onednn

#include <algorithm>
#include <cmath>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/sources.h"

namespace ulpbench::openmp {
namespace {

/// Interpolates along one axis. The two weights ride along as the scales of two views of x.
template <class T>
void add_linear_pass(const Resize& resize, const Resize::Axis& sizes, Dim axis, const View& x, const View& y,
                     Plan<T>& plan) {
  const auto point = [&](Dim i) { return sample_point(resize, sizes, i); };
  const auto fraction = [&](Dim i) { return point(i) - std::floor(point(i)); };
  const auto weighted = [&](const auto& source, const auto& weight) {
    Shape along(x.shape.size(), 1);
    along[axis] = sizes.output;
    const View weights = plan.scratch(along);
    for (Dim i = 0; i < sizes.output; ++i) weights.stored.first<T>()[i] = static_cast<T>(weight(i));
    View samples = x.remapped(axis, sizes.output, source);
    samples.scale = weights.broadcast_to(samples.shape).stored;
    return samples;
  };
  const View below =
      weighted([&](Dim i) { return static_cast<Dim>(point(i)); }, [&](Dim i) { return 1 - fraction(i); });
  // A sample of weight 0 must not be read: it might be infinite.
  const View above =
      weighted([&](Dim i) { return fraction(i) > 0 ? static_cast<Dim>(point(i)) + 1 : -1; }, fraction);
  plan.add(below, {binary_stage(Binary::Op::add, above)}, y);
}

}  // namespace

template <class T>
void build(const Resize& resize, Plan<T>& plan) {
  const bool linear = resize.mode == Resize::Mode::linear;
  plan.core = linear ? "separable" : "copy";
  View x = plan.input(0);
  const View y = plan.output();
  if (element_count(y.shape) == 0) return;
  const std::vector<Resize::Axis> axes = resize.resolve(x.shape);
  const Dims order = y.memory_order();
  if (linear && x.scale) x = plan.copy(x);

  // Shrinking axes go first, so that no pass is larger than both the input and the output.
  Dims resized = identity_order(rank(y.shape));
  std::erase_if(resized, [&](Dim axis) { return axes[axis].unchanged(); });
  std::ranges::stable_sort(resized, {}, [&](Dim axis) { return axes[axis].scale; });
  for (const Dim axis : resized) {
    if (!linear) {
      x = x.remapped(axis, axes[axis].output, [&](Dim i) {
        return nearest(resize.nearest_mode, sample_point(resize, axes[axis], i));
      });
    } else if (axis == resized.back()) {
      return add_linear_pass(resize, axes[axis], axis, x, y, plan);
    } else {
      View next = x;
      next.shape[axis] = axes[axis].output;
      next = plan.scratch(next.permuted(order).shape).permuted(inverse_of(order));
      add_linear_pass(resize, axes[axis], axis, x, next, plan);
      x = next;
    }
  }
  plan.add(x, {}, y);
}

ULPBENCH_INSTANTIATE_BUILD(Resize);

}  // namespace ulpbench::openmp

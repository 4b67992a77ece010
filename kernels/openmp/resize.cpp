#include <algorithm>
#include <cmath>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/sources.h"
#include "kernels/openmp/threads.h"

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

/// An input that an output coordinate takes a share of.
struct Neighbour {
  Dim offset;
  double weight;
};

/// Where the innermost axis keeps its size, each of its rows is a weighted sum of a few rows of x, in one
/// pass. `x` and `y` have their axes in memory's order, as have `axes`.
void add_blended_rows(const Resize& resize, const std::vector<Resize::Axis>& axes, const View& x,
                      const View& y, Plan<float>& plan) {
  plan.core = "blended_rows";
  const Dim outer = rank(y.shape) - 1;
  std::vector<std::vector<std::vector<Neighbour>>> neighbours(outer);
  for (Dim axis = 0; axis < outer; ++axis) {
    for (Dim i = 0; i < y.shape[axis]; ++i) {
      const double point =
          axes[axis].unchanged() ? static_cast<double>(i) : sample_point(resize, axes[axis], i);
      const auto below = static_cast<Dim>(point);
      const double fraction = point - std::floor(point);
      std::vector<Neighbour>& own = neighbours[axis].emplace_back();
      own.push_back({x.stored.axes[axis][below], 1 - fraction});
      if (fraction > 0) own.push_back({x.stored.axes[axis][below + 1], fraction});
    }
  }
  const Dim length = y.shape.back();
  plan.add([=, from = x.stored.first<float>(), to = y.stored.first<float>(),
            rows = element_count(y.shape) / length] {
    share_out(rows, 2 * length, [&](Dim begin, Dim end) {
      std::vector<simd::Share> shares;
      for (Dim row = begin; row < end; ++row) {
        shares.assign(1, {from});
        for (Dim axis = outer - 1, rest = row; axis >= 0; rest /= std::ssize(neighbours[axis--])) {
          const std::vector<Neighbour>& own = neighbours[axis][rest % std::ssize(neighbours[axis])];
          const auto through = [](simd::Share share, Neighbour next) {
            return simd::Share{share.values + next.offset, static_cast<float>(share.weight * next.weight)};
          };
          for (size_t i = 0, count = shares.size(); i < count; ++i) {
            if (own.size() > 1) shares.push_back(through(shares[i], own[1]));
            shares[i] = through(shares[i], own[0]);
          }
        }
        simd::gradients().collect(shares, to + row * length, length);
      }
    });
  });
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
  if constexpr (std::is_same_v<T, float>) {
    constexpr Dim kShortestRow = 32;
    constexpr Dim kMostResized = 3;
    std::vector<Resize::Axis> in_order;
    for (const Dim axis : order) in_order.push_back(axes[axis]);
    if (linear && !order.empty() && y.shape[order.back()] >= kShortestRow && in_order.back().unchanged() &&
        std::ranges::count(axes, false, &Resize::Axis::unchanged) <= kMostResized &&
        x.permuted(order).is_dense<T>() && y.permuted(order).is_dense<T>())
      return add_blended_rows(resize, in_order, x.permuted(order), y.permuted(order), plan);
  }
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

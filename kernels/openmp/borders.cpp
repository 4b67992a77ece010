#include "kernels/openmp/borders.h"

namespace ulpbench::openmp {
namespace {

/// Beyond this, the lists of segments would outgrow the cache.
constexpr Dim kMostSegments = 65536;

/// The windows of one kind.
struct Region {
  std::array<Stretch, 3> along;

  [[nodiscard]] Dim windows() const { return along[0].outputs * along[1].outputs * along[2].outputs; }
  [[nodiscard]] Dim taps() const {
    Dim count = 1;
    for (const Stretch& each : along) count *= std::max<Dim>(0, each.end_tap - each.first_tap);
    return count;
  }
};

Dim all_taps(const Window3d& axes) { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }

/// The largest comes last, to have the time to prefetch the next weights. Empty if there are too many.
std::vector<Region> regions_of(const Window3d& axes) {
  const std::array stretches = {stretches_along(axes[0]), stretches_along(axes[1]), stretches_along(axes[2])};
  std::vector<Region> regions;
  if (std::ssize(stretches[0]) * std::ssize(stretches[1]) * std::ssize(stretches[2]) >
      kMostSegments / all_taps(axes))
    return regions;
  for (const Stretch& d : stretches[0]) {
    for (const Stretch& h : stretches[1]) {
      for (const Stretch& w : stretches[2]) regions.push_back({{d, h, w}});
    }
  }
  std::ranges::stable_sort(regions, {}, [](const Region& each) { return each.windows() * each.taps(); });
  return regions;
}

/// Calls `visit(d, h, w)` for all coordinates below `counts`.
template <class Visit>
void for_each_point(std::array<Dim, 3> counts, const Visit& visit) {
  for (Dim d = 0; d < counts[0]; ++d) {
    for (Dim h = 0; h < counts[1]; ++h) {
      for (Dim w = 0; w < counts[2]; ++w) visit(d, h, w);
    }
  }
}

/// From the first tap inside the image.
std::vector<simd::Segment> segments_of(const Region& region, const Convolution& conv) {
  const auto& [depth, height, width] = conv.axes;
  const auto& along = region.along;
  const auto taps = [&](int axis) { return along[axis].end_tap - along[axis].first_tap; };
  std::vector<simd::Segment> segments;
  Dim next_tap = 0;
  for_each_point({taps(0), taps(1), taps(2)}, [&](Dim d, Dim h, Dim w) {
    const Dim pixel =
        (d * depth.dilation * height.input + h * height.dilation) * width.input + w * width.dilation;
    const Dim tap = ((along[0].first_tap + d) * height.kernel + along[1].first_tap + h) * width.kernel +
                    along[2].first_tap + w;
    segments.push_back({pixel * conv.channels, conv.lanes, (tap - next_tap) * conv.lanes});
    next_tap = tap + 1;
  });
  return segments;
}

}  // namespace

bool gains_without_padding(const Convolution& conv) {
  // Fewer rows than this take as long, waiting for B; and copying a pixel takes as long as so many filters.
  constexpr double kFewestRows = 3.5;
  constexpr double kFiltersPerCopy = 32;
  const std::vector<Region> regions = regions_of(conv.axes);
  const auto cost_of = [&](Dim windows, Dim taps) {
    return std::max(static_cast<double>(conv.batch * windows), kFewestRows) * static_cast<double>(taps);
  };
  Dim windows = 0;
  double cost = 0;
  for (const Region& region : regions) {
    windows += region.windows();
    cost += cost_of(region.windows(), region.taps());
  }
  const Dim pixels = conv.batch * conv.axes[0].input * conv.axes[1].input * conv.axes[2].input;
  const double copy =
      static_cast<double>(pixels) * std::min(kFiltersPerCopy / static_cast<double>(conv.filters), 2.0);
  return std::ranges::any_of(regions,
                             [&](const Region& each) { return each.taps() < all_taps(conv.axes); }) &&
         cost < cost_of(windows, all_taps(conv.axes)) + copy;
}

ProductShape shape_without_padding(const Convolution& conv) {
  const WindowAxis& depth = conv.axes[0];
  const WindowAxis& height = conv.axes[1];
  const WindowAxis& width = conv.axes[2];
  const Dim lanes = all_taps(conv.axes) * conv.lanes;
  ProductShape shape{{}, {{0, lanes}}, conv.filters, 1, lanes, conv.outputs};
  for (const Region& region : regions_of(conv.axes)) {
    const auto& along = region.along;
    shape.kinds.push_back({conv.batch * region.windows(), segments_of(region, conv)});
    const auto input = [&](int axis, Dim window) {
      return coordinate_of(conv.axes[axis], along[axis], along[axis].first_tap) +
             window * conv.axes[axis].stride;
    };
    for (Dim item = 0; item < conv.batch; ++item) {
      for_each_point({along[0].outputs, along[1].outputs, along[2].outputs}, [&](Dim d, Dim h, Dim w) {
        const Dim from =
            ((item * depth.input + input(0, d)) * height.input + input(1, h)) * width.input + input(2, w);
        const Dim plane = item * depth.output + along[0].first_output + d;
        const Dim to =
            (plane * height.output + along[1].first_output + h) * width.output + along[2].first_output + w;
        shape.row_offsets.push_back(region.taps() > 0 ? from * conv.channels : 0);
        shape.c_offsets.push_back(to * conv.outputs);
      });
    }
  }
  return shape;
}

}  // namespace ulpbench::openmp

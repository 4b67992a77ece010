#include <algorithm>
#include <cmath>

#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

Dim wrapped(Dim i, Dim period) { return (i % period + period) % period; }

/// `i` counts from the first of the `size` elements that the pads do not crop.
Dim padded_source(Pad::Mode mode, Dim i, Dim size) {
  if (mode == Pad::Mode::edge || size == 1) return std::clamp<Dim>(i, 0, size - 1);
  if (mode == Pad::Mode::wrap) return wrapped(i, size);
  const Dim repeat = on("reflection repeats the edge") ? 1 : 0;
  const Dim period = 2 * (size - 1 + repeat);
  return std::min(wrapped(i, period), period - repeat - wrapped(i, period));
}

/// Blends along one axis after another.
float resampled(const Array& x, const std::vector<Resize::Axis>& axes, Dims index, size_t axis) {
  if (axis == axes.size()) return x[position_of(index, x.shape)];
  if (axes[axis].unchanged()) return resampled(x, axes, index, axis + 1);
  const float half = on("resize without the half pixel") ? 0 : 0.5F;
  const float at =
      std::clamp((static_cast<float>(index[axis]) + half) / static_cast<float>(axes[axis].scale) - half, 0.0F,
                 static_cast<float>(axes[axis].input - 1));
  const float weight = at - std::floor(at);
  index[axis] = static_cast<Dim>(at);
  const float low = resampled(x, axes, index, axis + 1);
  index[axis] = std::min(index[axis] + 1, axes[axis].input - 1);
  const float high = resampled(x, axes, index, axis + 1);
  return on("resize blends by the difference") ? low + weight * (high - low)
                                               : (1 - weight) * low + weight * high;
}

}  // namespace

Floats compute(const Movement& /*movement*/, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  return std::ssize(x.values) == element_count(y) ? x.values
                                                  : tabulate(y, [&](Dim i) { return x.broadcast(i, y); });
}

Floats compute(const Pad& pad, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const std::vector<Pad::Ends> ends = pad.ends(x.shape);
  return tabulate(y, [&](Dim i) {
    Dims index = index_of(i, y);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const Dim cropped = std::max<Dim>(-ends[axis].begin, 0);
      const Dim size = x.shape[axis] - cropped + std::min<Dim>(ends[axis].end, 0);
      const Dim at = index[axis] - std::max<Dim>(ends[axis].begin, 0);
      if (pad.mode == Pad::Mode::constant && (at < 0 || at >= size)) return pad.constant_value;
      index[axis] = cropped + (pad.mode == Pad::Mode::constant ? at : padded_source(pad.mode, at, size));
    }
    return x[position_of(index, x.shape)];
  });
}

Floats compute(const Transpose& transpose, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Dims order = transpose.order(x.shape);
  return tabulate(y, [&](Dim i) {
    const Dims index = index_of(i, y);
    Dims source = index;
    for (size_t axis = 0; axis < order.size(); ++axis) {
      if (on("inverse permutation")) {
        source[axis] = index[order[axis]] % x.shape[axis];
      } else {
        source[order[axis]] = index[axis];
      }
    }
    return x[position_of(source, x.shape)];
  });
}

Floats compute(const Concat& concat, const Inputs& inputs, const Shape& y) {
  const Dim axis = resolve_axis(concat.axis, rank(y));
  return tabulate(y, [&](Dim i) {
    Dims index =
        index_of(on("last part's final element from the first part") && i + 1 == element_count(y) ? 0 : i, y);
    size_t part = 0;
    while (index[axis] >= inputs[part]->shape[axis]) index[axis] -= inputs[part++]->shape[axis];
    return (*inputs[part])[position_of(index, inputs[part]->shape)];
  });
}

Floats compute(const Slice& slice, const Inputs& inputs, const Shape& y) {
  const std::vector<Slice::Range> ranges = slice.ranges(inputs[0]->shape);
  return tabulate(y, [&](Dim i) {
    Dims index = index_of(i, y);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const Dim step = ranges[axis].step;
      index[axis] =
          ranges[axis].start + index[axis] * (on("slice step ignored") ? std::clamp<Dim>(step, -1, 1) : step);
    }
    return (*inputs[0])[position_of(index, inputs[0]->shape)];
  });
}

Floats compute(const Resize& resize, const Inputs& inputs, const Shape& y) {
  const std::vector<Resize::Axis> axes = resize.resolve(inputs[0]->shape);
  return tabulate(y, [&](Dim i) { return resampled(*inputs[0], axes, index_of(i, y), 0); });
}

Floats compute(const Tile& tile, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  return tabulate(y, [&](Dim i) {
    Dims index = index_of(i, y);
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] =
          on("tile repeats each element") ? index[axis] / tile.repeats[axis] : index[axis] % x.shape[axis];
    return x[position_of(index, x.shape)];
  });
}

Floats compute(const Trilu& trilu, const Inputs& inputs, const Shape& y) {
  return tabulate(y, [&](Dim i) {
    const Dims index = index_of(i, y);
    const Dim above = index.back() - index.end()[-2] - trilu.k;
    const bool is_kept = above == 0 ? !on("diagonal left out") : (above > 0) == trilu.upper;
    return is_kept ? (*inputs[0])[i] : 0;
  });
}

}  // namespace ulpbench::planted

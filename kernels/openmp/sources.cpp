#include "kernels/openmp/sources.h"

#include <cmath>

namespace ulpbench::openmp {
namespace {

/// The coordinate in [0, size) that padding repeats at `at`, or -1 for the constant.
Dim repeated_coordinate(Pad::Mode mode, Dim at, Dim size) {
  if (at >= 0 && at < size) return at;
  switch (mode) {
    case Pad::Mode::constant: return -1;
    case Pad::Mode::edge: return at < 0 ? 0 : size - 1;
    case Pad::Mode::wrap: return at < 0 ? size - 1 - (-at - 1) % size : at % size;
    case Pad::Mode::reflect: {
      if (size == 1) return 0;
      const Dim into_sweep = std::abs(at) % (size - 1);
      return std::abs(at) / (size - 1) % 2 == 0 ? into_sweep : size - 1 - into_sweep;
    }
  }
  __builtin_unreachable();
}

}  // namespace

Dim pad_source(Pad::Mode mode, Pad::Ends ends, Dim inputs, Dim at) {
  const Dim added = std::max<Dim>(0, ends.begin);
  const Dim removed = added - ends.begin;
  const Dim source = repeated_coordinate(mode, at - added, inputs - removed + std::min<Dim>(0, ends.end));
  return source < 0 ? source : removed + source;
}

double sample_point(const Resize& resize, const Resize::Axis& axis, Dim at) {
  using enum Resize::Coordinates;
  const auto output = static_cast<double>(at);
  const auto last_input = static_cast<double>(axis.input - 1);
  const auto outputs = static_cast<double>(axis.output);
  double point = (output + 0.5) / axis.scale - 0.5;
  if (resize.coordinates == half_pixel_symmetric) point += (last_input + 1 - outputs / axis.scale) / 2;
  if (resize.coordinates == asymmetric) point = output / axis.scale;
  if (resize.coordinates == align_corners) point = output * last_input / std::max(1.0, axis.length - 1);
  if (resize.coordinates == pytorch_half_pixel && axis.output == 1) point = 0;
  return std::clamp(point, 0.0, last_input);
}

Dim nearest(Resize::Rounding rounding, double point) {
  const auto below = static_cast<Dim>(point);
  const double fraction = point - std::floor(point);
  switch (rounding) {
    case Resize::Rounding::round_prefer_floor: return below + (fraction > 0.5 ? 1 : 0);
    case Resize::Rounding::round_prefer_ceil: return below + (fraction >= 0.5 ? 1 : 0);
    case Resize::Rounding::floor: return below;
    case Resize::Rounding::ceil: return below + (fraction > 0 ? 1 : 0);
  }
  __builtin_unreachable();
}

ElementPlaces::ElementPlaces(const int32_t* indices, const Shape& shape, const Shape& data, Dim axis)
    : indices_(indices) {
  const auto stride_of = [&](Dim each) { return element_count(sub_shape(data, each + 1, rank(data))); };
  axis = resolve_axis(axis, rank(data));
  size_ = data[axis];
  stride_ = stride_of(axis);
  for (Dim each = 0; each < rank(data); ++each) {
    const Dim stride = each == axis ? 0 : stride_of(each);
    Dims longer;
    for (const Dim offset : offsets_) {
      for (Dim i = 0; i < shape[each]; ++i) longer.push_back(offset + i * stride);
    }
    offsets_ = std::move(longer);
  }
}

SlicePlaces::SlicePlaces(const GatherNd& gather, const int32_t* all_indices, const Shape& tuples,
                         const Shape& data)
    : indices(all_indices),
      sizes(sub_shape(data, gather.batch_dims, gather.batch_dims + tuples.back())),
      length(element_count(sub_shape(data, gather.batch_dims + tuples.back(), rank(data)))),
      in_item(element_count(sub_shape(tuples, gather.batch_dims, rank(tuples) - 1))),
      count(element_count(tuples) / tuples.back()) {}

Dim SlicePlaces::operator()(Dim tuple) const {
  Dim source = tuple / in_item;
  const int32_t* index = indices + tuple * rank(sizes);
  for (const Dim size : sizes) source = source * size + from_front(*index++, size);
  return source;
}

}  // namespace ulpbench::openmp

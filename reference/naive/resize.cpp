// A kernel computes the source coordinate in f32 too, so the coordinate is a Real.
#include <algorithm>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

using Point = std::array<double, kMaxRank>;

Real source_coordinate(const Resize& resize, const Resize::Axis& axis, Dim output) {
  using enum Resize::Coordinates;
  const auto number = [](Dim whole) { return constant(static_cast<double>(whole)); };
  if (axis.unchanged()) return {static_cast<double>(output)};
  const Real half{0.5};
  const Real scale = constant(axis.scale);
  const Real centred = (number(output) + half) / scale - half;
  switch (resize.coordinates) {
    case half_pixel: return centred;
    case pytorch_half_pixel: return axis.output > 1 ? centred : Real{};
    case half_pixel_symmetric:
      return number(axis.input) * half * (Real{1} - number(axis.output) / (number(axis.input) * scale)) +
             centred;
    case align_corners:
      // As in ONNX's own tests, the far corner lies at the fractional length.
      return axis.output > 1 ? number(output) * number(axis.input - 1) / (constant(axis.length) - Real{1})
                             : Real{};
    case asymmetric: return number(output) / scale;
  }
  __builtin_unreachable();
}

/// Whether every way of computing the coordinate in f32 is exact: its ratio is a power of two. Without this,
/// a nearest upsampling by 2 whose indices are all off by one would pass.
bool has_exact_coordinates(const Resize& resize, const Resize::Axis& axis) {
  const bool by_corners = resize.coordinates == Resize::Coordinates::align_corners;
  const double ratio = by_corners ? (axis.length - 1) / static_cast<double>(axis.input - 1) : axis.scale;
  int exponent = 0;
  return std::frexp(ratio, &exponent) == 0.5 && axis.length == std::floor(axis.length) &&
         std::max(axis.input, axis.output) < (Dim{1} << 21);
}

Dim nearest_sample(double coordinate, Resize::Rounding rounding, Dim size) {
  using Rounding = Resize::Rounding;
  if (rounding == Rounding::round_prefer_floor) coordinate -= 0.5;
  if (rounding == Rounding::round_prefer_ceil) coordinate += 0.5;
  const bool up = rounding == Rounding::round_prefer_floor || rounding == Rounding::ceil;
  return std::clamp<Dim>(static_cast<Dim>(up ? std::ceil(coordinate) : std::floor(coordinate)), 0, size - 1);
}

/// For each axis, the source coordinate of each output coordinate.
using Coordinates = std::vector<std::vector<Real>>;

Array resize_nearest(const Resize& resize, const Coordinates& coordinates, const Context& context) {
  const Input& x = context.input(0);
  const Shape& shape = context.output_shape();
  const auto sample = [&](Dim axis, Real coordinate, double shift) {
    return nearest_sample(coordinate.value + shift * coordinate.error, resize.nearest_mode, x.shape[axis]);
  };
  const auto gather = [&](const Point& shifts) {
    return tabulate(shape, rank(shape), [&](Dim position) {
      Index index = index_of(position, shape);
      for (Dim axis = 0; axis < rank(shape); ++axis) {
        index[axis] = sample(axis, coordinates[axis][index[axis]], shifts[axis]);
      }
      return x[position_of(index, x.shape)];
    });
  };

  // Where a coordinate's error spans the line between two samples, either sample is right.
  std::vector<Point> corners = {{}};
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    const auto is_clear = [&](Real c) {
      return sample(axis, c, -kErrorFactor) == sample(axis, c, kErrorFactor);
    };
    if (std::ranges::all_of(coordinates[axis], is_clear)) continue;
    for (size_t i = 0, count = corners.size(); i < count; ++i) {
      corners.push_back(corners[i]);
      corners[i][axis] = -kErrorFactor;
      corners.back()[axis] = kErrorFactor;
    }
  }
  Array y = gather({});
  if (corners.size() == 1) return y;
  Arrays others;
  for (const Point& corner : corners) others.push_back(gather(corner));
  for (Dim position = 0; position < y.size(); ++position) {
    std::vector<Real> samples;
    for (const Array& other : others) {
      if (other[position].value != y[position].value) samples.push_back(other[position]);
    }
    y.alternatives.set(position, samples);
  }
  return y;
}

/// Interpolates along the axes from `axis` on. A sample of weight 0 is not read. Beyond an end of the axis
/// both samples are the last one, and kernels commonly still weigh and add them.
Real interpolate(const Input& x, const Point& point, Dim axis, Dim position) {
  if (axis == rank(x.shape)) return x[position];
  const auto sample = [&](double coordinate) {
    const Dim size = x.shape[axis];
    return interpolate(x, point, axis + 1,
                       position * size + std::clamp<Dim>(static_cast<Dim>(coordinate), 0, size - 1));
  };
  const double below = std::floor(point[axis]);
  const double fraction = point[axis] - below;
  if (fraction == 0) return sample(below);
  return constant(1 - fraction) * sample(below) + constant(fraction) * sample(below + 1);
}

Array resize_linear(const Coordinates& coordinates, const Context& context) {
  const Input& x = context.input(0);
  const Shape& shape = context.output_shape();
  return tabulate(shape, 20, [&](Dim position) {
    const Index index = index_of(position, shape);
    Point point{};
    for (Dim axis = 0; axis < rank(shape); ++axis) point[axis] = coordinates[axis][index[axis]].value;
    Real y = interpolate(x, point, 0, 0);
    double coordinate_error = 0;
    for (Dim axis = 0; axis < rank(shape); ++axis) {
      const double reach = kErrorFactor * coordinates[axis][index[axis]].error;
      if (reach == 0) continue;
      double largest_change = 0;
      for (const double shift : {-reach, reach}) {
        Point moved = point;
        moved[axis] += shift;
        const Real there = interpolate(x, moved, 0, 0);
        if (std::isfinite(there.value) && std::isfinite(y.value)) {
          largest_change = std::max(largest_change, std::abs(there.value - y.value));
          if (!(there.error <= y.error)) y.error = there.error;
        } else if (there.value != y.value && !(std::isnan(there.value) && std::isnan(y.value))) {
          return Real{y.value, kNotJudged};
        }
      }
      coordinate_error += largest_change / kErrorFactor;
    }
    return y.with_more_error(coordinate_error);
  });
}

Coordinates coordinates_of(const Resize& resize, const Shape& x, bool may_be_exact) {
  Coordinates coordinates;
  for (const Resize::Axis& axis : resize.resolve(x)) {
    const bool exact = may_be_exact && has_exact_coordinates(resize, axis);
    coordinates.emplace_back();
    for (Dim i = 0; i < axis.output; ++i) {
      const Real coordinate = source_coordinate(resize, axis, i);
      coordinates.back().push_back(exact ? Real{coordinate.value} : coordinate);
    }
  }
  return coordinates;
}

/// An output coordinate that weighs a sample. The weight is as uncertain as its source coordinate.
struct Reader {
  Dim output;
  double weight;
  double error = 0;
};
using ReadersByAxis = std::array<std::span<const Reader>, kMaxRank>;

/// For each sample of an axis.
std::vector<std::vector<Reader>> readers_of(const std::vector<Real>& coordinates, Dim size) {
  std::vector<std::vector<Reader>> readers(size);
  for (Dim output = 0; output < std::ssize(coordinates); ++output) {
    const Real source = coordinates[output];
    const double inside = std::clamp(source.value, 0.0, static_cast<double>(size - 1));
    const auto below = static_cast<Dim>(inside);
    for (Dim i = std::max<Dim>(below - 1, 0); i <= std::min(below + 2, size - 1); ++i) {
      const double weight = 1 - std::abs(inside - static_cast<double>(i));
      if (weight + kErrorFactor * source.error > 0)
        readers[i].push_back({output, std::max(weight, 0.0), source.error});
    }
  }
  return readers;
}

void add_read(const Input& dy, const ReadersByAxis& readers, Dim axis, Dim position, Real weight, Sum& sum) {
  if (axis == rank(dy.shape)) {
    sum.add(weight * dy[position]);
    return;
  }
  for (const Reader& reader : readers[axis]) {
    add_read(dy, readers, axis + 1, position * dy.shape[axis] + reader.output,
             reader.weight == 1 ? weight : weight * constant(reader.weight), sum);
  }
}

}  // namespace

Arrays evaluate(const Resize& resize, const Context& context) {
  const bool is_nearest = resize.mode == Resize::Mode::nearest;
  const Coordinates coordinates = coordinates_of(resize, context.input(0).shape, is_nearest);
  return only(is_nearest ? resize_nearest(resize, coordinates, context)
                         : resize_linear(coordinates, context));
}

Arrays differentiate(const Resize& resize, const BackwardContext& context) {
  if (resize.mode == Resize::Mode::nearest)
    return differentiate_moves([&](const Context& numbered) { return evaluate(resize, numbered); }, context);
  const Shape& shape = context.input(0).shape;
  std::vector<std::vector<std::vector<Reader>>> tables;
  for (const std::vector<Real>& along : coordinates_of(resize, shape, true))
    tables.push_back(readers_of(along, shape[tables.size()]));
  const auto total = [&](const ReadersByAxis& readers) {
    Sum sum = context.sum();
    add_read(context.dy(), readers, 0, 0, {1}, sum);
    return sum.total();
  };
  return only(tabulate(shape, 40, [&](Dim position) {
    const Index index = index_of(position, shape);
    ReadersByAxis readers;
    for (Dim axis = 0; axis < rank(shape); ++axis) readers[axis] = tables[axis][index[axis]];
    // A coordinate's error moves the weight of a whole slice at once.
    double coordinate_error = 0;
    for (Dim axis = 0; axis < rank(shape); ++axis) {
      for (const Reader& reader : readers[axis]) {
        const std::array whole = {Reader{reader.output, 1}};
        ReadersByAxis slice = readers;
        slice[axis] = whole;
        if (reader.error > 0) coordinate_error += reader.error * std::abs(total(slice).value);
      }
    }
    return total(readers).with_more_error(std::isfinite(coordinate_error) ? coordinate_error : kNotJudged);
  }));
}

}  // namespace ulpbench::naive

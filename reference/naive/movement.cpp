#include <algorithm>

#include "reference/naive/kernels.h"

namespace ulpbench::naive {
namespace {

/// The output whose element at each index is `element(index)`.
template <class Element>
Arrays by_index(const Context& context, const Element& element) {
  const Shape& shape = context.output_shape();
  return only(tabulate(shape, 1, [&](Dim position) { return element(index_of(position, shape)); }));
}

Arrays copy_in_order(const Context& context) {
  return only(tabulate(context.output_shape(), 0, [&](Dim position) { return context.input(0)[position]; }));
}

/// Brings a coordinate into [0, size) the way that a mode other than constant does.
Dim fold_back(Dim coordinate, Dim size, Pad::Mode mode) {
  if (mode == Pad::Mode::edge || size == 1) return std::clamp<Dim>(coordinate, 0, size - 1);
  const Dim period = mode == Pad::Mode::wrap ? size : 2 * (size - 1);
  const Dim phase = (coordinate % period + period) % period;
  return phase < size ? phase : period - phase;
}

}  // namespace

Arrays evaluate(const Reorder& /*reorder*/, const Context& context) { return copy_in_order(context); }
Arrays evaluate(const Reshape& /*reshape*/, const Context& context) { return copy_in_order(context); }

Arrays evaluate(const Pad& pad, const Context& context) {
  const Input& x = context.input(0);
  const std::vector<Pad::Ends> ends = pad.ends(x.shape);
  return by_index(context, [&](Index index) {
    for (Dim axis = 0; axis < rank(x.shape); ++axis) {
      const auto [begin, end] = ends[axis];
      const Dim cropped = std::max<Dim>(-begin, 0);
      const Dim kept = x.shape[axis] - cropped - std::max<Dim>(-end, 0);
      Dim coordinate = index[axis] - std::max<Dim>(begin, 0);
      if (coordinate < 0 || coordinate >= kept) {
        if (pad.mode == Pad::Mode::constant) return Real{pad.constant_value};
        coordinate = fold_back(coordinate, kept, pad.mode);
      }
      index[axis] = cropped + coordinate;
    }
    return x[position_of(index, x.shape)];
  });
}

Arrays evaluate(const Transpose& transpose, const Context& context) {
  const Input& x = context.input(0);
  const Dims order = transpose.order(x.shape);
  return by_index(context, [&](const Index& index) {
    Index source{};
    for (size_t axis = 0; axis < order.size(); ++axis) source[order[axis]] = index[axis];
    return x[position_of(source, x.shape)];
  });
}

Arrays evaluate(const Expand& /*expand*/, const Context& context) {
  const Shape& shape = context.output_shape();
  return only(tabulate(shape, 1, [&](Dim position) { return context.input(0).broadcast(position, shape); }));
}

Arrays evaluate(const Concat& concat, const Context& context) {
  const Dim axis = resolve_axis(concat.axis, rank(context.output_shape()));
  return by_index(context, [&](Index index) {
    size_t part = 0;
    while (index[axis] >= context.input(part).shape[axis]) index[axis] -= context.input(part++).shape[axis];
    return context.input(part)[position_of(index, context.input(part).shape)];
  });
}

Arrays evaluate(const Slice& slice, const Context& context) {
  const Input& x = context.input(0);
  const std::vector<Slice::Range> ranges = slice.ranges(x.shape);
  return by_index(context, [&](Index index) {
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
      index[axis] = ranges[axis].start + index[axis] * ranges[axis].step;
    }
    return x[position_of(index, x.shape)];
  });
}

Arrays evaluate(const Cast& /*cast*/, const Context& context) {
  const DTypeTraits& to = traits(context.output_type);
  if (!is_integer(to.dtype) || to.dtype == DType::boolean) return copy_in_order(context);
  const Input& x = context.input(0);
  return only(tabulate(x.shape, 1, [&](Dim position) {
    const Real y = apply(Unary(Unary::Op::trunc), x[position]).without_either_zero();
    if (y.value - kErrorFactor * y.error >= to.lowest && y.value + kErrorFactor * y.error <= to.highest)
      return y;
    // C leaves a float that does not fit undefined.
    if (!is_integer(x.stored.dtype) || y.error != 0) return Real{y.value, kNotJudged};
    const double period = to.highest - to.lowest + 1;
    return Real{y.value - period * std::floor((y.value - to.lowest) / period)};
  }));
}

Arrays evaluate(const Tile& /*tile*/, const Context& context) {
  const Input& x = context.input(0);
  return by_index(context, [&](Index index) {
    for (Dim axis = 0; axis < rank(x.shape); ++axis) index[axis] %= x.shape[axis];
    return x[position_of(index, x.shape)];
  });
}

Arrays evaluate(const Shuffle& shuffle, const Context& context) {
  const Input& x = context.input(0);
  const Dim axis = resolve_axis(shuffle.axis, rank(x.shape));
  const Dim groups = x.shape[axis] / shuffle.group_size;
  return by_index(context, [&](Index index) {
    index[axis] = index[axis] % groups * shuffle.group_size + index[axis] / groups;
    return x[position_of(index, x.shape)];
  });
}

Arrays evaluate(const Trilu& trilu, const Context& context) {
  const Input& x = context.input(0);
  return by_index(context, [&](const Index& index) {
    const Dim diagonal = index[rank(x.shape) - 1] - index[rank(x.shape) - 2];
    return (trilu.upper ? diagonal >= trilu.k : diagonal <= trilu.k) ? x[position_of(index, x.shape)]
                                                                     : Real{};
  });
}

}  // namespace ulpbench::naive

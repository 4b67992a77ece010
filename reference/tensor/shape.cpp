#include "reference/tensor/shape.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "reference/support/error.h"

namespace ulpbench {

Dim checked_product(Dim a, Dim b) {
  require(b == 0 || a <= kMaxElements / b, "{} x {} is past the limit of 2^40 elements", a, b);
  return a * b;
}

void validate_shape(const Shape& shape) {
  require(rank(shape) <= kMaxRank, "rank {} is past the limit of {}", rank(shape), kMaxRank);
  Dim count = 1;
  for (const Dim dim : shape) {
    require(dim >= 0, "{} has a negative dimension", shape);
    count = checked_product(count, std::max<Dim>(dim, 1));
  }
}

Dim element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim{1}, std::multiplies<>());
}

double padded_count(const Shape& shape) {
  double count = 1;
  for (const Dim size : shape) count *= static_cast<double>(std::max<Dim>(size, 1));
  return count;
}

Shape sub_shape(const Shape& shape, Dim first, Dim last) {
  return {shape.begin() + first, shape.begin() + last};
}

Shape with_rank(const Shape& shape, Dim target_rank) {
  Shape result(std::max(target_rank, rank(shape)), 1);
  std::ranges::copy(shape, result.end() - rank(shape));
  return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = with_rank(a, rank(b));
  const Shape other = with_rank(b, rank(a));
  for (Dim axis = 0; axis < rank(result); ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    require(other[axis] == 1 || other[axis] == result[axis], "shapes {} and {} do not broadcast", a, b);
  }
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return std::ranges::equal(with_rank(shape, rank(target)), target,
                            [](Dim dim, Dim wanted) { return dim == 1 || dim == wanted; });
}

Dim resolve_axis(Dim axis, Dim rank) {
  require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Dims resolve_axes(const Dims& axes, Dim rank) {
  Dims result;
  for (const Dim axis : axes) {
    const Dim resolved = resolve_axis(axis, rank);
    require(std::ranges::count(result, resolved) == 0, "axes {} name axis {} twice", axes, resolved);
    result.push_back(resolved);
  }
  if (axes.empty()) {
    result.resize(rank);
    std::iota(result.begin(), result.end(), 0);
  }
  return result;
}

}  // namespace ulpbench

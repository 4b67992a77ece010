#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ulpbench {

using Dim = int64_t;
using Dims = std::vector<Dim>;
using Shape = Dims;

constexpr Dim kMaxRank = 8;
/// Far beyond any memory, and small enough that sums of offsets cannot overflow.
constexpr Dim kMaxElements = Dim{1} << 40;

inline Dim rank(const Shape& shape) { return std::ssize(shape); }

constexpr Dim ceil_div(Dim a, Dim b) { return (a + b - 1) / b; }

/// a * b for sizes. Throws InvalidInput past kMaxElements.
Dim checked_product(Dim a, Dim b);

/// Throws InvalidInput for a negative dimension, or past kMaxRank or kMaxElements.
void validate_shape(const Shape& shape);

Dim element_count(const Shape& shape);
/// With an empty axis counted as 1, since an empty tensor's other axes still cost tables and loops.
double padded_count(const Shape& shape);

/// The dimensions [first, last).
Shape sub_shape(const Shape& shape, Dim first, Dim last);

/// `shape` with ones in front, up to `target_rank`.
Shape with_rank(const Shape& shape, Dim target_rank);

/// NumPy's rule. Throws InvalidInput if the shapes do not broadcast.
Shape broadcast(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& shape, const Shape& target);

/// Counts a negative axis from the end. Throws InvalidInput if there is no such axis.
Dim resolve_axis(Dim axis, Dim rank);

/// The same for a list, in which no axis may stand twice. An empty list means every axis.
Dims resolve_axes(const Dims& axes, Dim rank);

}  // namespace ulpbench

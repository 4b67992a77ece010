// The operands of a product, in the form that its core reads: T itself, or pairs of integers.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// The operand's elements in each U.
template <class U>
constexpr Dim kElementsIn = std::is_same_v<U, simd::Pair> ? 2 : 1;

/// Whether both operands, less their zero points, fit s16, and any sum of `depth` of their products fits s32.
bool sums_fit_pairs(const Problem& problem, Dim depth);

/// A row-major array of `shape` that holds `source` from `origin` on, and zeros elsewhere. For pairs, its
/// last axis is made even. A new step copies the source, unless it is to be copied `now`.
template <class U, class T>
const U* embedded(Plan<T>& plan, const View& source, Shape shape, const Dims& origin, bool now = false) {
  constexpr bool kPairs = kElementsIn<U> == 2;
  if (!kPairs && shape == source.shape && source.is_dense<T>()) return source.stored.first<U>();
  shape.back() = ceil_div(shape.back(), kElementsIn<U>) * kElementsIn<U>;
  const Dim count = element_count(shape) / kElementsIn<U>;
  U* const data = allocate_in<U>(plan.arena, count);
  std::fill_n(data, count, U{0});
  View inside = View::dense(reinterpret_cast<std::conditional_t<kPairs, int16_t, U>*>(data), shape);
  for (Dim axis = 0; axis < rank(shape); ++axis)
    inside = inside.sliced(axis, origin.empty() ? 0 : origin[axis], source.shape[axis]);
  const Pipeline<std::conditional_t<kPairs, float, T>> copy(source, {}, inside);
  now ? copy.run() : plan.add_staging([copy] { copy.run(); });
  return data;
}

}  // namespace ulpbench::openmp

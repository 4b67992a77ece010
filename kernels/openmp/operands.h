// The two operands of a product, in the form that its core reads.
#pragma once

#include <numeric>

#include "kernels/openmp/lanes.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

/// Calls `add` with the lane of a product of narrow integers, and says whether it is one.
template <class T, class Add>
bool add_in_integer_lanes(Plan<T>& plan, const Add& add) {
  const auto add_as = [&](auto lane, const char* suffix) {
    plan.core += suffix;
    add(lane);
    return true;
  };
  switch (lanes_for(plan.problem)) {
    case Lanes::pairs: return add_as(simd::Pair{}, "_s16");
    case Lanes::quads: return add_as(simd::Quad{}, "_s8");
    case Lanes::small_quads: return add_as(simd::SmallQuad{}, "_s7");
    default: return false;
  }
}

template <class U>
constexpr bool kIsQuad = simd::kElementsIn<U> == 4;

/// Quads take a signed A with this added to it.
inline int32_t quad_shift(const Operand& a) { return traits(a.dtype).lowest < 0 ? -INT8_MIN : 0; }

/// The element of A that stands for 0.
template <class U>
int32_t zero_of_a(const Problem& problem) {
  if constexpr (!kIsQuad<U>) return 0;
  return only_zero_point(problem.input(0)) + quad_shift(problem.input(0));
}

/// A as a row-major array of `shape`, which holds `source` from `origin` on and is padding elsewhere. It is
/// read `run` elements at a time, in whole lanes. If need be, a new step copies the source.
template <class U, class T>
const simd::ElementOf<U>* embedded(Plan<T>& plan, View source, const Shape& shape, const Dims& origin,
                                   Dim run) {
  using Element = simd::ElementOf<U>;
  if constexpr (kIsQuad<U>) {
    source.stored.outside = only_zero_point(plan.problem.input(0));
    source.zero_point.reset();
    if (const int32_t shift = quad_shift(plan.problem.input(0)))
      source.zero_point = plan.scalar(-shift).broadcast_to(source.shape).stored;
  }
  if (shape == source.shape && source.is_dense<Element>() && run % simd::kElementsIn<U> == 0)
    return source.stored.first<Element>();
  const Dim count = element_count(shape) + simd::kElementsIn<U> - 1;
  auto* const data = allocate_in<Element>(plan.arena, count);
  std::fill_n(data, count, static_cast<Element>(zero_of_a<U>(plan.problem)));
  View inside = View::dense(data, shape);
  for (Dim axis = 0; axis < rank(origin); ++axis)
    inside = inside.sliced(axis, origin[axis], source.shape[axis]);
  using Staged = std::conditional_t<std::is_same_v<U, double>, double, float>;
  plan.add_staging([copy = Pipeline<Staged>(source, {}, inside)] { copy.run(); });
  return data;
}

/// B in narrow lanes, one column after the other.
template <class U>
struct Columns {
  const simd::SumOf<U>* lanes;
  Dim depth;
  const simd::SumOf<U>* starts;  ///< What each column's sums start from, to take A's zero out. May be null.
  bool is_constant;              ///< It was made while preparing.
};

/// The last `summed_axes` of `b` make a column. The last `run_axes` meet contiguous elements of A, and are
/// filled up to whole lanes with zeros.
template <class U, class T>
Columns<U> columns_of(Plan<T>& plan, const View& b, Dim summed_axes, Dim run_axes) {
  using Sum = simd::SumOf<U>;
  using Element = typename simd::Lane<U>::B;
  const Dim axes = rank(b.shape);
  const auto size = [&](Dim first, Dim end) { return element_count(sub_shape(b.shape, first, end)); };
  const Dim run = size(axes - run_axes, axes);
  const Dim run_lanes = ceil_div(run, simd::kElementsIn<U>);
  const Dim count = size(0, axes - summed_axes);
  const Dim depth = size(axes - summed_axes, axes - run_axes) * run_lanes;
  const int64_t zero = zero_of_a<U>(plan.problem);
  const bool is_constant = plan.problem.input(1).layout.any;
  if (b.is_dense<Element>() && run % simd::kElementsIn<U> == 0 && zero == 0 &&
      reinterpret_cast<uintptr_t>(b.stored.first<Element>()) % sizeof(Sum) == 0)
    return {reinterpret_cast<const Sum*>(b.stored.first<Element>()), depth, nullptr, is_constant};

  auto* const elements = allocate_in<Element>(plan.arena, count * depth * simd::kElementsIn<U>);
  std::fill_n(elements, count * depth * simd::kElementsIn<U>, Element{0});
  View padded = View::dense(elements, b.shape);
  for (Dim axis = 0; axis < axes - run_axes; ++axis)
    padded.stored.axes[axis].stride =
        padded.stored.axes[axis].stride / run * run_lanes * simd::kElementsIn<U>;

  Sum* const starts = zero != 0 ? allocate_in<Sum>(plan.arena, count) : nullptr;
  const auto fill = [=, copy = Pipeline<float>(b, {}, padded)] {
    copy.run();
    const Dim length = depth * simd::kElementsIn<U>;
    for_each_item(starts != nullptr ? count : 0, length, [&](Dim column) {
      // It may wrap around, and then so do the sums, to the right value.
      const Element* const first = elements + column * length;
      starts[column] = static_cast<Sum>(-zero * std::accumulate(first, first + length, int32_t{0}));
    });
  };
  is_constant ? fill() : plan.add_staging(fill);
  return {reinterpret_cast<const Sum*>(elements), depth, starts, is_constant};
}

}  // namespace ulpbench::openmp

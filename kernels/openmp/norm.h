// What the norms' forward and backward passes share.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// A scale or bias of layer_norm, with a value for each element of a row.
template <class T>
struct RowValues {
  const T* first = nullptr;
  Dim stride = 0;  ///< 0 if all rows share the values.

  [[nodiscard]] const T* of_row(Dim row) const { return first + row * stride; }
};

template <class T>
RowValues<T> row_values(const View& view, const Shape& x, Dim axis, Plan<T>& plan) {
  Shape row = x;
  std::fill_n(row.begin(), axis, 1);
  if (broadcasts_to(view.shape, row)) return {plan.dense(view.broadcast_to(row)), 0};
  return {plan.dense(view.broadcast_to(x)), element_count(row)};
}

/// Stages that add them to each channel.
Stages neighbouring_channels(const View& view, Dim before, Dim after);
/// What an lrn raises to the power beta, after more stages.
template <class T>
View add_lrn_bases(const Lrn& lrn, const Stages& then, Plan<T>& plan);

}  // namespace ulpbench::openmp

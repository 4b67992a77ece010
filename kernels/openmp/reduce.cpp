#include <algorithm>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

using simd::Fold;

/// Columns that one thread folds at a time, and elements of one long row likewise.
constexpr Dim kColumnsPerTask = 256;
constexpr Dim kElementsPerTask = 65536;

Fold fold_for(Reduce::Op op) {
  switch (op) {
    case Reduce::Op::max: return Fold::max;
    case Reduce::Op::min: return Fold::min;
    case Reduce::Op::l2:
    case Reduce::Op::sum_square: return Fold::squares;
    case Reduce::Op::l1: return Fold::magnitudes;
    default: return Fold::sum;
  }
}

/// How the results of a fold's parts are joined.
Fold fold_of_parts(Fold fold) { return fold == Fold::max || fold == Fold::min ? fold : Fold::sum; }

template <class T>
void add_row_folds(Fold fold, const T* x, Dim rows, Dim length, T* y, Plan<T>& plan) {
  const Dim parts = std::max<Dim>(1, ceil_div(length, kElementsPerTask));
  T* const partial = parts == 1 ? y : plan.allocate(rows * parts);
  plan.add([=] {
    for_each_item(rows * parts, length / parts, [&](Dim task) {
      const Dim first = task % parts * kElementsPerTask;
      partial[task] = simd::rows<T>().fold(fold, x + task / parts * length + first,
                                           std::min(kElementsPerTask, length - first));
    });
  });
  if (parts > 1) add_row_folds(fold_of_parts(fold), partial, rows, parts, y, plan);
}

template <class T>
void add_column_folds(Fold fold, const T* x, Dim matrices, Dim rows, Dim columns, T* y, Plan<T>& plan) {
  const Dim across = ceil_div(columns, kColumnsPerTask);
  // Few columns, as in global pooling, are cut into bands of rows too, by the shape alone so that the sums
  // are the same on any number of threads.
  constexpr Dim kEnoughTasks = 64;
  const Dim down = std::clamp<Dim>(rows * std::min(columns, kColumnsPerTask) / kElementsPerTask, 1,
                                   ceil_div(kEnoughTasks, matrices * across));
  T* const partial = down == 1 ? y : plan.allocate(matrices * down * columns);
  plan.add([=] {
    for_each_item(matrices * down * across, rows * columns / down / across, [&](Dim task) {
      const Dim band = task / across;
      const Dim top = rows * band / down;
      const Dim first = task % across * kColumnsPerTask;
      simd::rows<T>().fold_columns(fold, x + top * columns + first, rows * (band + 1) / down - top, columns,
                                   partial + band * columns + first,
                                   std::min(kColumnsPerTask, columns - first));
    });
  });
  if (down > 1) add_column_folds(fold_of_parts(fold), partial, matrices, down, columns, y, plan);
}

/// In f64, which seldom overflows on the way.
template <class T>
void add_running_products(const T* x, Dim matrices, Dim rows, Dim columns, T* y, Plan<T>& plan) {
  plan.add([=] {
    for_each_item(matrices * columns, rows, [&](Dim at) {
      double product = 1;
      for (Dim row = 0; row < rows; ++row) product *= x[(at / columns * rows + row) * columns + at % columns];
      y[at] = static_cast<T>(product);
    });
  });
}

}  // namespace

template <class T>
void add_reduction(Reduce::Op op, const View& input, Stages post_ops, const View& output, Plan<T>& plan) {
  if (element_count(output.shape) == 0) return;
  // See the input as [outer, folded, inner]. It needs no copy if the folded axes are neighbours in memory.
  const auto is_kept = [&](Dim axis) { return output.shape[axis] == input.shape[axis]; };
  Dims order = input.memory_order();
  const auto last_folded = std::find_if_not(order.rbegin(), order.rend(), is_kept).base();
  const auto first_folded = std::stable_partition(order.begin(), last_folded, is_kept);
  const View x = input.permuted(order);
  const Dim outer = element_count(sub_shape(x.shape, 0, first_folded - order.begin()));
  const Dim folded =
      element_count(sub_shape(x.shape, first_folded - order.begin(), last_folded - order.begin()));
  const Dim inner = element_count(output.shape) / outer;

  Stages stages;
  if (op == Reduce::Op::mean) {
    stages.push_back(binary_stage(Binary::Op::div, plan.scalar(static_cast<double>(folded))));
  }
  if (op == Reduce::Op::l2) stages.push_back({Unary(Unary::Op::sqrt)});
  if (op == Reduce::Op::log_sum) stages.push_back({Unary(Unary::Op::log)});
  std::ranges::move(post_ops, std::back_inserter(stages));

  const View folds = plan.scratch(output.permuted(order).shape);
  if (op == Reduce::Op::prod) {
    add_running_products(plan.dense(x), outer, folded, inner, folds.stored.first<T>(), plan);
  } else if (inner == 1) {
    add_row_folds(fold_for(op), plan.dense(x), outer, folded, folds.stored.first<T>(), plan);
  } else {
    add_column_folds(fold_for(op), plan.dense(x), outer, folded, inner, folds.stored.first<T>(), plan);
  }
  plan.add(folds.permuted(inverse_of(order)), std::move(stages), output);
}

template <class T>
void build(const Reduce& reduce, Plan<T>& plan) {
  if (reduce.op == Reduce::Op::log_sum_exp || reduce.op == Reduce::Op::lp) return add_parts(plan);
  plan.core = "fold";
  View output = plan.output();
  if (!reduce.keepdims) {
    for (const Dim axis : reduce.reduced_axes(plan.problem.input(0).shape)) output = output.unsqueezed(axis);
  }
  add_reduction(reduce.op, plan.input(0), plan.post_ops(), output, plan);
}

template void add_reduction(Reduce::Op, const View&, Stages, const View&, Plan<float>&);
ULPBENCH_INSTANTIATE_BUILD(Reduce);

}  // namespace ulpbench::openmp

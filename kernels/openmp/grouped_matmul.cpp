// Each run sorts the rows by their group, so that each group is one product.
#include <numeric>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {

template <class T>
void build(const GroupedMatMul& /*matmul*/, Plan<T>& plan) {
  static constexpr Dim kMostRowsInTask = 96;
  plan.core = "grouped_gemm";
  if (element_count(plan.problem.output().shape) == 0) return;
  const View b = plan.input(1).template is_strided<T>() ? plan.input(1) : plan.copy(plan.input(1));
  const Dim rows = plan.problem.output().shape[0];
  const Dim depth = b.shape[1];
  const Dim columns = b.shape[2];
  const T* const bias = plan.problem.inputs[3] ? plan.dense(plan.input(3)) : nullptr;
  std::vector<Product<T>> batch;
  for (Dim group = 0; group < b.shape[0]; ++group)
    batch.push_back({.b = b.stored.first<T>() + b.stored.axes[0][group],
                     .bias = bias != nullptr ? bias + group * columns : nullptr});
  const Dim most = std::min(rows, kMostRowsInTask);
  Products<T> products({evenly_spaced(most, depth),
                        {{0, depth}},
                        columns,
                        b.stored.axes[1].stride,
                        b.stored.axes[2].stride,
                        columns},
                       std::move(batch), plan.may_prepack(1) ? Packing::ahead : Packing::by_block,
                       plan.arena);
  if (plan.may_prepack(1)) products.pack();

  plan.add([=, products = std::move(products), a = plan.dense(plan.input(0)), groups = plan.indices(2),
            y = plan.result(plan.output()),
            scratch = plan.allocate(thread_count() * most * (depth + columns))] {
    Dims order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Dim row) { return groups[row]; });
    Dims starts = {0};
    for (Dim i = 1; i <= rows; ++i) {
      if (i == rows || i - starts.back() == most || groups[order[i]] != groups[order[i - 1]])
        starts.push_back(i);
    }
    for_each_item(std::ssize(starts) - 1, depth * columns, [&](Dim task) {
      const Dim* const own = &order[starts[task]];
      const Dim count = starts[task + 1] - starts[task];
      T* const gathered = scratch + thread_index() * most * (depth + columns);
      T* const sums = gathered + most * depth;
      for (Dim i = 0; i < count; ++i) std::copy_n(a + own[i] * depth, depth, gathered + i * depth);
      products.run_rows(groups[*own], gathered, 0, count, sums);
      for (Dim i = 0; i < count; ++i) std::copy_n(sums + i * columns, columns, y + own[i] * columns);
    });
  });
}

ULPBENCH_INSTANTIATE_BUILD(GroupedMatMul);

}  // namespace ulpbench::openmp

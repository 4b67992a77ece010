#include <cmath>
#include <numeric>
#include <span>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

View with_axis_last(const View& view, Dim axis) {
  return view.permuted(moved_last(resolve_axis(axis, rank(view.shape)), rank(view.shape)));
}

struct Order {
  bool largest;
  bool nan_first;
  bool later_first;
};

/// Keeps the best so far in a heap, whose worst nearly every later stretch fails to beat: one vector pass
/// shows that.
template <class T>
void select_best(const T* x, Dim length, Order order, std::span<int32_t> best) {
  constexpr Dim kStretch = 128;
  const auto beats = [&](int32_t i, int32_t j) {
    if (std::isnan(x[i]) != std::isnan(x[j])) return std::isnan(x[i]) == order.nan_first;
    if (x[i] == x[j] || std::isnan(x[i])) return order.later_first ? i > j : i < j;
    return order.largest ? x[i] > x[j] : x[i] < x[j];
  };
  std::iota(best.begin(), best.end(), 0);
  std::ranges::make_heap(best, beats);
  for (Dim first = std::ssize(best); first < length; first += kStretch) {
    const Dim count = std::min(kStretch, length - first);
    const auto loses = [&](T value) { return order.largest ? value < x[best[0]] : value > x[best[0]]; };
    if (loses(simd::rows<T>().fold(order.largest ? simd::Fold::max : simd::Fold::min, x + first, count)))
      continue;
    for (auto i = static_cast<int32_t>(first); i < first + count; ++i) {
      if (loses(x[i]) || !beats(i, best[0])) continue;
      std::ranges::pop_heap(best, beats);
      best.back() = i;
      std::ranges::push_heap(best, beats);
    }
  }
  std::ranges::sort_heap(best, beats);
}

/// The views have the ranked axis last. `values` may be null.
template <class T>
void add_selection(const View& input, Order order, T* values, const View& indices, Plan<T>& plan) {
  plan.core = "select";
  const Dim length = input.shape.back();
  const Dim k = indices.shape.back();
  if (element_count(indices.shape) == 0) return;
  plan.add_indices(indices,
                   [=, x = plan.dense(input), rows = element_count(indices.shape) / k](int32_t* best) {
                     for_each_item(rows, length, [&](Dim row) {
                       select_best(x + row * length, length, order, {best + row * k, best + (row + 1) * k});
                       for (Dim i = row * k; values != nullptr && i < (row + 1) * k; ++i)
                         values[i] = x[row * length + best[i]];
                     });
                   });
}

}  // namespace

template <class T>
void build(const ArgExtreme& extreme, Plan<T>& plan) {
  const View x = plan.input(0);
  const View y =
      extreme.keepdims ? plan.output() : plan.output().unsqueezed(resolve_axis(extreme.axis, rank(x.shape)));
  add_selection<T>(with_axis_last(x, extreme.axis),
                   {extreme.op == ArgExtreme::Op::max, true, extreme.select_last_index}, nullptr,
                   with_axis_last(y, extreme.axis), plan);
}

template <class T>
void build(const TopK& top, Plan<T>& plan) {
  add_selection(with_axis_last(plan.input(0), top.axis), {top.largest, top.largest, false},
                plan.result(with_axis_last(plan.output(0), top.axis)),
                with_axis_last(plan.output(1), top.axis), plan);
}

/// In f64, since one f32 accumulator would lose a long line's small terms.
template <class T>
void build(const CumSum& running, Plan<T>& plan) {
  plan.core = "scan";
  const View input = with_axis_last(plan.input(0), running.axis);
  const Dim length = input.shape.back();
  plan.add([=, x = plan.dense(input), y = plan.result(with_axis_last(plan.output(), running.axis))] {
    for_each_item(element_count(input.shape) / std::max<Dim>(length, 1), length, [&](Dim row) {
      double sum = 0;
      for (Dim step = 0; step < length; ++step) {
        const Dim i = row * length + (running.reverse ? length - 1 - step : step);
        const double before = std::exchange(sum, sum + x[i]);
        y[i] = static_cast<T>(running.exclusive ? before : sum);
      }
    });
  });
}

ULPBENCH_INSTANTIATE_BUILD(ArgExtreme);
ULPBENCH_INSTANTIATE_BUILD(TopK);
ULPBENCH_INSTANTIATE_BUILD(CumSum);

}  // namespace ulpbench::openmp

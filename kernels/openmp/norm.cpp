#include <cmath>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// The passes that a row takes, counted as element operations.
constexpr Dim kRowWork = 4;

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

}  // namespace

template <class T>
void build(const Softmax& softmax, Plan<T>& plan) {
  plan.core = "rows";
  const View input = plan.input(0);
  if (element_count(input.shape) == 0) return;
  const Dim axis = resolve_axis(softmax.axis, rank(input.shape));
  Dims order = input.memory_order();
  std::erase(order, axis);
  order.push_back(axis);
  plan.add([x = plan.dense(input.permuted(order)), y = plan.result(plan.output().permuted(order)).data,
            length = input.shape[axis], rows = element_count(input.shape) / input.shape[axis],
            log = softmax.log] {
    for_each_item(rows, kRowWork * length,
                  [&](Dim row) { simd::rows<T>().softmax(x + row * length, y + row * length, length, log); });
  });
}

template <class T>
void build(const LayerNorm& norm, Plan<T>& plan) {
  plan.core = "rows";
  const Shape& shape = plan.problem.input(0).shape;
  const Dim axis = resolve_axis(norm.axis, rank(shape));
  const Dim length = element_count(sub_shape(shape, axis, rank(shape)));
  const Dim rows = element_count(sub_shape(shape, 0, axis));
  const T* x = plan.dense(plan.input(0));
  const RowValues<T> scale = row_values(plan.input(1), shape, axis, plan);
  const bool shifted = !norm.rms && plan.problem.inputs[2];
  const RowValues<T> shift = shifted ? row_values(plan.input(2), shape, axis, plan) : RowValues<T>{};
  std::array<T*, 3> outputs{};
  for (size_t i = 0; i < plan.problem.outputs.size(); ++i) outputs.at(i) = plan.result(plan.output(i)).data;

  plan.add([=] {
    const auto& math = simd::rows<T>();
    for_each_item(rows, kRowWork * length, [&](Dim row) {
      const auto statistics = math.statistics(x + row * length, length, norm.epsilon, !norm.rms);
      math.normalize(x + row * length, statistics, scale.of_row(row), shift.of_row(row),
                     outputs[0] + row * length, length);
      if (outputs[1] != nullptr) outputs[1][row] = statistics.mean;
      if (outputs[2] != nullptr) outputs[2][row] = statistics.inverse_deviation;
    });
  });
}

template <class T>
void build(const GroupNorm& norm, Plan<T>& plan) {
  plan.core = "rows";
  const Shape& shape = plan.problem.input(0).shape;
  if (element_count(shape) == 0) return;
  const Dim groups = norm.groups(shape);
  const Dim channels = shape[1] / groups;
  const Dim pixels = element_count(spatial_shape(shape));
  plan.add([=, rows = shape[0] * groups, x = plan.dense(plan.input(0)), scale = plan.dense(plan.input(1)),
            shift = plan.dense(plan.input(2)), y = plan.result(plan.output()).data] {
    const auto& math = simd::rows<T>();
    for_each_item(rows, kRowWork * channels * pixels, [&](Dim row) {
      const auto statistics =
          math.statistics(x + row * channels * pixels, channels * pixels, norm.epsilon, true);
      for (Dim c = 0; c < channels; ++c) {
        const Dim first = (row * channels + c) * pixels;
        const Dim channel = row % groups * channels + c;
        math.normalize_channel(x + first, statistics, scale[channel], shift[channel], y + first, pixels);
      }
    });
  });
}

template <class T>
void build(const BatchNorm& norm, Plan<T>& plan) {
  using Op = Binary::Op;
  plan.core = "pipeline";
  const Shape& shape = plan.problem.input(0).shape;
  const View deviation = plan.scratch({shape[1]});
  const View scale = plan.scratch({shape[1]});
  plan.add(plan.input(4), {binary_stage(Op::add, plan.scalar(norm.epsilon)), {Unary(Unary::Op::sqrt)}},
           deviation);
  plan.add(plan.input(1), {binary_stage(Op::div, deviation)}, scale);
  const View scaled_mean = plan.scratch({shape[1]});
  plan.add(plan.input(3), {binary_stage(Op::mul, scale)}, scaled_mean);

  const auto per_channel = [&](Op op, View view) {
    while (rank(view.shape) < rank(shape) - 1) view = view.unsqueezed(1);
    return binary_stage(op, view);
  };
  plan.add(
      plan.input(0),
      {per_channel(Op::mul, scale), per_channel(Op::sub, scaled_mean), per_channel(Op::add, plan.input(2))},
      plan.output());
}

template <class T>
void build(const Lrn& lrn, Plan<T>& plan) {
  using Op = Binary::Op;
  plan.core = "pipeline";
  const View x = plan.input(0);
  const Dim channels = x.shape[1];
  const Dims order = x.memory_order();
  const auto scratch_like_x = [&] {
    return plan.scratch(x.permuted(order).shape).permuted(inverse_of(order));
  };
  const View squares = scratch_like_x();
  plan.add(x, {binary_stage(Op::mul, x)}, squares);

  Stages stages;
  for (Dim shift = -std::min((lrn.size - 1) / 2, channels); shift <= std::min(lrn.size / 2, channels);
       ++shift) {
    if (shift == 0) continue;
    stages.push_back(binary_stage(Op::add, squares.remapped(1, channels, [&](Dim c) { return c + shift; })));
  }
  stages.insert(stages.end(),
                {binary_stage(Op::mul, plan.scalar(lrn.alpha / static_cast<double>(lrn.size))),
                 binary_stage(Op::add, plan.scalar(lrn.bias)), binary_stage(Op::pow, plan.scalar(lrn.beta))});
  const View divisors = scratch_like_x();
  plan.add(squares, std::move(stages), divisors);
  plan.add(x, {binary_stage(Op::div, divisors)}, plan.output());
}

ULPBENCH_INSTANTIATE_BUILD(Softmax);
ULPBENCH_INSTANTIATE_BUILD(LayerNorm);
ULPBENCH_INSTANTIATE_BUILD(GroupNorm);
ULPBENCH_INSTANTIATE_BUILD(BatchNorm);
ULPBENCH_INSTANTIATE_BUILD(Lrn);

}  // namespace ulpbench::openmp

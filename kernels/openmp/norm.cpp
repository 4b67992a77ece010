#include "kernels/openmp/norm.h"

#include <cmath>

#include "kernels/openmp/channel_statistics.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// The passes that a row takes, counted as element operations.
constexpr Dim kRowWork = 4;

/// A dense tensor around one of its axes.
struct Nesting {
  Dim outer;
  Dim length;
  Dim inner;
};

/// Nothing unless the input and the output are dense, with their axes in one order.
template <class T>
std::optional<Nesting> nesting_around(Dim axis, const Plan<T>& plan) {
  const Dims order = plan.input(0).memory_order();
  const View x = plan.input(0).permuted(order);
  if (!x.is_dense<T>() || !plan.output().permuted(order).template is_dense<T>()) return std::nullopt;
  const Dim place = std::ranges::find(order, axis) - order.begin();
  return Nesting{element_count(sub_shape(x.shape, 0, place)), x.shape[place],
                 element_count(sub_shape(x.shape, place + 1, rank(order)))};
}

/// Along an axis that is not innermost, neighbouring rows go side by side.
template <class T>
void add_column_softmax(Nesting size, Plan<T>& plan) {
  static constexpr Dim kColumns = 256;
  plan.core = "columns";
  plan.add(
      [size, x = plan.input(0).stored.template first<T>(), y = plan.output().stored.template first<T>()] {
        const auto& math = simd::elementwise<T>();
        const Dim parts = ceil_div(size.inner, kColumns);
        for_each_item(size.outer * parts, kRowWork * size.length * size.inner / parts, [&](Dim task) {
          const Dim first = task / parts * size.length * size.inner + task % parts * kColumns;
          const Dim end = first + size.length * size.inner;
          const Dim columns = std::min(kColumns, size.inner - task % parts * kColumns);
          const Unary exp(Unary::Op::exp);
          std::array<T, kColumns> folds;
          simd::rows<T>().fold_columns(simd::Fold::max, x + first, size.length, size.inner, folds.data(),
                                       columns);
          for (Dim row = first; row < end; row += size.inner) {
            math.binary(Binary::Op::sub, x + row, folds.data(), y + row, columns);
            math.unary(exp, y + row, y + row, columns);
          }
          simd::rows<T>().fold_columns(simd::Fold::sum, y + first, size.length, size.inner, folds.data(),
                                       columns);
          for (Dim i = 0; i < columns; ++i) folds[i] = 1 / folds[i];
          for (Dim row = first; row < end; row += size.inner)
            math.binary(Binary::Op::mul, y + row, folds.data(), y + row, columns);
        });
      });
}

/// y = x * scale + shift, with one of each for each channel.
template <class T>
void add_channel_affine(Nesting size, const T* scale, const T* shift, Plan<T>& plan) {
  plan.core = "rows";
  plan.add([=, x = plan.input(0).stored.template first<T>(), y = plan.output().stored.template first<T>()] {
    const auto& math = simd::rows<T>();
    const Dim length = size.inner == 1 ? size.length : size.inner;
    const simd::Statistics<T> unit{0, 1};
    for_each_item(size.outer * size.length * size.inner / length, length, [&](Dim row) {
      if (size.inner == 1)
        return math.normalize(x + row * length, {&unit, 1}, scale, shift, y + row * length, length);
      math.normalize_channel(x + row * length, unit, scale[row % size.length], shift[row % size.length],
                             y + row * length, length);
    });
  });
}

/// In f64, which only wide integers need, each step takes a pass.
std::array<const double*, 2> add_batch_statistics_norm(const BatchNorm& norm, Plan<double>& plan) {
  using Op = Binary::Op;
  const View x = plan.input(0);
  const auto of_channel = [&](const View& view) { return view.per_channel(rank(x.shape)).unsqueezed(0); };
  const View mean = plan.scratch({x.shape[1]});
  const View variance = plan.scratch({x.shape[1]});
  const View deviation = plan.scratch({x.shape[1]});
  const View squares = plan.scratch(x.shape);
  add_reduction(Reduce::Op::mean, x, {}, of_channel(mean), plan);
  plan.add(x, {binary_stage(Op::sub, of_channel(mean)), {Unary(Unary::Op::square)}}, squares);
  add_reduction(Reduce::Op::mean, squares, {}, of_channel(variance), plan);
  plan.add(variance, {binary_stage(Op::add, plan.scalar(norm.epsilon)), {Unary(Unary::Op::sqrt)}}, deviation);
  plan.add(
      x,
      {binary_stage(Op::sub, of_channel(mean)), binary_stage(Op::div, of_channel(deviation)),
       binary_stage(Op::mul, of_channel(plan.input(1))), binary_stage(Op::add, of_channel(plan.input(2)))},
      plan.output());
  plan.core = "pipeline";
  return {mean.stored.first<double>(), variance.stored.first<double>()};
}

template <class T>
void add_running_statistics(const BatchNorm& norm, std::array<const T*, 2> of_batch, Plan<T>& plan) {
  using Op = Binary::Op;
  const Dim channels = plan.problem.input(0).shape[1];
  for (size_t i = 1; i < plan.problem.outputs.size(); ++i) {
    const View kept = plan.scratch({channels});
    plan.add(plan.input(BatchNorm::kMean + i - 1), {binary_stage(Op::mul, plan.scalar(norm.momentum))}, kept);
    plan.add(View::dense(of_batch.at(i - 1), {channels}),
             {binary_stage(Op::mul, plan.scalar(1.0 - norm.momentum)), binary_stage(Op::add, kept)},
             plan.output(i));
  }
}

}  // namespace

template <class T>
void build(const Softmax& softmax, Plan<T>& plan) {
  // Fewer columns would leave vectors idle, and a longer sum needs the wider total of the row form.
  constexpr Dim kFewestColumns = 32;
  constexpr Dim kLongestColumn = 4096;
  plan.core = "rows";
  const View input = plan.input(0);
  if (element_count(input.shape) == 0) return;
  const Dim axis = resolve_axis(softmax.axis, rank(input.shape));
  const std::optional<Nesting> nesting = nesting_around(axis, plan);
  if (!softmax.log && nesting && nesting->inner >= kFewestColumns && nesting->length <= kLongestColumn)
    return add_column_softmax(*nesting, plan);
  Dims order = input.memory_order();
  std::erase(order, axis);
  order.push_back(axis);
  plan.add([x = plan.dense(input.permuted(order)), y = plan.result(plan.output().permuted(order)),
            length = input.shape[axis], rows = element_count(input.shape) / input.shape[axis],
            log = softmax.log] {
    share_out(rows, kRowWork * length, [&](Dim begin, Dim end) {
      simd::rows<T>().softmax(x + begin * length, y + begin * length, end - begin, length, log);
    });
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
  for (size_t i = 0; i < plan.problem.outputs.size(); ++i) outputs.at(i) = plan.result(plan.output(i));

  plan.add([=] {
    const auto& math = simd::rows<T>();
    share_out(rows, kRowWork * length, [&](Dim begin, Dim end) {
      std::array<simd::Statistics<T>, simd::kMostRowsAtOnce> statistics;
      const Dim at_once = scale.stride == 0 && shift.stride == 0 ? simd::rows_at_once(length) : 1;
      for (Dim row = begin; row < end;) {
        const std::span batch = std::span(statistics).first(std::min(at_once, end - row));
        math.statistics(x + row * length, length, norm.epsilon, !norm.rms, batch);
        math.normalize(x + row * length, batch, scale.of_row(row), shift.of_row(row),
                       outputs[0] + row * length, length);
        for (const simd::Statistics<T> own : batch) {
          if (outputs[1] != nullptr) outputs[1][row] = own.mean;
          if (outputs[2] != nullptr) outputs[2][row] = own.inverse_deviation;
          ++row;
        }
      }
    });
  });
}

template <class T>
void build(const GroupNorm& norm, Plan<T>& plan) {
  plan.core = "rows";
  const Shape& shape = plan.problem.input(0).shape;
  if (element_count(shape) == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (plan.input(0).memory_order().back() == 1 && !plan.input(0).is_in_order())
      return add_group_norm(norm, plan);
  }
  const Dim groups = norm.groups(shape);
  const Dim channels = shape[1] / groups;
  const Dim pixels = element_count(spatial_shape(shape));
  plan.add([=, rows = shape[0] * groups, x = plan.dense(plan.input(0)), scale = plan.dense(plan.input(1)),
            shift = plan.dense(plan.input(2)), y = plan.result(plan.output())] {
    const auto& math = simd::rows<T>();
    for_each_item(rows, kRowWork * channels * pixels, [&](Dim row) {
      simd::Statistics<T> statistics;
      math.statistics(x + row * channels * pixels, channels * pixels, norm.epsilon, true, {&statistics, 1});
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
  if (norm.training_mode) return add_running_statistics(norm, add_batch_statistics_norm(norm, plan), plan);
  plan.core = "pipeline";
  const Shape& shape = plan.problem.input(0).shape;
  const View deviation = plan.scratch({shape[1]});
  const View scale = plan.scratch({shape[1]});
  plan.add(plan.input(4), {binary_stage(Op::add, plan.scalar(norm.epsilon)), {Unary(Unary::Op::sqrt)}},
           deviation);
  plan.add(plan.input(1), {binary_stage(Op::div, deviation)}, scale);
  const View shift = plan.scratch({shape[1]});
  plan.add(plan.input(3),
           {binary_stage(Op::mul, scale), {Unary(Unary::Op::neg)}, binary_stage(Op::add, plan.input(2))},
           shift);

  const std::optional<Nesting> nesting = element_count(shape) > 0 ? nesting_around(1, plan) : std::nullopt;
  if (nesting) return add_channel_affine(*nesting, scale.stored.first<T>(), shift.stored.first<T>(), plan);
  plan.add(plan.input(0),
           {binary_stage(Op::mul, scale.per_channel(rank(shape))),
            binary_stage(Op::add, shift.per_channel(rank(shape)))},
           plan.output());
}

Stages neighbouring_channels(const View& view, Dim before, Dim after) {
  const Dim channels = view.shape[1];
  Stages stages;
  for (Dim shift = -std::min(before, channels); shift <= std::min(after, channels); ++shift) {
    if (shift != 0)
      stages.push_back(
          binary_stage(Binary::Op::add, view.remapped(1, channels, [&](Dim c) { return c + shift; })));
  }
  return stages;
}

template <class T>
View add_lrn_bases(const Lrn& lrn, const Stages& then, Plan<T>& plan) {
  using Op = Binary::Op;
  const View x = plan.input(0);
  const View squares = plan.scratch_like(x);
  plan.add(x, {binary_stage(Op::mul, x)}, squares);
  Stages stages = neighbouring_channels(squares, (lrn.size - 1) / 2, lrn.size / 2);
  stages.push_back(binary_stage(Op::mul, plan.scalar(lrn.alpha / static_cast<double>(lrn.size))));
  stages.push_back(binary_stage(Op::add, plan.scalar(lrn.bias)));
  stages.insert(stages.end(), then.begin(), then.end());
  View bases = plan.scratch_like(x);
  plan.add(squares, std::move(stages), bases);
  return bases;
}

template <class T>
void build(const Lrn& lrn, Plan<T>& plan) {
  using Op = Binary::Op;
  if (lrn.within_channel) return add_parts(plan);
  plan.core = "pipeline";
  const View x = plan.input(0);
  const View divisors = add_lrn_bases(lrn, {binary_stage(Op::pow, plan.scalar(lrn.beta))}, plan);
  plan.add(x, {binary_stage(Op::div, divisors)}, plan.output());
}

template View add_lrn_bases(const Lrn&, const Stages&, Plan<float>&);
ULPBENCH_INSTANTIATE_BUILD(Softmax);
ULPBENCH_INSTANTIATE_BUILD(LayerNorm);
ULPBENCH_INSTANTIATE_BUILD(GroupNorm);
ULPBENCH_INSTANTIATE_BUILD(BatchNorm);
ULPBENCH_INSTANTIATE_BUILD(Lrn);

}  // namespace ulpbench::openmp

// Nearly all of these layers are a copy from another view of their input.
#include <algorithm>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/sources.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

template <class T>
void add_copy(const View& source, const View& destination, Plan<T>& plan) {
  plan.core = "copy";
  plan.add(source, {}, destination);
}

}  // namespace

template <class T>
void build(const Reorder& /*reorder*/, Plan<T>& plan) {
  add_copy(plan.input(0), plan.output(), plan);
}

template <class T>
void build(const Expand& /*expand*/, Plan<T>& plan) {
  add_copy(plan.input(0), plan.output(), plan);
}

template <class T>
void build(const Transpose& transpose, Plan<T>& plan) {
  const View x = plan.input(0);
  add_copy(x.permuted(transpose.order(x.shape)), plan.output(), plan);
}

template <class T>
void build(const Reshape& /*reshape*/, Plan<T>& plan) {
  const View y = plan.output();
  add_copy(View::dense(plan.dense(plan.input(0)), y.shape), y, plan);
}

template <class T>
void build(const Pad& pad, Plan<T>& plan) {
  View x = plan.input(0);
  const View y = plan.output();
  const std::vector<Pad::Ends> ends = pad.ends(x.shape);
  x.stored.outside = pad.constant_value;
  for (Dim axis = 0; axis < rank(y.shape); ++axis) {
    x = x.remapped(axis, y.shape[axis],
                   [&](Dim i) { return pad_source(pad.mode, ends[axis], x.shape[axis], i); });
  }
  add_copy(x, y, plan);
}

template <class T>
void build(const Concat& concat, Plan<T>& plan) {
  const View y = plan.output();
  const Dim axis = resolve_axis(concat.axis, rank(y.shape));
  Dim start = 0;
  for (size_t i = 0; i < plan.problem.inputs.size(); ++i) {
    const View part = plan.input(i);
    add_copy(part, y.sliced(axis, start, part.shape[axis]), plan);
    start += part.shape[axis];
  }
}

template <class T>
void build(const Slice& slice, Plan<T>& plan) {
  View x = plan.input(0);
  Dim axis = 0;
  for (const Slice::Range& range : slice.ranges(x.shape))
    x = x.sliced(axis++, range.start, range.count, range.step);
  add_copy(x, plan.output(), plan);
}

template <class T>
void build(const Cast& /*cast*/, Plan<T>& plan) {
  plan.core = "copy";
  const DTypeTraits& from = traits(plan.problem.input(0).dtype);
  const DTypeTraits& to = traits(plan.problem.output().dtype);
  const bool is_whole = is_integer(to.dtype) && to.dtype != DType::boolean;
  Stages stages;
  if (is_whole && !is_integer(from.dtype)) {
    stages = {{Unary(Unary::Op::trunc)}};
  } else if (is_whole && (from.lowest < to.lowest || from.highest > to.highest)) {
    stages = {binary_stage(Binary::Op::sub, plan.scalar(to.lowest)),
              binary_stage(Binary::Op::mod, plan.scalar(to.highest - to.lowest + 1)),
              binary_stage(Binary::Op::add, plan.scalar(to.lowest))};
  }
  plan.add(plan.input(0), std::move(stages), plan.output());
}

template <class T>
void build(const Tile& /*tile*/, Plan<T>& plan) {
  View x = plan.input(0);
  const View y = plan.output();
  for (Dim axis = 0; axis < rank(y.shape); ++axis)
    x = x.remapped(axis, y.shape[axis], [size = x.shape[axis]](Dim i) { return i % size; });
  add_copy(x, y, plan);
}

template <class T>
void build(const Shuffle& shuffle, Plan<T>& plan) {
  const View x = plan.input(0);
  const Dim axis = resolve_axis(shuffle.axis, rank(x.shape));
  const Dim groups = x.shape[axis] / shuffle.group_size;
  const auto source = [&](Dim i) { return i % groups * shuffle.group_size + i / groups; };
  add_copy(groups == 0 ? x : x.remapped(axis, x.shape[axis], source), plan.output(), plan);
}

template <class T>
void build(const Trilu& trilu, Plan<T>& plan) {
  plan.core = "triangle";
  const View x = plan.input(0);
  const Dim rows = x.shape.end()[-2];
  const Dim columns = x.shape.back();
  const Dim edge = std::clamp(trilu.k, -rows, columns) + (trilu.upper ? 0 : 1);
  plan.add([=, from = plan.dense(x), to = plan.result(plan.output()),
            count = element_count(x.shape) / std::max<Dim>(columns, 1)] {
    for_each_item(count, columns, [&](Dim row) {
      const Dim split = std::clamp<Dim>(row % rows + edge, 0, columns);
      const Dim kept = trilu.upper ? split : 0;
      std::fill_n(to + row * columns, columns, T{0});
      std::copy_n(from + row * columns + kept, trilu.upper ? columns - split : split,
                  to + row * columns + kept);
    });
  });
}

ULPBENCH_INSTANTIATE_BUILD(Cast);
ULPBENCH_INSTANTIATE_BUILD(Tile);
ULPBENCH_INSTANTIATE_BUILD(Shuffle);
ULPBENCH_INSTANTIATE_BUILD(Trilu);
ULPBENCH_INSTANTIATE_BUILD(Reorder);
ULPBENCH_INSTANTIATE_BUILD(Expand);
ULPBENCH_INSTANTIATE_BUILD(Transpose);
ULPBENCH_INSTANTIATE_BUILD(Reshape);
ULPBENCH_INSTANTIATE_BUILD(Pad);
ULPBENCH_INSTANTIATE_BUILD(Concat);
ULPBENCH_INSTANTIATE_BUILD(Slice);

}  // namespace ulpbench::openmp

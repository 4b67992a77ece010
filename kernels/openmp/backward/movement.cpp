#include <cmath>

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/sources.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

void collect_lines(const float* dy, const std::array<Dim, 3>& shape, const Readers& readers, float* dx) {
  const Dim size = std::ssize(readers);
  const Dim inner = shape[2];
  share_out(shape[0] * size, inner * (1 + shape[1] / size), [&](Dim begin, Dim end) {
    std::vector<simd::Share> shares;
    for (Dim line = begin; line < end; ++line) {
      shares.clear();
      for (const auto& [at, weight] : readers[line % size])
        shares.push_back({dy + (line / size * shape[1] + at) * inner, weight});
      simd::gradients().collect(shares, dx + line * inner, inner);
    }
  });
}

/// For a layer that treats each axis alone. `readers_of(axis)` is empty for one that it leaves as it is.
void add_separable_gradient(const std::function<Readers(Dim)>& readers_of, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "collect";
  const Shape& x = pass.shape(0);
  const Dims order = pass.dy().memory_order();
  View dy = pass.dy().permuted(order);
  // Shrinking axes go first, so that no pass is larger than both ends.
  Dims places = identity_order(rank(x));
  std::ranges::stable_partition(places, [&](Dim place) { return x[order[place]] < dy.shape[place]; });
  for (const Dim place : places) {
    const Readers readers = readers_of(order[place]);
    if (readers.empty()) continue;
    const std::array shape = {element_count(sub_shape(dy.shape, 0, place)), dy.shape[place],
                              element_count(sub_shape(dy.shape, place + 1, rank(x)))};
    const float* const from = plan.dense(dy);
    dy.shape[place] = std::ssize(readers);
    dy = plan.scratch(dy.shape);
    plan.add([=, to = dy.stored.first<float>()] { collect_lines(from, shape, readers, to); });
  }
  plan.add(dy.permuted(inverse_of(order)), {}, pass.gradient(0));
}

}  // namespace

Readers readers_by_place(Dim size, Dim count, const std::function<Dim(Dim)>& place) {
  Readers readers(size);
  for (Dim i = 0; i < count; ++i) {
    if (const Dim source = place(i); source >= 0) readers[source].emplace_back(i, 1);
  }
  return readers;
}

void add_collecting(const float* dy, const std::array<Dim, 3>& shape, std::function<Readers()> readers,
                    float* dx, Plan<float>& plan) {
  plan.add([=, readers = std::move(readers)] { collect_lines(dy, shape, readers(), dx); });
}

void add_gradients(const Reorder& /*reorder*/, const Pass& pass) {
  pass.plan.add(pass.dy(), {}, pass.gradient(0));
}
void add_gradients(const Cast& /*cast*/, const Pass& pass) { add_gradients(Reorder(), pass); }
void add_gradients(const Expand& /*expand*/, const Pass& pass) { pass.add_sums(pass.dy(), pass.gradient(0)); }
void add_gradients(const Trilu& trilu, const Pass& pass) { pass.give_by_layer(trilu); }

void add_gradients(const Shuffle& shuffle, const Pass& pass) {
  const Dim size = pass.shape(0)[resolve_axis(shuffle.axis, rank(pass.shape(0)))];
  pass.give_by_layer(Shuffle{{}, shuffle.axis, size / shuffle.group_size});
}

void add_gradients(const Reshape& /*reshape*/, const Pass& pass) {
  pass.plan.add(View::dense(pass.plan.dense(pass.dy()), pass.shape(0)), {}, pass.gradient(0));
}

void add_gradients(const Transpose& transpose, const Pass& pass) {
  pass.plan.add(pass.dy().permuted(inverse_of(transpose.order(pass.shape(0)))), {}, pass.gradient(0));
}

void add_gradients(const Concat& concat, const Pass& pass) {
  const Dim axis = resolve_axis(concat.axis, rank(pass.shape(0)));
  Dim start = 0;
  for (size_t i = 0; i < pass.layer.forward_inputs(); start += pass.shape(i++)[axis]) {
    if (pass.wants(i))
      pass.plan.add(pass.dy().sliced(axis, start, pass.shape(i)[axis]), {}, pass.gradient(i));
  }
}

void add_gradients(const Slice& slice, const Pass& pass) {
  View dy = pass.dy();
  Dim axis = 0;
  for (const Slice::Range& range : slice.ranges(pass.shape(0))) {
    dy = dy.remapped(axis, pass.shape(0)[axis], [&](Dim i) {
      return (i - range.start) % range.step == 0 ? (i - range.start) / range.step : -1;
    });
    ++axis;
  }
  pass.plan.add(dy, {}, pass.gradient(0));
}

void add_gradients(const Pad& pad, const Pass& pass) {
  const Shape& x = pass.shape(0);
  const std::vector<Pad::Ends> ends = pad.ends(x);
  const auto readers_of = [&](Dim axis) {
    if (ends[axis].begin == 0 && ends[axis].end == 0) return Readers();
    return readers_by_place(x[axis], pass.dy().shape[axis],
                            [&](Dim i) { return pad_source(pad.mode, ends[axis], x[axis], i); });
  };
  add_separable_gradient(readers_of, pass);
}

void add_gradients(const Tile& /*tile*/, const Pass& pass) {
  const auto readers_of = [&](Dim axis) {
    const Dim size = pass.shape(0)[axis];
    const Dim count = pass.dy().shape[axis];
    return count == size ? Readers() : readers_by_place(size, count, [&](Dim i) { return i % size; });
  };
  add_separable_gradient(readers_of, pass);
}

void add_gradients(const Resize& resize, const Pass& pass) {
  const std::vector<Resize::Axis> axes = resize.resolve(pass.shape(0));
  const auto readers_of = [&](Dim which) {
    const Resize::Axis& axis = axes[which];
    Readers readers(axis.unchanged() ? 0 : axis.input);
    for (Dim i = 0; i < axis.output && !readers.empty(); ++i) {
      const double point = sample_point(resize, axis, i);
      const bool is_linear = resize.mode == Resize::Mode::linear;
      const double fraction = is_linear ? point - std::floor(point) : 0;
      const Dim first = is_linear ? static_cast<Dim>(point) : nearest(resize.nearest_mode, point);
      readers[first].emplace_back(i, 1 - fraction);
      if (fraction > 0) readers[first + 1].emplace_back(i, fraction);
    }
    return readers;
  };
  add_separable_gradient(readers_of, pass);
}

}  // namespace ulpbench::openmp

#include <cmath>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/sources.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// The output in another shape: itself if it is plainly row-major, and otherwise an array that is stored
/// later.
template <class T>
View output_as(const Shape& shape, Plan<T>& plan) {
  Operand y = plan.problem.output();
  if (y.quantized() || !y.is_row_major()) return View::dense(plan.result(plan.output()), shape);
  y.shape = shape;
  y.layout = Layout::row_major(shape);
  return View::of(y);
}

template <class T>
ElementPlaces element_places(Dim axis, Plan<T>& plan) {
  return {plan.indices(1), plan.problem.input(1).shape, plan.problem.input(0).shape, axis};
}

double reduced(ScatterElements::Reduction reduction, double held, double update) {
  switch (reduction) {
    case ScatterElements::Reduction::none: return update;
    case ScatterElements::Reduction::add: return held + update;
    case ScatterElements::Reduction::mul: return held * update;
    case ScatterElements::Reduction::max: return std::isnan(held) || held > update ? held : update;
    case ScatterElements::Reduction::min: return std::isnan(held) || held < update ? held : update;
  }
  __builtin_unreachable();
}

}  // namespace

/// The indices become a view's table, so only the slices that they name are read and converted.
template <class T>
void build(const Gather& gather, Plan<T>& plan) {
  plan.core = "copy";
  if (element_count(plan.problem.output().shape) == 0) return;
  const View x = plan.input(0);
  const Dim axis = resolve_axis(gather.axis, rank(x.shape));
  Shape shape = x.shape;
  shape[axis] = element_count(plan.problem.input(1).shape);
  plan.add([=, indices = plan.indices(1), y = output_as(shape, plan)] {
    Pipeline<T>(x.remapped(axis, shape[axis], [&](Dim i) { return from_front(indices[i], x.shape[axis]); }),
                {}, y)
        .run();
  });
}

template <class T>
void build(const GatherElements& gather, Plan<T>& plan) {
  plan.core = "by_index";
  plan.add([x = plan.dense(plan.input(0)), place = element_places(gather.axis, plan),
            y = plan.result(plan.output()), count = element_count(plan.problem.output().shape)] {
    for_each_item(count, 2, [&](Dim i) { y[i] = x[place(i)]; });
  });
}

template <class T>
void build(const GatherNd& gather, Plan<T>& plan) {
  plan.core = "by_index";
  plan.add([x = plan.dense(plan.input(0)), y = plan.result(plan.output()),
            slices = SlicePlaces(gather, plan.indices(1), plan.problem.input(1).shape,
                                 plan.problem.input(0).shape)] {
    for_each_item(slices.count, slices.length + rank(slices.sizes), [&](Dim tuple) {
      std::copy_n(x + slices(tuple) * slices.length, slices.length, y + tuple * slices.length);
    });
  });
}

/// On one thread, so that results repeat, and in f64, since any number of updates may meet.
template <class T>
void build(const ScatterElements& scatter, Plan<T>& plan) {
  plan.core = "by_index";
  const Shape& shape = plan.problem.output().shape;
  auto* const y = allocate_in<double>(plan.arena, element_count(shape));
  plan.add(plan.input(0), {}, View::dense(y, shape));
  plan.add([=, updates = plan.dense(plan.input(2)), place = element_places(scatter.axis, plan),
            count = element_count(plan.problem.input(1).shape)] {
    for (Dim i = 0; i < count; ++i) y[place(i)] = reduced(scatter.reduction, y[place(i)], updates[i]);
  });
  plan.add(View::dense(y, shape), {}, plan.output());
}

ULPBENCH_INSTANTIATE_BUILD(Gather);
ULPBENCH_INSTANTIATE_BUILD(GatherElements);
ULPBENCH_INSTANTIATE_BUILD(GatherNd);
ULPBENCH_INSTANTIATE_BUILD(ScatterElements);

}  // namespace ulpbench::openmp

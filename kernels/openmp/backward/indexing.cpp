#include <cmath>

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/sources.h"

namespace ulpbench::openmp {
namespace {

/// On one thread, since any number of terms may meet.
void add_element_gradient(const ElementPlaces& places, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "by_index";
  plan.add([=, dy = plan.dense(pass.dy()), dx = plan.result(pass.gradient(0)),
            count = element_count(pass.shape(0))] {
    std::fill_n(dx, count, 0.F);
    for (Dim i = 0; i < places.count(); ++i) dx[places(i)] += dy[i];
  });
}

/// What one element of a scatter's result is made of.
class Meeting {
 public:
  /// `number` tells the terms apart.
  void add(ScatterElements::Reduction reduction, float term, Dim number) {
    using enum ScatterElements::Reduction;
    if (reduction == mul) {
      zeros_ += term == 0 ? 1 : 0;
      value_ *= term == 0 ? 1 : term;
    } else if (winner_ < 0 || reduction == none || (reduction == max ? term > value_ : term < value_)) {
      value_ = term;
      winner_ = number;
    }
  }

  [[nodiscard]] float gradient(ScatterElements::Reduction reduction, float term, Dim number, float dy) const {
    if (reduction == ScatterElements::Reduction::add) return dy;
    if (reduction != ScatterElements::Reduction::mul) return number == winner_ ? dy : 0;
    if (term == 0) return zeros_ == 1 ? static_cast<float>(dy * value_) : 0;
    return zeros_ == 0 ? static_cast<float>(dy * (value_ / term)) : 0;
  }

 private:
  double value_ = 1;
  Dim zeros_ = 0;
  Dim winner_ = -1;
};

}  // namespace

void add_gradients(const Gather& gather, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "collect";
  const Shape& x = pass.shape(0);
  const Dim axis = resolve_axis(gather.axis, rank(x));
  const Dim count = element_count(pass.shape(1));
  const auto readers = [count, size = x[axis], indices = plan.indices(1)] {
    return readers_by_place(size, count, [&](Dim i) { return from_front(indices[i], size); });
  };
  add_collecting(
      plan.dense(pass.dy()),
      {element_count(sub_shape(x, 0, axis)), count, element_count(sub_shape(x, axis + 1, rank(x)))}, readers,
      plan.result(pass.gradient(0)), plan);
}

void add_gradients(const GatherNd& gather, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "collect";
  const SlicePlaces slices(gather, plan.indices(1), pass.shape(1), pass.shape(0));
  const auto readers = [slices, size = element_count(pass.shape(0)) / slices.length] {
    return readers_by_place(size, slices.count, slices);
  };
  add_collecting(plan.dense(pass.dy()), {1, slices.count, slices.length}, readers,
                 plan.result(pass.gradient(0)), plan);
}

void add_gradients(const GatherElements& gather, const Pass& pass) {
  add_element_gradient({pass.plan.indices(1), pass.shape(1), pass.shape(0), gather.axis}, pass);
}

void add_gradients(const TopK& top, const Pass& pass) {
  Problem forward = pass.forward_problem();
  const Shape shape = forward.output().shape;
  auto* const indices = allocate_in<int32_t>(pass.plan.arena, element_count(shape));
  forward.outputs.push_back(
      {{"", shape, DType::s32, Layout::row_major(shape), reinterpret_cast<std::byte*>(indices)}});
  pass.plan.in_forward_pass([&] { add_kernel(forward, pass.plan); });
  add_element_gradient({indices, shape, pass.shape(0), top.axis}, pass);
}

void add_gradients(const ScatterElements& scatter, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "by_index";
  const auto result = [&](size_t input) {
    return pass.wants(input) ? plan.result(pass.gradient(input)) : nullptr;
  };
  plan.add([reduction = scatter.reduction,
            places = ElementPlaces(plan.indices(1), pass.shape(1), pass.shape(0), scatter.axis),
            x = plan.dense(pass.input(0)), updates = plan.dense(pass.input(2)), dy = plan.dense(pass.dy()),
            dx = result(0), of_updates = result(2), count = element_count(pass.shape(0))] {
    std::vector<Meeting> meetings(count);
    for (Dim i = 0; i < count; ++i) meetings[i].add(reduction, x[i], 0);
    for (Dim i = 0; i < places.count(); ++i) meetings[places(i)].add(reduction, updates[i], i + 1);
    for (Dim i = 0; i < count && dx != nullptr; ++i) dx[i] = meetings[i].gradient(reduction, x[i], 0, dy[i]);
    for (Dim i = 0; i < places.count() && of_updates != nullptr; ++i)
      of_updates[i] = meetings[places(i)].gradient(reduction, updates[i], i + 1, dy[places(i)]);
  });
}

}  // namespace ulpbench::openmp

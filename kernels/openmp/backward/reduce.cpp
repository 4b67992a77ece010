// The layers that fold along axes.
#include "kernels/openmp/backward/pass.h"

namespace ulpbench::openmp {
namespace {

/// The product of the other factors, where some may be 0.
void add_factor_gradient(const View& x, const View& dy, const Pass& pass) {
  using enum Binary::Op;
  const View is_zero = pass.computed(x, {pass.with(equal, 0)}, x);
  const View nonzero = pass.computed(x, {binary_stage(add, is_zero)}, x);
  const View has_no_other_zero =
      pass.computed(pass.summed(is_zero, dy.shape), {binary_stage(equal, is_zero)}, x);
  pass.plan.add(pass.summed(nonzero, dy.shape, Reduce::Op::prod),
                {binary_stage(div, nonzero), binary_stage(mul, dy), gate_stage(has_no_other_zero)},
                pass.gradient(0));
}

}  // namespace

void add_gradients(const Reduce& reduce, const Pass& pass) {
  using enum Binary::Op;
  const View x = pass.input(0);
  const auto with_kept_axes = [&](View view) {
    for (const Dim axis : reduce.keepdims ? Dims() : reduce.reduced_axes(x.shape))
      view = view.unsqueezed(axis);
    return view;
  };
  const View dy = with_kept_axes(pass.dy());
  const View dx = pass.gradient(0);
  if (reduce.op == Reduce::Op::sum) return pass.plan.add(dy, {}, dx);
  if (reduce.op == Reduce::Op::mean) {
    const Dim count = element_count(x.shape) / element_count(dy.shape);
    return pass.plan.add(pass.computed(dy, {pass.with(div, static_cast<double>(count))}, dy), {}, dx);
  }
  if (reduce.op == Reduce::Op::prod) return add_factor_gradient(x, dy, pass);
  const View y = with_kept_axes(pass.saved_result());
  if (reduce.op == Reduce::Op::l2)
    return pass.plan.add(x, {binary_stage(div, y), binary_stage(mul, dy), gate_stage(y)}, dx);
  if (reduce.op == Reduce::Op::log_sum_exp)
    return pass.plan.add(x, {binary_stage(sub, y), {Unary(Unary::Op::exp)}, binary_stage(mul, dy)}, dx);
  // Elements that tie get equal parts.
  const View wins = pass.computed(x, {binary_stage(equal, y)}, x);
  pass.plan.add(pass.computed(dy, {binary_stage(div, pass.summed(wins, dy.shape))}, dy), {gate_stage(wins)},
                dx);
}

void add_gradients(const Softmax& softmax, const Pass& pass) {
  using enum Binary::Op;
  const View dy = pass.dy();
  const View y = pass.saved_result();
  Shape totals = dy.shape;
  totals[resolve_axis(softmax.axis, rank(totals))] = 1;
  if (softmax.log) {
    return pass.plan.add(y,
                         {{Unary(Unary::Op::exp)},
                          binary_stage(mul, pass.summed(dy, totals)),
                          {Unary(Unary::Op::neg)},
                          binary_stage(add, dy)},
                         pass.gradient(0));
  }
  const View mean = pass.summed(pass.computed(dy, {binary_stage(mul, y)}, dy), totals);
  pass.plan.add(dy, {binary_stage(sub, mean), binary_stage(mul, y)}, pass.gradient(0));
}

void add_gradients(const CumSum& running, const Pass& pass) {
  CumSum back = running;
  back.reverse = !running.reverse;
  pass.plan.core = "scan";
  pass.give_by_layer(back);
}

}  // namespace ulpbench::openmp

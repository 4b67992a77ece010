#include "kernels/openmp/layers.h"
#include "kernels/openmp/window.h"

namespace ulpbench::openmp {

template <class T>
void build(const Pool& pool, Plan<T>& plan) {
  const Shape& x = plan.problem.input(0).shape;
  if (pool.global) {
    const Reduce::Op op = pool.op == Pool::Op::max ? Reduce::Op::max : Reduce::Op::mean;
    return build(Reduce{.op = op, .axes = spatial_shape(identity_order(rank(x)))}, plan);
  }
  plan.core = "window";
  if (element_count(plan.problem.output().shape) == 0) return;
  const Dims order = channels_last(rank(x));
  add_channelwise_window<T>(plan,
                            {.op = pool.op == Pool::Op::max ? simd::WindowOp::max : simd::WindowOp::mean,
                             .axes = as_3d(pool.axes(x)),
                             .batch = x[0],
                             .channels = x[1],
                             .x = plan.dense(plan.input_preferring(0, order).permuted(order)),
                             .count_include_pad = pool.count_include_pad},
                            plan.result_in_order(order, plan.post_ops()));
}

ULPBENCH_INSTANTIATE_BUILD(Pool);

}  // namespace ulpbench::openmp

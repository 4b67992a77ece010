#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

dnnl::algorithm algorithm_for(Reduce::Op op) {
  switch (op) {
    case Reduce::Op::sum: return dnnl::algorithm::reduction_sum;
    case Reduce::Op::mean: return dnnl::algorithm::reduction_mean;
    case Reduce::Op::max: return dnnl::algorithm::reduction_max;
    case Reduce::Op::min: return dnnl::algorithm::reduction_min;
    case Reduce::Op::l2: return dnnl::algorithm::reduction_norm_lp_sum;
  }
  __builtin_unreachable();
}

}  // namespace

void build(const Reduce& reduce, Program& program) {
  const Operand& input = program.problem.input(0);
  const Memory x = program.input(0);
  const Memory y = program.output().reshaped(reduce.kept_shape(input.shape));
  need(x.dims() != y.dims(), "oneDNN does not reduce over axes of size 1 only");
  need(reduce.op != Reduce::Op::l2 || !(is_integer(input.dtype) || is_f8(input.dtype)),
       "oneDNN takes no norm of integers or f8");
  const float power = 2;
  const float epsilon = 0;
  program.add(describe<dnnl::reduction>(Attributes(program).get(), algorithm_for(reduce.op), x.desc,
                                        y.requested(), power, epsilon),
              {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}});
}

}  // namespace ulpbench::onednn

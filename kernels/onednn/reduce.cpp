#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {

std::optional<Reduction> reduction_for(Reduce::Op op) {
  using enum dnnl::algorithm;
  switch (op) {
    case Reduce::Op::sum: return {{reduction_sum, "sum"}};
    case Reduce::Op::mean: return {{reduction_mean, "mean"}};
    case Reduce::Op::max: return {{reduction_max, "max"}};
    case Reduce::Op::min: return {{reduction_min, "min"}};
    case Reduce::Op::prod: return {{reduction_mul, "mul"}};
    case Reduce::Op::l2: return {{reduction_norm_lp_sum, "norm_lp_sum", 2}};
    case Reduce::Op::l1: return {{reduction_norm_lp_power_p_sum, "norm_lp_power_p_sum", 1}};
    case Reduce::Op::sum_square: return {{reduction_norm_lp_power_p_sum, "norm_lp_power_p_sum", 2}};
    default: return std::nullopt;
  }
}

void build(const Reduce& reduce, Program& program) {
  const std::optional<Reduction> reduction = reduction_for(reduce.op);
  if (!reduction) throw NotAvailable("oneDNN has no " + std::string(reduce.name()));
  const Operand& input = program.problem.input(0);
  const Memory x = program.input(0);
  const Memory y = program.output().reshaped(reduce.kept_shape(input.shape));
  need(x.dims() != y.dims(), "oneDNN does not reduce over axes of size 1 only");
  need(!reduction->power || (!is_integer(input.dtype) && traits(input.dtype).bits > 8),
       "oneDNN takes no norm of integers or f8");
  const float power = reduction->power.value_or(2);
  const float epsilon = 0;
  program.add(describe<dnnl::reduction>(Attributes(program).get(), reduction->algorithm, x.desc,
                                        y.requested(), power, epsilon),
              {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}});
}

void add_sum(const Memory& terms, const Memory& sum, Program& program) {
  if (terms.dims() == sum.dims()) return program.add_copy(terms, sum, Program::Role::main);
  const float power = 0;
  const float epsilon = 0;
  program.add(describe<dnnl::reduction>(Attributes(program).get(), dnnl::algorithm::reduction_sum, terms.desc,
                                        sum.desc, power, epsilon),
              {{DNNL_ARG_SRC, terms}}, {{DNNL_ARG_DST, sum}});
}

}  // namespace ulpbench::onednn

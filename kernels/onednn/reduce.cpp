#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {

std::optional<Reduction> reduction_for(const Reduce& reduce) {
  using enum dnnl::algorithm;
  switch (reduce.op) {
    case Reduce::Op::sum: return {{reduction_sum, "sum"}};
    case Reduce::Op::mean: return {{reduction_mean, "mean"}};
    case Reduce::Op::max: return {{reduction_max, "max"}};
    case Reduce::Op::min: return {{reduction_min, "min"}};
    case Reduce::Op::prod: return {{reduction_mul, "mul"}};
    case Reduce::Op::l2: return {{reduction_norm_lp_sum, "norm_lp_sum", 2}};
    case Reduce::Op::l1: return {{reduction_norm_lp_power_p_sum, "norm_lp_power_p_sum", 1}};
    case Reduce::Op::sum_square: return {{reduction_norm_lp_power_p_sum, "norm_lp_power_p_sum", 2}};
    case Reduce::Op::lp: {
      Reduction norm = reduce.epsilon_is_floor ? Reduction{reduction_norm_lp_max, "norm_lp_max"}
                                               : Reduction{reduction_norm_lp_sum, "norm_lp_sum"};
      if (!reduce.root)
        norm = reduce.epsilon_is_floor ? Reduction{reduction_norm_lp_power_p_max, "norm_lp_power_p_max"}
                                       : Reduction{reduction_norm_lp_power_p_sum, "norm_lp_power_p_sum"};
      return {{norm.algorithm, norm.name, reduce.p, reduce.epsilon}};
    }
    default: return std::nullopt;
  }
}

void build(const Reduce& reduce, Program& program) {
  const std::optional<Reduction> reduction = reduction_for(reduce);
  if (!reduction) throw NotAvailable("oneDNN has no " + std::string(reduce.name()));
  const Operand& input = program.problem.input(0);
  const Memory x = program.input(0);
  const Memory y = program.output().reshaped(reduce.kept_shape(input.shape));
  need(x.dims() != y.dims(), "oneDNN does not reduce over axes of size 1 only");
  need(!reduction->power || (!is_integer(input.dtype) && traits(input.dtype).bits > 8),
       "oneDNN takes no norm of integers or f8");
  need(reduce.keepdims || program.problem.post_ops.empty(),
       "oneDNN's reduction takes post-ops only with keepdims");
  Attributes attributes(program);
  attributes.append_post_ops();
  program.add(describe<dnnl::reduction>(attributes.get(), reduction->algorithm, x.desc, y.requested(),
                                        reduction->power.value_or(2), reduction->epsilon),
              attributes.with({{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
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

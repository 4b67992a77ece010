#include "kernels/openmp/layers.h"

namespace ulpbench::openmp {

template <class T>
void build(const Unary& unary, Plan<T>& plan) {
  plan.core = "pipeline";
  plan.add(plan.input(0), {{unary}}, plan.output());
}

template <class T>
void build(const Binary& binary, Plan<T>& plan) {
  plan.core = "pipeline";
  Stages stages;
  for (size_t i = 1; i < plan.problem.inputs.size(); ++i) stages.push_back({binary, plan.input(i)});
  std::ranges::copy(plan.post_ops(), std::back_inserter(stages));
  plan.add(plan.input(0), std::move(stages), plan.output());
}

ULPBENCH_INSTANTIATE_BUILD(Unary);
ULPBENCH_INSTANTIATE_BUILD(Binary);

}  // namespace ulpbench::openmp

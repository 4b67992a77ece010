#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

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

template <class T>
void build(const Where& /*where*/, Plan<T>& plan) {
  plan.core = "select";
  const Shape& shape = plan.problem.output().shape;
  // A single number, as masking has it, is not spread out first.
  const auto operand = [&](size_t index) {
    const View view = plan.input(index);
    const Dim step = element_count(view.shape) == 1 ? 0 : 1;
    return std::pair{plan.dense(step == 0 ? view : view.broadcast_to(shape)), step};
  };
  plan.add([condition = operand(0), a = operand(1), b = operand(2), y = plan.result(plan.output()),
            count = element_count(shape)] {
    for_each_item(count, 1, [&](Dim i) {
      const std::array choices = {b.first[i * b.second], a.first[i * a.second]};
      y[i] = choices[condition.first[i * condition.second] != 0 ? 1 : 0];
    });
  });
}

ULPBENCH_INSTANTIATE_BUILD(Where);
ULPBENCH_INSTANTIATE_BUILD(Unary);
ULPBENCH_INSTANTIATE_BUILD(Binary);

}  // namespace ulpbench::openmp

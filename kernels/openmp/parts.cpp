#include "kernels/openmp/layers.h"
#include "reference/layers/composition.h"

namespace ulpbench::openmp {

template <class T>
void add_parts(Plan<T>& plan) {
  plan.core = "parts";
  const Composition composition = composition_of(plan.problem.layer, plan.problem.input_shapes()).value();
  std::vector<std::optional<Operand>> values = plan.problem.inputs;
  for (const Composition::Part& part : composition.parts) {
    auto* const array = allocate_in<float>(plan.arena, element_count(part.shape));
    const Operand result{
        {"", part.shape, DType::f32, Layout::row_major(part.shape), reinterpret_cast<std::byte*>(array)}};
    values.emplace_back(result);
    if (!part.layer) {
      *array = static_cast<float>(part.constant);
      continue;
    }
    Problem problem{.layer = *part.layer, .outputs = {result}};
    for (const Composition::Value input : part.inputs) problem.inputs.push_back(values[input]);
    problem.inputs.resize(std::max(problem.inputs.size(), signature_of(problem.layer).inputs.size()));
    const std::shared_ptr<Kernel> kernel =
        std::get<std::unique_ptr<Kernel>>(prepare_kernel(problem, plan.arena));
    plan.add([kernel] { kernel->run(); });
  }
  for (size_t i = 0; i < plan.problem.outputs.size(); ++i)
    plan.add(View::of(values[composition.outputs[i]].value()), {}, plan.output(i));
}

template void add_parts(Plan<float>&);
template void add_parts(Plan<double>&);

}  // namespace ulpbench::openmp

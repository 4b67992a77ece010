#include <utility>

#include "kernels/openmp/layers.h"
#include "reference/layers/composition.h"
#include "reference/layers/gradients.h"

namespace ulpbench::openmp {

Operand operand_of(const View& view) {
  Layout layout{.dims = view.shape};
  for (const Offsets& axis : view.stored.axes) layout.strides.push_back(axis.stride);
  return {{"", view.shape, DType::f32, layout, reinterpret_cast<std::byte*>(view.stored.first<float>())}};
}

template <class T>
void add_kernel(Problem problem, Plan<T>& plan) {
  problem.inputs.resize(std::max(problem.inputs.size(), signature_of(problem.layer).inputs.size()));
  plan.adopt(std::get<std::unique_ptr<Kernel>>(prepare_kernel(problem, plan.arena)));
}

template <class T>
void add_parts(Plan<T>& plan) {
  plan.core = "parts";
  const Composition composition = composition_of(plan.problem.layer, plan.problem.input_shapes()).value();
  std::vector<std::optional<Operand>> values = plan.problem.inputs;
  const Backward* backward = backward_in(plan.problem);
  std::vector<bool> is_saved(values.size());
  if (backward != nullptr) std::fill_n(is_saved.begin(), backward->forward_inputs(), true);
  // In one piece: there may be more parts than a process can have mappings.
  constexpr Dim kCacheLine = 16;
  const auto room_for = [](const Composition::Part& part) {
    return ceil_div(element_count(part.shape), kCacheLine) * kCacheLine;
  };
  Dim room = 0;
  for (const Composition::Part& part : composition.parts) room += room_for(part);
  auto* next = allocate_in<float>(plan.arena, room);
  for (const Composition::Part& part : composition.parts) {
    float* const array = std::exchange(next, next + room_for(part));
    const Operand result = operand_of(View::dense(array, part.shape));
    values.emplace_back(result);
    is_saved.push_back(backward != nullptr && std::ranges::all_of(part.inputs, [&](size_t input) -> bool {
                         return is_saved[input];
                       }));
    if (!part.layer) {
      *array = static_cast<float>(part.constant);
      continue;
    }
    Problem problem{.layer = *part.layer, .outputs = {result}};
    for (const Composition::Value input : part.inputs) problem.inputs.push_back(values[input]);
    const auto add = [&] { add_kernel(problem, plan); };
    is_saved.back() ? plan.in_forward_pass(add) : add();
  }
  for (size_t i = 0; i < plan.problem.outputs.size(); ++i)
    plan.add(View::of(values[composition.outputs[i]].value()), {}, plan.output(i));
}

template void add_kernel(Problem, Plan<float>&);
template void add_kernel(Problem, Plan<double>&);
template void add_parts(Plan<float>&);
template void add_parts(Plan<double>&);

}  // namespace ulpbench::openmp

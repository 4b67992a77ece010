#include "kernels/openmp/backward/pass.h"

#include "reference/layers/composition.h"
#include "reference/layers/gradients.h"

namespace ulpbench::openmp {

View Pass::computed(const View& source, Stages stages, const View& like) const {
  View result = plan.scratch_like(like);
  plan.add(source, std::move(stages), result);
  return result;
}

View Pass::summed(const View& terms, const Shape& shape, Reduce::Op op) const {
  View sums = plan.scratch(shape);
  add_reduction(op, terms, {}, sums, plan);
  return sums;
}

void Pass::add_sums(const View& terms, const View& destination, Stages then) const {
  const View aligned = destination.broadcast_to(with_rank(destination.shape, rank(terms.shape)));
  if (aligned.shape == terms.shape) return plan.add(terms, std::move(then), aligned);
  add_reduction(Reduce::Op::sum, terms, std::move(then), aligned, plan);
}

void Pass::give(size_t input, const View& source, Stages stages, const View& like) const {
  if (!wants(input)) return;
  if (element_count(shape(input)) == element_count(like.shape))
    return plan.add(source, std::move(stages), gradient(input).broadcast_to(like.shape));
  if (stages.empty()) return add_sums(source.broadcast_to(like.shape), gradient(input));
  const View terms = computed(source, std::move(stages), like);
  add_sums(terms, gradient(input));
}

Problem Pass::forward_problem() const {
  Problem forward = ulpbench::forward_problem(plan.problem);
  forward.outputs = {operand_of(given() ? plan.scratch_like(dy()) : plan.scratch(forward.output().shape))};
  return forward;
}

View Pass::saved_result() const {
  const Problem forward = forward_problem();
  plan.in_forward_pass([&] { add_kernel(forward, plan); });
  return View::of(forward.output());
}

void build(const Backward& backward, Plan<float>& plan) {
  const Pass pass(backward, plan);
  const auto has_elements = [](const std::optional<Operand>& each) {
    return each && element_count(each->shape) > 0;
  };
  plan.core = "pipeline";
  if (std::ranges::none_of(plan.problem.outputs, has_elements)) return;
  if (std::ranges::none_of(std::span(plan.problem.inputs).subspan(backward.forward_inputs()), has_elements)) {
    for (const size_t input : backward.wanted()) pass.give_zeros(input);
    return;
  }
  if (composition_of(plan.problem.layer, plan.problem.input_shapes())) return add_parts(plan);
  std::visit(
      [&]<class Struct>(const Struct& layer) {
        if constexpr (HasOwnGradient<Struct>) add_gradients(layer, pass);
      },
      backward.forward().layer);
}

}  // namespace ulpbench::openmp

#include "reference/naive/reference.h"

#include "reference/naive/kernels.h"

namespace ulpbench::naive {
namespace {

/// Replaces each element by `change(element, position)`.
template <class Change>
void update(Array& y, const Change& change) {
  parallel_for(y.size(), kElementCost, [&](Dim position) {
    y[position] = change(y[position], position);
    for (auto& alternative : y.alternatives) alternative[position] = change(alternative[position], position);
  });
}

void apply_post_op(const PostOp& post_op, const ValuesByName& values, const ErrorsByName& inherited,
                   Array& y) {
  if (const auto* unary = std::get_if<Unary>(&post_op.layer)) {
    return update(y, [&](Real x, Dim) { return apply(*unary, held_in_f32(x)); });
  }
  const Input other(*post_op.input, values, inherited);
  update(y, [&](Real x, Dim position) {
    return apply(std::get<Binary>(post_op.layer), held_in_f32(x), other.broadcast(position, y.shape));
  });
}

void quantize(const Operand& output, const ValuesByName& values, Array& y) {
  const QuantParameter scale(output, output.scale, values);
  const QuantParameter zero_point(output, output.zero_point, values);
  if (scale) update(y, [&](Real x, Dim position) { return held_in_f32(x) / Real{scale[position]}; });
  if (zero_point) update(y, [&](Real x, Dim position) { return x + Real{zero_point[position]}; });
}

}  // namespace

Arrays compute_reference(const Problem& problem, const ValuesByName& values, Bound bound,
                         const ErrorsByName& inherited) {
  Context context{{}, infer_shapes(problem.layer, problem.input_shapes()), bound, problem.math};
  for (const auto& input : problem.inputs) {
    context.inputs.push_back(input ? std::optional<Input>(std::in_place, *input, values, inherited)
                                   : std::nullopt);
  }
  Arrays outputs = std::visit([&](const auto& layer) { return evaluate(layer, context); }, problem.layer);
  outputs.erase(outputs.begin() + std::ssize(problem.outputs), outputs.end());

  for (const PostOp& post_op : problem.post_ops) apply_post_op(post_op, values, inherited, outputs.front());
  for (size_t i = 0; i < outputs.size(); ++i) quantize(problem.outputs[i], values, outputs[i]);
  return outputs;
}

}  // namespace ulpbench::naive

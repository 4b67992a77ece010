#include "reference/layers/gradients.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

Operand plain_operand(const Shape& shape) { return {{.shape = shape, .layout = Layout::row_major(shape)}}; }

}  // namespace

bool has_gradient(const Layer& layer) {
  if (std::holds_alternative<Fused>(layer) || std::holds_alternative<Backward>(layer)) return false;
  const Signature signature = signature_of(layer);
  return signature.outputs[0].has_gradient() && !signature.jumps;
}

void require_gradient(const Layer& layer) {
  require(has_gradient(layer), "{} has no gradient{}", name_of(layer),
          signature_of(layer).jumps ? " but 0: its result moves in steps" : "");
}

const std::vector<Layer>& backward_layers() {
  static const std::vector<Layer> layers = [] {
    std::vector<Layer> all;
    for (const Layer& layer : all_layers()) {
      if (!has_gradient(layer)) continue;
      const std::vector<Port> ports = signature_of(layer).inputs;
      const size_t first = std::ranges::find_if(ports, &Port::has_gradient) - ports.begin();
      all.emplace_back(Backward({layer}, ports.size(), {first}));
    }
    return all;
  }();
  return layers;
}

Gradients Gradients::usual(const Problem& forward) {
  const Signature signature = signature_of(forward.layer);
  Gradients gradients{{plain_operand(infer_shapes(forward.layer, forward.input_shapes())[0])}};
  for (const std::optional<Operand>& input : forward.inputs) {
    const bool has_one =
        input && !is_integer(input->dtype) && signature.port(gradients.of_inputs.size()).has_gradient();
    gradients.of_inputs.push_back(has_one ? std::optional(plain_operand(input->shape)) : std::nullopt);
  }
  return gradients;
}

Gradients Gradients::in(const Problem& backward) {
  const auto& layer = std::get<Backward>(backward.layer);
  Gradients gradients{
      {backward.inputs.begin() + static_cast<Dim>(layer.forward_inputs()), backward.inputs.end()}};
  gradients.of_inputs.resize(layer.forward_inputs());
  for (size_t i = 0; i < backward.outputs.size(); ++i)
    gradients.of_inputs[layer.wanted()[i]] = backward.outputs[i];
  return gradients;
}

Problem backward_problem(Problem forward, Gradients gradients) {
  require(forward.post_ops.empty(), "a backward pass takes no post-ops");
  require(!forward.in_place, "a backward pass does not run in place");
  const Signature signature = signature_of(forward.layer);
  forward.inputs.resize(std::max(forward.inputs.size(), signature.inputs.size()));
  forward.outputs.clear();
  std::vector<size_t> wanted;
  for (size_t i = 0; i < gradients.of_inputs.size(); ++i) {
    if (!gradients.of_inputs[i]) continue;
    wanted.push_back(i);
    forward.outputs.push_back(std::move(*gradients.of_inputs[i]));
  }
  forward.layer = Backward({forward.layer}, forward.inputs.size(), std::move(wanted));
  gradients.of_outputs.resize(std::max(gradients.of_outputs.size(), signature.outputs.size()));
  std::ranges::move(gradients.of_outputs, std::back_inserter(forward.inputs));
  return forward;
}

Problem forward_problem(Problem backward) {
  backward.inputs.resize(std::get<Backward>(backward.layer).forward_inputs());
  backward.layer = Layer(forward_of(backward.layer));
  backward.outputs = {plain_operand(infer_shapes(backward.layer, backward.input_shapes())[0])};
  backward.outputs[0].name = "output_0";
  return backward;
}

std::string input_name(const Layer& layer, size_t input) {
  const auto* backward = std::get_if<Backward>(&layer);
  return backward != nullptr && input >= backward->forward_inputs()
             ? fmt::format("output_gradient_{}", input - backward->forward_inputs())
             : fmt::format("input_{}", input);
}

}  // namespace ulpbench

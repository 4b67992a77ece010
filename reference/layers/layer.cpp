#include "reference/layers/layer.h"

#include "reference/layers/composition.h"
#include "reference/layers/gradients.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

template <class Struct>
void add_forms(std::vector<Layer>& layers) {
  if constexpr (requires { Struct::forms(); }) {
    for (const Struct& form : Struct::forms()) layers.emplace_back(form);
  } else {
    layers.emplace_back(Struct{});
  }
}

template <class... Structs>
std::vector<Layer> list_layers(const std::variant<Structs...>& /*any*/) {
  std::vector<Layer> layers;
  (add_forms<Structs>(layers), ...);
  return layers;
}

/// What `question` answers for the layer, or the default if it does not apply to it.
template <class Answer, class Question>
Answer ask(const Layer& layer, const Question& question) {
  return std::visit(
      [&](const auto& each) -> Answer {
        if constexpr (requires { question(each); }) return question(each);
        return {};
      },
      layer);
}

}  // namespace

const std::vector<Layer>& all_layers() {
  static const std::vector<Layer> layers = list_layers(Layer());
  return layers;
}

const Layer* layer_called(std::string_view name) {
  std::string wanted = folded(name);
  if (constexpr std::string_view kSuffix = "backward"; wanted.ends_with(kSuffix)) {
    const Layer* forward = layer_called(wanted.substr(0, wanted.size() - kSuffix.size()));
    for (const Layer& layer : backward_layers()) {
      if (forward != nullptr && name_of(forward_of(layer)) == name_of(*forward)) return &layer;
    }
    return nullptr;
  }
  if (wanted == "silu") wanted = "swish";
  if (wanted == "softmaxcrossentropyloss") wanted = "crossentropy";
  for (const Layer& layer : all_layers()) {
    const std::string candidate = folded(name_of(layer));
    if (wanted == candidate || (candidate.ends_with("norm") && wanted == candidate + "alization"))
      return &layer;
  }
  return nullptr;
}

Layer find_layer(std::string_view name) {
  if (const Layer* layer = layer_called(name)) return *layer;
  std::vector<std::string_view> known;
  for (const Layer& layer : folded(name).ends_with("backward") ? backward_layers() : all_layers())
    known.push_back(name_of(layer));
  reject_unknown("layer", name, known);
}

std::string_view name_of(const Layer& layer) {
  return std::visit([](const auto& each) { return each.name(); }, layer);
}

Fields fields_of(Layer& layer) {
  return std::visit([](auto& each) { return each.fields(); }, layer);
}

Signature signature_of(const Layer& layer) {
  return std::visit([](const auto& each) { return each.signature(); }, layer);
}

Shapes infer_shapes(const Layer& layer, const InputShapes& inputs) {
  Shapes shapes = std::visit([&](const auto& each) { return each.output_shapes(inputs); }, layer);
  for (const Shape& shape : shapes) within("output", [&] { validate_shape(shape); });
  return shapes;
}

bool fits(const Layer& layer, const InputShapes& inputs) {
  try {
    infer_shapes(layer, inputs);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

std::optional<WholeRange> range_of(const Layer& layer, size_t input, const InputShapes& inputs) {
  return ask<std::optional<WholeRange>>(layer,
                                        [&](const auto& each) -> decltype(each.range_of(input, inputs)) {
                                          return each.range_of(input, inputs);
                                        });
}

AxisRanges interior_of(const Layer& layer, const InputShapes& inputs, const Shape& y) {
  return ask<AxisRanges>(layer, [&](const auto& each) -> decltype(each.interior(inputs, y)) {
    return each.interior(inputs, y);
  });
}

double intermediates_of(const Layer& layer, const InputShapes& inputs) {
  double of_parts = 0;
  if (const std::optional<Composition> composition = composition_of(layer, inputs)) {
    for (const Composition::Part& part : composition->parts) of_parts += padded_count(part.shape);
  }
  return std::max(of_parts, ask<double>(layer, [&](const auto& each) -> decltype(each.intermediates(inputs)) {
                    return each.intermediates(inputs);
                  }));
}

void state_implied_parameters(Layer& layer, const InputShapes& inputs) {
  std::visit(
      [&](auto& each) {
        if constexpr (requires { each.state_implied(inputs); }) each.state_implied(inputs);
      },
      layer);
}

std::optional<double> result_rms(const Layer& layer, const InputShapes& inputs) {
  if (signature_of(layer).family == Family::normalization) return 1.5;
  return ask<std::optional<double>>(
      layer, [&](const auto& each) -> decltype(each.result_rms(inputs)) { return each.result_rms(inputs); });
}

}  // namespace ulpbench

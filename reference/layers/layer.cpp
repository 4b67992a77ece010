#include "reference/layers/layer.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

template <class Family>
void add_each_op(std::vector<Layer>& layers) {
  for (size_t op = 0; op < Family::kNames.size(); ++op) {
    layers.emplace_back(Family{static_cast<typename Family::Op>(op)});
  }
}

std::vector<Layer> list_layers() {
  std::vector<Layer> layers = {Conv{},
                               ConvTranspose{},
                               MatMul{},
                               Gemm{},
                               Pool{.op = Pool::Op::max},
                               Pool{.op = Pool::Op::average},
                               Pool{.op = Pool::Op::max, .global = true},
                               Pool{.op = Pool::Op::average, .global = true},
                               Softmax{},
                               Softmax{.log = true},
                               BatchNorm{},
                               LayerNorm{},
                               LayerNorm{.rms = true},
                               GroupNorm{},
                               GroupNorm{.instance = true},
                               Lrn{}};
  add_each_op<Unary>(layers);
  add_each_op<Binary>(layers);
  add_each_op<Reduce>(layers);
  layers.insert(layers.end(), {Reorder{}, Pad{}, Transpose{}, Expand{}, Concat{}, Slice{}, Reshape{},
                               Resize{}, Lstm{}, Attention{}});
  return layers;
}

}  // namespace

const std::vector<Layer>& all_layers() {
  static const std::vector<Layer> layers = list_layers();
  return layers;
}

Layer find_layer(std::string_view name) {
  const std::string wanted = folded(name) == "silu" ? "swish" : folded(name);
  std::vector<std::string_view> known;
  for (const Layer& layer : all_layers()) {
    known.push_back(name_of(layer));
    const std::string candidate = folded(known.back());
    if (wanted == candidate || (candidate.ends_with("norm") && wanted == candidate + "alization"))
      return layer;
  }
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

Dim weight_groups(const Layer& layer, size_t input) {
  if (input != 1) return 0;
  if (const auto* conv = std::get_if<Conv>(&layer)) return conv->group;
  if (const auto* conv = std::get_if<ConvTranspose>(&layer)) return conv->group;
  return 0;
}

Shapes infer_shapes(const Layer& layer, const InputShapes& inputs) {
  Shapes shapes = std::visit([&](const auto& each) { return each.output_shapes(inputs); }, layer);
  for (const Shape& shape : shapes) within("output", [&] { validate_shape(shape); });
  return shapes;
}

}  // namespace ulpbench

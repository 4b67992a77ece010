// The operators that become `reorder`, `cast`, or a conv or matmul with `quant`.
#include <algorithm>

#include "harness/import/onnx/builder.h"

namespace ulpbench::importing {
namespace {

/// Where a tensor's scale and zero point are among the node's inputs, and the axis along which lists of them
/// run.
struct Quantization {
  std::optional<size_t> scale;
  size_t zero_point;
  Dim axis;
  Dim rank;
};

Use quantized(Builder& builder, const std::string& name, const Quantization& at) {
  const auto along_axis = [&](OnnxTensor parameter) {
    if (rank(*parameter.shape) != 1 || element_count(*parameter.shape) == 1) return parameter;
    Shape shape(at.rank, 1);
    shape[resolve_axis(at.axis, at.rank)] = parameter.shape->front();
    parameter.shape = shape;
    return parameter;
  };
  Use use(name);
  if (at.scale) use.scale = along_axis(builder.constant(*at.scale));
  if (!builder.has_input(at.zero_point)) return use;
  const OnnxTensor& zero_point = builder.constant(at.zero_point);
  use.type = zero_point.type;
  const Numbers numbers = zero_point.numbers();
  if (std::ranges::count(numbers, 0) != std::ssize(numbers))
    use.zero_point = along_axis(OnnxTensor::of(OnnxType::s32, *zero_point.shape, numbers));
  return use;
}

void translate_conversion(Builder& builder) {
  const bool quantizes = !builder.node.op.ends_with("DequantizeLinear");
  const Shape shape = builder.shape(0);
  const Dim axis = builder.take("axis", 1);
  const Dim block = builder.take("block_size", 0);
  require(builder.take("precision", 0) == 0, "the attribute precision is not supported");
  builder.take("saturate");  // Either way of overflowing an f8 is accepted.
  const OnnxType stated = onnx_type(builder.take("output_dtype", 0));
  Use stored = quantized(builder, quantizes ? builder.output() : builder.input(0), {1, 2, axis, rank(shape)});
  if (block > 0) {
    stored.block = Dims(shape.size(), 1);
    stored.block[resolve_axis(axis, rank(shape))] = block;
  }
  Use output = quantizes ? stored : Use(builder.output());
  if (!output.type) output.type = quantizes ? OnnxType::u8 : stored.scale->type;
  if (stated != OnnxType::unknown) output.type = stated;
  builder.add("reorder", Json::object(), {quantizes ? Use(builder.input(0)) : stored}, {output});
}

void translate_cast(Builder& builder) {
  Use output(builder.output());
  output.type =
      builder.node.op == "Cast" ? onnx_type(builder.take("to", 0)) : builder.tensor(builder.input(1)).type;
  builder.take("saturate");
  if (output.type == builder.tensor(builder.input(0)).type) return builder.pass_on();
  const DTypeTraits& from = traits(dtype_of(builder.tensor(builder.input(0)).type));
  const DTypeTraits& to = traits(dtype_of(*output.type));
  // Where the two layers agree, more libraries have reorder.
  const bool keeps_values = !is_integer(to.dtype) || (is_integer(from.dtype) && from.lowest >= to.lowest &&
                                                      from.highest <= to.highest);
  builder.add(keeps_values ? "reorder" : "cast", Json::object(), {builder.input(0)}, {output});
}

/// The int32 bias of QLinearConv stands for itself times the scales of both operands.
std::string real_bias(Builder& builder) {
  const Numbers x_scale = builder.constant(1).numbers();
  const Numbers w_scales = builder.constant(4).numbers();
  Numbers bias = builder.constant(8).numbers();
  require(x_scale.size() == 1 && (w_scales.size() == 1 || w_scales.size() == bias.size()),
          "its scales do not fit its bias");
  for (size_t i = 0; i < bias.size(); ++i) bias[i] *= x_scale[0] * w_scales[i % w_scales.size()];
  builder.changes.insert("its int32 bias is multiplied by the scales, and kept as f32");
  return builder.add_constant(OnnxTensor::of(OnnxType::f32, builder.shape(8), bias));
}

void translate_product(Builder& builder) {
  const bool is_conv = builder.node.op.find("Conv") != std::string::npos;
  const bool scaled = builder.node.op.starts_with("QLinear");
  const auto operand = [&](size_t index, size_t zero_point, Dim axis) {
    return quantized(
        builder, builder.input(index),
        {scaled ? std::optional(index + 1) : std::nullopt, zero_point, axis, rank(builder.shape(index))});
  };
  std::vector<Use> inputs = {operand(0, 2, is_conv ? 1 : -2),
                             operand(scaled ? 3 : 1, scaled ? 5 : 3, is_conv ? 0 : -1)};
  if (builder.has_input(8)) inputs.emplace_back(real_bias(builder));
  Use output(builder.output());
  output.type = OnnxType::s32;
  if (scaled)
    output = quantized(builder, output.name,
                       {6, 7, is_conv ? 1 : -2, std::max(rank(builder.shape(0)), rank(builder.shape(3)))});
  builder.add(is_conv ? "conv" : "matmul", std::exchange(builder.node.attributes, Json::object()), inputs,
              {output});
}

}  // namespace

bool translate_quantized(Builder& builder) {
  static const std::map<std::string_view, void (*)(Builder&)> translators = {
      {"QuantizeLinear", translate_conversion},
      {"DequantizeLinear", translate_conversion},
      // ONNX Runtime's quantizer writes these for 4-bit types.
      {"com.microsoft.QuantizeLinear", translate_conversion},
      {"com.microsoft.DequantizeLinear", translate_conversion},
      {"Cast", translate_cast},
      {"CastLike", translate_cast},
      {"QLinearConv", translate_product},
      {"QLinearMatMul", translate_product},
      {"ConvInteger", translate_product},
      {"MatMulInteger", translate_product}};
  const auto found = translators.find(builder.node.op);
  if (found != translators.end()) found->second(builder);
  return found != translators.end();
}

}  // namespace ulpbench::importing

#include "harness/suite/tensor_reader.h"

#include <cmath>

#include "harness/suite/npy.h"
#include "reference/layers/validation.h"

namespace ulpbench {
namespace {

const std::vector<std::string_view> kTensorKeys = {"shape", "dtype",  "layout", "strides",
                                                   "fill",  "values", "file",   "quant"};

Shape read_shape(const Node& node) {
  Shape shape = node.integers();
  node.blame([&] { validate_shape(shape); });
  return shape;
}

void read_dtype(const Node& node, Tensor& tensor) {
  if (const auto dtype = node.find("dtype")) {
    const std::string name = dtype->text();
    tensor.dtype = dtype->blame([&] { return parse_dtype(name); });
  }
}

void read_layout(const Node& node, Tensor& tensor, Dim groups) {
  const auto tag = node.find("layout");
  const auto strides = node.find("strides");
  node.require(!tag || !strides, R"("layout" and "strides" exclude each other)");
  if (tag) {
    const std::string name = tag->text();
    tensor.layout = tag->blame([&] { return Layout::from_tag(name, tensor.shape, groups); });
  } else if (strides) {
    const Dims values = strides->integers();
    tensor.layout = strides->blame([&] { return Layout::from_strides(values, tensor.shape); });
  }
}

void validate(const Fill& fill, DType dtype) {
  require(std::isfinite(fill.mean + fill.deviation) && fill.deviation >= 0,
          "mean and std must be finite, and std >= 0");
  require(std::isfinite(fill.max - fill.min) && fill.min <= fill.max,
          "min and max must be finite, and min <= max");
  require(fill.every >= Fill::kSpecialValues && fill.every <= kMaxElements, "every must be from {} to 2^40",
          Fill::kSpecialValues);
  if (fill.kind == Fill::Kind::constant) encode_stated(dtype, fill.value);
  if (fill.kind == Fill::Kind::log_uniform) {
    require(fill.min > 0 && std::isfinite(fill.max / fill.min),
            R"(min must be above 0; "sign": "random" gives both signs)");
  }
  if (fill.kind == Fill::Kind::integers) {
    require(fill.min == std::floor(fill.min) && fill.max == std::floor(fill.max),
            "min and max must be whole");
    require(fill.step >= 1 && std::isfinite(fill.step) && fill.step == std::floor(fill.step),
            "step must be whole and at least 1");
    require(fill.min >= traits(dtype).lowest && fill.max <= traits(dtype).highest, "min and max must fit {}",
            name_of(dtype));
  }
}

Fill read_fill(const Node& node, DType dtype) {
  const Node kind = node.is_text() ? node : node.at("kind");
  Fill fill = Fill::of(
      static_cast<Fill::Kind>(kind.choice("fill", {Fill::kNames.begin(), Fill::kNames.end()})), dtype);
  node.require(fill.kind != Fill::Kind::constant || (!node.is_text() && node.find("value")),
               R"(a constant fill needs a value: {{"kind": "constant", "value": 1}})");
  if (node.is_text()) return fill;
  node.allow_keys(fill.keys());
  for (const auto& [key, target] : {std::pair{"mean", &fill.mean},
                                    {"std", &fill.deviation},
                                    {"min", &fill.min},
                                    {"max", &fill.max},
                                    {"step", &fill.step},
                                    {"value", &fill.value}}) {
    if (const auto stated = node.find(key)) *target = stated->number();
  }
  if (const auto every = node.find("every")) fill.every = every->integer();
  if (const auto sign = node.find("sign")) {
    fill.sign =
        static_cast<Fill::Sign>(sign->choice("sign", {Fill::kSignNames.begin(), Fill::kSignNames.end()}));
  }
  node.blame([&] { validate(fill, dtype); });
  return fill;
}

Code read_element(const Node& node, DType dtype) {
  const double value = node.number();
  return node.blame([&] { return encode_stated(dtype, value); });
}

Values read_values(const Node& node, const Tensor& tensor) {
  node.require(static_cast<Dim>(node.size()) == element_count(tensor.shape),
               "has {} entries, but shape {} needs a flat list of {}", node.size(), tensor.shape,
               element_count(tensor.shape));
  Values values{tensor.dtype};
  for (size_t i = 0; i < node.size(); ++i) values.codes.push_back(read_element(node.item(i), tensor.dtype));
  return values;
}

}  // namespace

void TensorReader::read_source(const Node& node, const Tensor& tensor) {
  const auto fill = node.find("fill");
  const auto values = node.find("values");
  const auto file = node.find("file");
  node.require((fill ? 1 : 0) + (values ? 1 : 0) + (file ? 1 : 0) <= 1,
               R"("fill", "values" and "file" exclude each other)");
  if (fill) case_.sources[tensor.name] = read_fill(*fill, tensor.dtype);
  if (values) case_.sources[tensor.name] = read_values(*values, tensor);
  if (!file) return;
  const std::filesystem::path path = case_.file.parent_path() / file->text();
  file->blame([&] { require_npy_matches(path, tensor); });
  case_.sources[tensor.name] = path;
}

Tensor TensorReader::read_parameter(const Node& node, const Operand& operand, Tensor parameter) {
  if (!node.is_object()) {
    parameter.shape.assign(operand.shape.size(), 1);
    case_.sources[parameter.name] = Values{parameter.dtype, {read_element(node, parameter.dtype)}};
  } else {
    node.allow_keys({"shape", "dtype", "fill", "values", "file"});
    const bool wants_integers = is_integer(parameter.dtype);
    read_dtype(node, parameter);
    node.require(is_integer(parameter.dtype) == wants_integers,
                 "a scale's dtype is a float and a zero point's an integer");
    if (!node.find("shape") && (!operand.block.empty() || operand.shape.empty())) {
      parameter.shape = block_counts(operand);
    } else {
      parameter.shape = read_shape(node.at("shape"));
    }
    node.blame([&] { require_blocks_fit(parameter.shape, operand); });
    read_source(node, parameter);
  }
  parameter.layout = Layout::row_major(parameter.shape);
  return parameter;
}

void TensorReader::read_quantization(const Node& node, Operand& operand) {
  const auto quant = node.find("quant");
  if (!quant) return;
  quant->allow_keys({"scale", "zero_point", "block", "tensor_scale"});
  if (const auto block = quant->find("block")) {
    operand.block = block->integers();
    block->blame([&] { block_counts(operand); });
    block->require(quant->find("scale") || quant->find("zero_point"), R"(goes with "scale" or "zero_point")");
  }
  if (const auto second = quant->find("tensor_scale"))
    operand.tensor_scale = read_parameter(*second, {}, {.name = operand.name + "_tensor_scale"});
  if (const auto scale = quant->find("scale"))
    operand.scale = read_parameter(*scale, operand, {.name = operand.name + "_scale"});
  if (const auto zero_point = quant->find("zero_point"))
    operand.zero_point =
        read_parameter(*zero_point, operand, {.name = operand.name + "_zero_point", .dtype = DType::s32});
}

Operand TensorReader::read_input(const Node& node, std::string name, const Port& port) {
  node.allow_keys(kTensorKeys);
  Operand input{{.name = std::move(name), .shape = read_shape(node.at("shape")), .dtype = port.dtype}};
  input.layout = Layout::row_major(input.shape);
  read_dtype(node, input);
  read_layout(node, input, port.groups);
  read_source(node, input);
  read_quantization(node, input);
  return input;
}

Operand TensorReader::read_shaped(const Node& node, Operand operand, Dim groups) {
  if (const auto shape = node.find("shape")) {
    shape->require(shape->integers() == operand.shape, "is {}, but the layer gives {}", shape->integers(),
                   operand.shape);
  }
  read_dtype(node, operand);
  read_layout(node, operand, groups);
  read_source(node, operand);
  read_quantization(node, operand);
  return operand;
}

Operand TensorReader::read_output(const Node& node, Operand output, Dim groups) {
  node.allow_keys(kTensorKeys);
  node.require(!node.find("fill"),
               R"(an output has no "fill"; a recorded result is given by "values" or "file")");
  return read_shaped(node, std::move(output), groups);
}

Operand TensorReader::read_output_gradient(const Node& node, Operand gradient) {
  node.allow_keys(kTensorKeys);
  return read_shaped(node, std::move(gradient), 0);
}

}  // namespace ulpbench

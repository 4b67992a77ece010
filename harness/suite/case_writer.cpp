#include "harness/suite/case_writer.h"

#include <nlohmann/json.hpp>

namespace ulpbench {
namespace {

Json value_of(const bool* value) { return *value; }
Json value_of(const Dim* value) { return *value; }
Json value_of(const Dims* value) { return *value; }
Json value_of(const Choice& choice) { return choice.names.at(*choice.index); }
Json value_of(Fixed fixed) { return fixed.value; }

/// With the fewest digits that give the same f32.
Json value_of(const float* value) {
  const double shortest = std::stod(fmt::format("{}", *value));
  return json_number(static_cast<float>(shortest) == *value ? shortest : *value);
}

Json value_of(const std::optional<float>* value) { return *value ? value_of(&**value) : Json(); }

Json value_of(const std::vector<float>* values) {
  Json list = Json::array();
  for (const float& value : *values) list.push_back(value_of(&value));
  return list;
}

Json field_json(const Field& field) {
  return std::visit([](const auto& target) { return value_of(target); }, field.target);
}

/// The name, and the parameters that are not at their defaults.
Json layer_json(Layer layer) {
  Json json = {{"layer", name_of(layer)}};
  Layer with_defaults = find_layer(name_of(layer));
  const Fields defaults = fields_of(with_defaults);
  const Fields fields = fields_of(layer);
  for (size_t i = 0; i < fields.size(); ++i) {
    Json value = field_json(fields[i]);
    if (value != field_json(defaults[i])) json["params"][std::string(fields[i].name)] = std::move(value);
  }
  return json;
}

Json tensor_json(const Tensor& tensor, DType default_dtype) {
  Json json = {{"shape", tensor.shape}};
  const Layout& layout = tensor.layout;
  if (tensor.dtype != default_dtype) json["dtype"] = name_of(tensor.dtype);
  if (layout == Layout::row_major(tensor.shape)) return json;
  if (layout.any || !layout.tag.empty()) {
    json["layout"] = layout.any ? "any" : layout.tag;
  } else {
    json["strides"] = layout.strides;
  }
  return json;
}

Json operand_json(const Operand& operand) {
  Json json = tensor_json(operand, DType::f32);
  if (operand.scale) json["quant"]["scale"] = tensor_json(*operand.scale, DType::f32);
  if (operand.zero_point) json["quant"]["zero_point"] = tensor_json(*operand.zero_point, DType::s32);
  return json;
}

}  // namespace

std::string problem_text(const Problem& problem) {
  Json json = layer_json(problem.layer);
  Json& inputs = json["inputs"];
  for (const auto& input : problem.inputs) inputs.push_back(input ? operand_json(*input) : Json());
  while (inputs.back().is_null()) inputs.erase(inputs.size() - 1);
  for (const Operand& output : problem.outputs) json["outputs"].push_back(operand_json(output));
  for (const PostOp& post_op : problem.post_ops) {
    Json entry = std::visit([](const auto& layer) { return layer_json(layer); }, post_op.layer);
    if (post_op.input) entry["input"] = operand_json(*post_op.input);
    json["post_ops"].push_back(std::move(entry));
  }
  if (problem.math != Math::strict) json["math"] = kMathNames.at(static_cast<size_t>(problem.math));
  if (problem.in_place) json["in_place"] = true;
  return json_text(json);
}

std::string field_text(const Field& field) { return json_text(field_json(field)); }

}  // namespace ulpbench

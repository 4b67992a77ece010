#include "harness/import/onnx/builder.h"

#include <algorithm>

#include "harness/suite/case_reader.h"
#include "harness/support/digits.h"
#include "reference/layers/validation.h"

namespace ulpbench::importing {
namespace {

/// Seeded weights that keep the activations of a deep graph near 1.
std::optional<Fill> fill_for_weight(const Problem& problem, size_t index) {
  const Operand& weight = problem.input(index);
  if (is_integer(weight.dtype) || index == 0) return std::nullopt;
  const Port::Role role = problem.port_of(weight).role;
  const Family family = signature_of(problem.layer).family;
  if (role == Port::Role::gain) return Fill{.kind = Fill::Kind::uniform, .min = 0.5, .max = 1.5};
  if (family != Family::product && family != Family::normalization) return std::nullopt;
  if (role != Port::Role::weights) return Fill{.deviation = 0.1};
  const double terms =
      problem.operations() / 2 / static_cast<double>(std::max<Dim>(1, element_count(problem.output().shape)));
  return Fill{.deviation = with_digits(1 / std::sqrt(std::max(1.0, terms)), 2)};
}

}  // namespace

std::vector<Made> Builder::translate(const OnnxNode& source) {
  node = source;
  changes.clear();
  made_.clear();
  for (std::string& name : node.inputs) {
    if (aliases_.contains(name)) name = aliases_.at(name);
  }
  take("consumed_inputs");  // A hint about memory, in the oldest opsets.
  if (!fold_constants(*this) && !translate_quantized(*this)) translate_operator(*this);
  for (const auto& attribute : node.attributes.items())
    reject("the attribute {:.60} is not supported", attribute.key());
  for (size_t i = 0; i < made_.size(); ++i)
    made_[i].test.name = made_.size() == 1 ? node.name : fmt::format("{} ({})", node.name, i + 1);
  return std::move(made_);
}

const std::string& Builder::input(size_t index) const {
  require(has_input(index), "it lacks input {}", index);
  return node.inputs[index];
}

const OnnxTensor& Builder::tensor(const std::string& name) const {
  const auto found = model.tensors.find(name);
  require(found == model.tensors.end() || found->second.type != OnnxType::unknown, "no layer takes {}",
          name_of(OnnxType::unknown));
  require(found != model.tensors.end() && found->second.shape, "the shape of an input is not known");
  validate_shape(*found->second.shape);
  return found->second;
}

bool Builder::is_weight(const std::string& name) const {
  return model.tensors.contains(name) && model.tensors.at(name).items &&
         std::ranges::count(model.inputs, name) == 0;
}

const OnnxTensor& Builder::constant(size_t input_index) const {
  const OnnxTensor& found = tensor(input(input_index));
  require(found.items != nullptr, "input {} must be a constant", input_index);
  return found;
}

Dims Builder::integers(size_t input_index) const {
  Dims values;
  for (const Number number : constant(input_index).numbers()) {
    require(number == std::floor(number) && number >= INT64_MIN && number <= INT64_MAX,
            "input {} must hold integers", input_index);
    values.push_back(static_cast<Dim>(number));
  }
  return values;
}

std::optional<Json> Builder::take(const std::string& attribute) {
  if (!node.attributes.contains(attribute)) return std::nullopt;
  std::optional<Json> value(std::in_place, std::move(node.attributes[attribute]));
  node.attributes.erase(attribute);
  return value;
}

Dim Builder::take(const std::string& attribute, Dim otherwise) {
  const std::optional<Json> value = take(attribute);
  return value ? Node(*value, attribute).integer() : otherwise;
}

std::optional<Dims> Builder::take_list(const std::string& attribute, size_t input_index) {
  if (const std::optional<Json> value = take(attribute)) return Node(*value, attribute).integers();
  return has_input(input_index) ? std::optional(integers(input_index)) : std::nullopt;
}

std::string Builder::new_name() {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}:{}", node.name, number);
    if (model.tensors.try_emplace(name).second) return name;
  }
}

std::string Builder::add_constant(OnnxTensor value) {
  std::string name = new_name();
  model.tensors[name] = std::move(value);
  return name;
}

void Builder::pass_on() {
  if (std::ranges::count(model.outputs, output()) > 0) {
    add("reorder", Json::object(), {input(0)}, {output()});
  } else {
    aliases_[output()] = input(0);
    if (!is_weight(input(0))) changes.insert("it passes its input on, so it has no layer");
  }
}

std::string Builder::reshape(const std::string& name, const Shape& target, std::string result) {
  if (result.empty() && target == tensor(name).shape) return name;
  if (!is_weight(name)) {
    Json params = {{"shape", target}};
    if (element_count(target) == 0) params["allowzero"] = true;
    return add("reshape", params, {name}, {result});
  }
  OnnxTensor reshaped = tensor(name);
  reshaped.shape = Reshape{.shape = target, .allowzero = true}.output_shapes({reshaped.shape}).front();
  if (result.empty()) result = new_name();
  model.tensors[result] = std::move(reshaped);
  return result;
}

Operand Builder::operand_for(const Use& use, const std::string& role, const OnnxTensor& described,
                             Made& made) {
  const Shape& dims = described.shape.value();
  Operand operand{{role, dims, dtype_of(described.type), Layout::row_major(dims)}};
  const auto parameter = [&](const std::optional<OnnxTensor>& stated,
                             const char* suffix) -> std::optional<Tensor> {
    if (!stated) return std::nullopt;
    OnnxTensor value = *stated;
    value.shape = with_rank(element_count(*value.shape) == 1 ? Shape{} : *value.shape, rank(dims));
    made.test.sources[role + suffix] =
        keep_(fmt::format("{}.{}{}", node.name, role, suffix), value, true).value();
    return Tensor{role + suffix, *value.shape, dtype_of(value.type), Layout::row_major(*value.shape)};
  };
  operand.scale = parameter(use.scale, "_scale");
  operand.zero_point = parameter(use.zero_point, "_zero_point");
  return operand;
}

std::string Builder::add(std::string_view layer, const Json& params, const std::vector<Use>& inputs,
                         std::vector<Use> outputs) {
  Made made;
  Problem& problem = made.test.problem() = {read_layer(Node(Json{{"layer", layer}, {"params", params}}))};
  for (const Use& use : inputs) {
    const std::string role = fmt::format("input_{}", problem.inputs.size());
    problem.inputs.push_back(
        use.name.empty() ? std::nullopt : std::optional(operand_for(use, role, tensor(use.name), made)));
  }
  require(!inputs.empty() && problem.inputs[0], "it lacks input 0");
  within("inputs", [&] { complete_inputs(problem); });
  const Shapes shapes = infer_shapes(problem.layer, problem.input_shapes());
  require(outputs.size() <= shapes.size(), "only {} output(s) are supported", shapes.size());
  std::vector<OnnxTensor> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Use& use = outputs[i];
    if (use.name.empty()) use.name = new_name();
    const OnnxTensor& result =
        results.emplace_back(OnnxTensor{use.type.value_or(tensor(inputs[0].name).type), shapes[i]});
    const std::optional<Shape>& inferred = model.tensors[use.name].shape;
    require(!inferred || inferred == result.shape, "ONNX infers another output shape than the layer gives");
    problem.outputs.push_back(operand_for(use, fmt::format("output_{}", i), result, made));
    made.links[problem.outputs.back().name] = use.name;
  }
  validated(problem);

  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = inputs[i].name;
    if (name.empty()) continue;
    Operand& operand = problem.inputs[i].value();
    if (!is_weight(name)) {
      made.links[operand.name] = name;
      continue;
    }
    if (std::optional<Source> kept = keep_(name, tensor(name), element_count(operand.shape) == 1)) {
      made.test.sources[operand.name] = std::move(*kept);
    } else if (const std::optional<Fill> fill = fill_for_weight(problem, i)) {
      made.test.sources[operand.name] = *fill;
    }
    operand.layout.any = i == 1 && is_contraction(problem.layer);
  }
  for (size_t i = 0; i < outputs.size(); ++i) model.tensors[outputs[i].name] = results[i];
  made_.push_back(std::move(made));
  return outputs.front().name;
}

}  // namespace ulpbench::importing

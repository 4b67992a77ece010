#include "harness/import/onnx/builder.h"

#include <algorithm>

#include "harness/suite/case_reader.h"
#include "reference/layers/validation.h"
#include "reference/support/digits.h"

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

OnnxType usual_type(const Problem& problem, size_t output) {
  const DType of_port = signature_of(problem.layer).outputs.at(output).dtype;
  if (of_port != DType::f32) return onnx_type(of_port);
  const std::vector<const Operand*> inputs = problem.input_operands();
  return onnx_type((*std::ranges::find_if(inputs, [&](const Operand* input) {
                     return problem.port_of(*input).is_main();
                   }))->dtype);
}

/// Whatever `run` would refuse in the values that are known.
void require_loadable(const Problem& problem, const std::map<std::string, OnnxTensor>& known) {
  ValuesByName values;
  for (const auto& [role, tensor] : known) {
    if (role.ends_with("_scale") || tensor.type == OnnxType::s64) values[role] = tensor.values();
  }
  for (const Operand* input : problem.input_operands()) {
    if (problem.range_of(*input) && known.contains(input->name))
      values[input->name] = known.at(input->name).values();
  }
  require_valid_values(problem, values);
}

}  // namespace

std::vector<Made> Builder::translate(const OnnxNode& source) {
  changes.clear();
  made_.clear();
  expanded_ = 0;
  translate_node(source, 0);
  for (size_t i = 0; i < made_.size(); ++i) {
    made_[i].test.name = made_.size() == 1 ? source.name : fmt::format("{} ({})", source.name, i + 1);
    made_[i].place = fmt::format("node \"{}\"", source.name);
  }
  return std::move(made_);
}

void Builder::translate_node(const OnnxNode& source, int depth) {
  node = source;
  for (std::string& name : node.inputs) name = origin_of(name);
  const OnnxNode caller = node;
  const auto made_before = std::ssize(made_);
  try {
    take("consumed_inputs");  // A hint about memory, in the oldest opsets.
    if (!fold_constants(*this) && !translate_quantized(*this)) translate_operator(*this);
    for (const auto& attribute : node.attributes.items())
      reject("the attribute {:.60} is not supported", attribute.key());
  } catch (const InvalidInput& reason) {
    std::vector<OnnxType> types;
    for (const std::string& name : caller.inputs)
      types.push_back(name.empty() ? OnnxType::unknown : tensor(name).type);
    const std::string context = fmt::format("{}, and in its definition", reason.what());
    std::optional<OnnxFunction> function = within(context, [&] { return caller.definition(types); });
    if (!function) throw;
    made_.erase(made_.begin() + made_before, made_.end());
    within(context, [&] { expand(caller, std::move(*function), depth + 1); });
  }
}

void Builder::expand(const OnnxNode& caller, OnnxFunction function, int depth) {
  constexpr int kDeepest = 32;
  require(depth <= kDeepest, "functions nest past the limit of {}", kDeepest);
  std::map<std::string, std::string> names = {{"", ""}};
  for (size_t i = 0; i < function.inputs.size(); ++i)
    names[function.inputs[i]] = i < caller.inputs.size() ? caller.inputs[i] : "";
  std::map<std::string, std::string> results;
  for (size_t i = 0; i < std::min(function.outputs.size(), caller.outputs.size()); ++i) {
    if (!caller.outputs[i].empty()) results[function.outputs[i]] = caller.outputs[i];
  }
  for (OnnxNode& part : function.nodes) {
    require(++expanded_ <= static_cast<Dim>(kMaxNodes), "it is past the limit of {} nodes", kMaxNodes);
    require(!part.outputs.empty(), "{} has no output", part.op);
    node.name = part.name = fmt::format("{}/{}", caller.name, &part - function.nodes.data());
    for (std::string& name : part.inputs) {
      require(names.contains(name), R"({} reads "{}", which nothing before it gives)", part.op, name);
      name = names.at(name);
    }
    for (std::string& name : part.outputs) {
      if (name.empty()) continue;
      require(!names.contains(name), "two tensors are called \"{}\"", name);
      name = names[name] = results.contains(name) ? results.at(name) : new_name();
    }
    within(part.op, [&] { translate_node(part, depth); });
  }
  for (const auto& [name, result] : results)
    require(names.contains(name) && names.at(name) == result, "no node gives its output \"{}\"", name);
  changes.insert("it is replaced by the nodes that define it");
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
  return model.tensors.contains(name) && model.tensors.at(name).items && !varying_.contains(name);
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
  if (!is_weight(name) || std::ranges::count(model.outputs, result) > 0) {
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
                             std::map<std::string, OnnxTensor>& known) {
  const Shape& dims = described.shape.value();
  Operand operand{{role, dims, dtype_of(described.type), Layout::row_major(dims)}};
  const auto parameter = [&](const std::optional<OnnxTensor>& stated,
                             const char* suffix) -> std::optional<Tensor> {
    if (!stated) return std::nullopt;
    OnnxTensor& value = known[role + suffix] = *stated;
    value.shape = with_rank(element_count(*value.shape) == 1 ? Shape{} : *value.shape, rank(dims));
    return Tensor{role + suffix, *value.shape, dtype_of(value.type), Layout::row_major(*value.shape)};
  };
  operand.scale = parameter(use.scale, "_scale");
  operand.zero_point = parameter(use.zero_point, "_zero_point");
  operand.block = use.block;
  return operand;
}

bool Builder::folds(const Problem& problem, const std::vector<Use>& inputs,
                    const std::vector<Use>& outputs) const {
  // Conversions to f8 differ in how they overflow.
  if (is_f8(problem.output().dtype)) return false;
  // Narrow weights stay narrow, for the product that reads them.
  if (problem.input(0).quantized() && traits(problem.input(0).dtype).bits <= 8) return false;
  return std::ranges::all_of(inputs,
                             [&](const Use& use) { return use.name.empty() || is_weight(use.name); }) &&
         std::ranges::none_of(
             outputs, [&](const Use& use) { return std::ranges::count(model.outputs, use.name) > 0; });
}

void Builder::supply_inputs(const std::vector<Use>& inputs, Made& made) {
  Problem& problem = made.test.problem();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = inputs[i].name;
    if (name.empty()) continue;
    Operand& operand = problem.inputs[i].value();
    if (!is_weight(name)) {
      require(
          problem.port_of(operand).role != Port::Role::lengths || std::ranges::count(model.inputs, name) > 0,
          "sequence lengths cannot come from another node");
      made.links[operand.name] = name;
      continue;
    }
    // Seeded indices or conditions would make another model.
    const bool is_needed = element_count(operand.shape) == 1 || is_wide_integer(operand.dtype) ||
                           operand.dtype == DType::boolean;
    if (std::optional<Source> kept = keep_(name, tensor(name), is_needed)) {
      made.test.sources[operand.name] = std::move(*kept);
    } else if (const std::optional<Fill> fill = fill_for_weight(problem, i)) {
      made.test.sources[operand.name] = *fill;
    }
    operand.layout.any = i == 1 && is_contraction(problem.layer);
  }
}

std::string Builder::add(std::string_view layer, const Json& params, const std::vector<Use>& inputs,
                         std::vector<Use> outputs) {
  Made made;
  Problem& problem = made.test.problem() = {read_layer(Node(Json{{"layer", layer}, {"params", params}}))};
  std::map<std::string, OnnxTensor> known;
  for (const Use& use : inputs) {
    const std::string role = fmt::format("input_{}", problem.inputs.size());
    problem.inputs.push_back(
        use.name.empty() ? std::nullopt : std::optional(operand_for(use, role, tensor(use.name), known)));
  }
  within("inputs", [&] { complete_inputs(problem); });
  const Shapes shapes = infer_shapes(problem.layer, problem.input_shapes());
  require(outputs.size() <= shapes.size(), "only {} output(s) are supported", shapes.size());
  outputs.resize(std::max(outputs.size(), signature_of(problem.layer).least_outputs));
  std::vector<OnnxTensor> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Use& use = outputs[i];
    if (use.name.empty()) use.name = new_name();
    const OnnxTensor& result =
        results.emplace_back(OnnxTensor{use.type.value_or(usual_type(problem, i)), shapes[i]});
    const std::optional<Shape>& inferred = model.tensors[use.name].shape;
    require(!inferred || inferred == result.shape, "ONNX infers another output shape than the layer gives");
    problem.outputs.push_back(operand_for(use, fmt::format("output_{}", i), result, known));
    made.links[problem.outputs.back().name] = use.name;
  }
  problem = validated(std::move(problem));

  const std::map<std::string, OnnxTensor> parameters = known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].name.empty() && tensor(inputs[i].name).items)
      known[problem.input(i).name] = tensor(inputs[i].name);
  }
  require_loadable(problem, known);
  const bool is_known =
      known.size() == problem.tensors_read().size() &&
      std::ranges::all_of(shapes, [](const Shape& each) { return element_count(each) <= kLargestFolded; });
  const std::function<bool()> is_exact =
      is_known ? compute_lazily(problem, std::move(known), results) : nullptr;
  for (size_t i = 0; i < outputs.size(); ++i) model.tensors[outputs[i].name] = results[i];
  if (is_known && folds(problem, inputs, outputs) && (folding_ == Folding::all || is_exact()))
    return outputs.front().name;

  for (const Use& use : outputs) varying_.insert(use.name);
  for (const auto& [role, value] : parameters)
    made.test.sources[role] = keep_(fmt::format("{}.{}", node.name, role), value, true).value();
  supply_inputs(inputs, made);
  made_.push_back(std::move(made));
  return outputs.front().name;
}

}  // namespace ulpbench::importing

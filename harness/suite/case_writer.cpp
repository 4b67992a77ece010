#include "harness/suite/case_writer.h"

#include <boost/crc.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/suite/arithmetic_json.h"
#include "harness/suite/fused_case.h"
#include "reference/layers/gradients.h"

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

void add_binding(Binding binding, Json& json) {
  if (binding != Binding::usual) json["binding"] = kBindingNames.at(static_cast<size_t>(binding));
}

/// Whole numbers are written without a fraction.
Json literal_json(DType dtype, double value) {
  const bool whole =
      value == std::floor(value) && std::abs(value) < 0x1p32 && (value != 0 || !std::signbit(value));
  if (whole) return static_cast<Dim>(value);
  const auto narrowed = static_cast<float>(value);
  return dtype == DType::f32 && std::isfinite(value) ? value_of(&narrowed) : json_number(value);
}

Json fill_json(const Fill& fill) {
  const Json all = {{"kind", Fill::kNames.at(static_cast<size_t>(fill.kind))},
                    {"mean", fill.mean},
                    {"std", fill.deviation},
                    {"min", fill.min},
                    {"max", fill.max},
                    {"value", json_number(fill.value)},
                    {"step", fill.step},
                    {"every", fill.every},
                    {"sign", Fill::kSignNames.at(static_cast<size_t>(fill.sign))}};
  Json json;
  for (const std::string_view key : fill.keys()) json[std::string(key)] = all.at(key);
  if (fill.step == 1) json.erase("step");
  if (fill.sign == Fill::Sign::as_drawn) json.erase("sign");
  return json;
}

Json tolerance_json(const Tolerance& tolerance) {
  Json json = Json::object();
  if (tolerance.rule == Tolerance::Rule::allclose)
    return {{"rtol", tolerance.rtol}, {"atol", tolerance.atol}};
  if (tolerance.rule == Tolerance::Rule::ulp) json["ulp"] = tolerance.ulp;
  if (tolerance.floor > 0) json["floor"] = tolerance.floor;
  if (tolerance.factor != naive::kErrorFactor) json["factor"] = tolerance.factor;
  if (tolerance.bound) json["bound"] = *tolerance.bound == naive::Bound::typical ? "typical" : "worst_case";
  return json;
}

/// CRC-64 with ECMA's polynomial.
std::string digest(std::span<const std::byte> bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:016x}", crc.checksum());
}

/// Writes a problem, with the sources of those tensors that `owner` has one for.
class ProblemWriter {
 public:
  /// With `digests`, a tensor's file is given by its content.
  explicit ProblemWriter(const Case& owner, bool digests = false)
      : owner_(owner), digests_(digests), folder_(owner.file.parent_path()) {}

  /// The problem or the graph, and the tolerance.
  [[nodiscard]] Json write() const {
    Json json = owner_.is_graph() ? write(owner_.graph) : write(owner_.problem());
    if (const Json tolerance = tolerance_json(owner_.tolerance); !tolerance.empty())
      json["tolerance"] = tolerance;
    return json;
  }

  [[nodiscard]] Json write(const Problem& problem) const {
    if (const Formula* formula = formula_in(problem)) return write_fused(problem, *formula);
    Json json = layer_json(forward_of(problem.layer));
    const auto at_port = [&](const Operand& operand) {
      return operand_json(operand, problem.port_of(operand).dtype);
    };
    const auto list_of = [](std::span<const std::optional<Operand>> operands, const auto& write_one) {
      Json list;
      for (const auto& operand : operands) list.push_back(operand ? write_one(*operand) : Json());
      while (list.back().is_null()) list.erase(list.size() - 1);
      return list;
    };
    if (const Backward* backward = backward_in(problem)) {
      const Gradients gradients = Gradients::in(problem);
      const auto as_gradient = [&](const Operand& operand) { return operand_json(operand); };
      json["inputs"] = list_of(std::span(problem.inputs).first(backward->forward_inputs()), at_port);
      json["backward"] = {{"output_gradients", list_of(gradients.of_outputs, as_gradient)},
                          {"input_gradients", list_of(gradients.of_inputs, as_gradient)}};
    } else {
      json["inputs"] = list_of(problem.inputs, at_port);
      for (const Operand& output : problem.outputs) json["outputs"].push_back(at_port(output));
    }
    for (const PostOp& post_op : problem.post_ops) {
      Json entry = layer_json(post_op.as_layer());
      if (post_op.input) entry["input"] = operand_json(*post_op.input);
      add_binding(post_op.binding, entry);
      json["post_ops"].push_back(std::move(entry));
    }
    if (problem.math != Math::strict) json["math"] = kMathNames.at(static_cast<size_t>(problem.math));
    if (problem.arithmetic.is_stated()) json["arithmetic"] = arithmetic_json(problem.arithmetic);
    if (problem.in_place) json["in_place"] = true;
    add_binding(problem.binding, json);
    return json;
  }

 private:
  /// A tensor of the graph, with those of `keys` that it states; just its name if it states none.
  static Json named(const std::string& name, const Json& tensor, std::initializer_list<const char*> keys) {
    Json json = {{"name", name}};
    for (const char* key : keys) {
      if (tensor.contains(key)) json[key] = tensor[key];
    }
    return json.size() == 1 ? Json(name) : json;
  }

  static Json& outputs_in(Json& node) {
    return node.contains("backward") ? node["backward"]["input_gradients"] : node["outputs"];
  }

  [[nodiscard]] Json write_fused(const Problem& problem, const Formula& formula) const {
    Case graph = as_graph_case(problem, owner_.sources);
    graph.file = owner_.file;
    Json json = {{"fused", formula.name}};
    json.update(ProblemWriter(graph, digests_).write(graph.graph));
    for (Json& node : json["nodes"]) {
      for (Json& output : outputs_in(node)) {
        if (output.is_null()) continue;
        const auto stated =
            formula.rounds.find((output.is_object() ? output["name"] : output).get<std::string>());
        if (stated == formula.rounds.end()) continue;
        if (!output.is_object()) output = {{"name", stated->first}};
        output["round"] = kRoundNames.at(static_cast<size_t>(stated->second));
      }
    }
    return json;
  }

  [[nodiscard]] Json write_node(size_t index) const {
    const GraphNode& node = owner_.graph.nodes[index];
    Json json = {{"name", node.name}};
    json.update(ProblemWriter(owner_.node(index, 0), digests_).write());
    const auto link_input = [&](const std::string& role, Json& input) {
      if (node.links.contains(role)) input = named(node.links.at(role), input, {"quant"});
    };
    for (size_t i = 0; i < json["inputs"].size(); ++i)
      link_input(fmt::format("input_{}", i), json["inputs"][i]);
    const Problem& problem = node.problem;
    const Backward* backward = backward_in(problem);
    for (size_t i = 0; backward != nullptr && i < json["backward"]["output_gradients"].size(); ++i)
      link_input(fmt::format("output_gradient_{}", i), json["backward"]["output_gradients"][i]);
    for (size_t i = 0; i < problem.post_ops.size(); ++i) {
      if (const auto& input = problem.post_ops[i].input)
        link_input(input->name, json["post_ops"][i]["input"]);
    }
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      const Operand& tensor = problem.outputs[i];
      Json& output = outputs_in(json)[backward != nullptr ? backward->wanted()[i] : i];
      output.erase("layout");
      if (!tensor.layout.any && !output.contains("strides")) output["layout"] = tensor.layout.tag;
      output = named(node.links.at(tensor.name), output, {"dtype", "layout", "strides", "quant"});
    }
    return json;
  }

  [[nodiscard]] Json write(const Graph& graph) const {
    Json json = {{"inputs", Json::array()}};
    for (const Operand& input : graph.inputs) {
      json["inputs"].push_back(named(input.name, operand_json(input),
                                     {"shape", "dtype", "layout", "strides", "fill", "values", "file"}));
    }
    for (size_t i = 0; i < graph.nodes.size(); ++i) json["nodes"].push_back(write_node(i));
    for (const Operand& output : graph.outputs)
      json["outputs"].push_back(named(output.name, operand_json(output), {"values", "file"}));
    return json;
  }

  void add_source(const Tensor& tensor, Json& json) const {
    const auto source = owner_.sources.find(tensor.name);
    if (source == owner_.sources.end() || std::holds_alternative<Fed>(source->second)) return;
    if (const auto* fill = std::get_if<Fill>(&source->second)) {
      json["fill"] = fill_json(*fill);
    } else if (const auto* values = std::get_if<Values>(&source->second)) {
      Json& list = json["values"] = Json::array();
      for (Dim i = 0; i < values->size(); ++i) list.push_back(literal_json(values->dtype, (*values)[i]));
    } else if (digests_) {
      json["file"] = digest(std::as_bytes(std::span<const Code>(owner_.values_of(tensor, 0).codes)));
    } else {
      json["file"] = std::get<std::filesystem::path>(source->second).lexically_proximate(folder_).string();
    }
  }

  [[nodiscard]] Json tensor_json(const Tensor& tensor, DType default_dtype) const {
    Json json = {{"shape", tensor.shape}};
    const Layout& layout = tensor.layout;
    if (tensor.dtype != default_dtype) json["dtype"] = name_of(tensor.dtype);
    if (layout.any) {
      json["layout"] = "any";
    } else if (layout != Layout::row_major(tensor.shape)) {
      json[layout.tag.empty() ? "strides" : "layout"] =
          layout.tag.empty() ? Json(layout.strides) : Json(layout.tag);
    }
    add_source(tensor, json);
    return json;
  }

  [[nodiscard]] Json parameter_json(const Tensor& parameter, DType default_dtype) const {
    Json json = tensor_json(parameter, default_dtype);
    const bool is_number =
        json.contains("values") && json["values"].size() == 1 && parameter.dtype == default_dtype;
    return is_number ? json["values"][0] : json;
  }

  [[nodiscard]] Json operand_json(const Operand& operand, DType default_dtype = DType::f32) const {
    Json json = tensor_json(operand, default_dtype);
    if (!operand.block.empty()) json["quant"]["block"] = operand.block;
    if (operand.tensor_scale)
      json["quant"]["tensor_scale"] = parameter_json(*operand.tensor_scale, DType::f32);
    if (operand.scale) json["quant"]["scale"] = parameter_json(*operand.scale, DType::f32);
    if (operand.zero_point) json["quant"]["zero_point"] = parameter_json(*operand.zero_point, DType::s32);
    return json;
  }

  const Case& owner_;
  bool digests_;
  std::filesystem::path folder_;
};

/// On one line, with a space after each comma and colon.
std::string spaced(const Json& value) {
  if (!value.is_structured()) return json_text(value);
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? json_text(item.key()) + ": " : "") + spaced(item.value()));
  }
  return fmt::format("{}{}{}", value.is_object() ? '{' : '[', fmt::join(parts, ", "),
                     value.is_object() ? '}' : ']');
}

}  // namespace

std::string problem_text(const Problem& problem) { return json_text(ProblemWriter({}).write(problem)); }

std::string case_text(const Case& test) {
  Json json = {{"name", test.name}};
  if (!test.imported_from.empty()) json["source"] = test.imported_from;
  if (test.calls) json["calls"] = *test.calls;
  if (test.cut) json["cut"] = {{"kept", test.cut->kept}, {"total", test.cut->total}};
  json.update(ProblemWriter(test).write());
  if (!test.tags.empty()) json["tags"] = test.tags;
  if (test.seed) json["seed"] = *test.seed;

  std::vector<std::string> members;
  for (const auto& member : json.items()) {
    std::string text = spaced(member.value());
    if (member.value().is_array() && member.value().size() > 1) {
      std::vector<std::string> items;
      for (const Json& item : member.value()) items.push_back(spaced(item));
      text = fmt::format("[\n    {}]", fmt::join(items, ",\n    "));
    }
    members.push_back(fmt::format("  \"{}\": {}", member.key(), text));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(members, ",\n"));
}

std::string suite_text(const std::vector<Case>& cases, std::string_view description, Dim skipped) {
  std::string text =
      fmt::format("{{\n  \"version\": 1,\n  \"description\": {},\n{}  \"cases\": [", json_string(description),
                  skipped > 0 ? fmt::format("  \"skipped\": {},\n", skipped) : "");
  for (const Case& test : cases) {
    std::istringstream lines(case_text(test));
    for (std::string line; std::getline(lines, line);) text += "\n    " + line;
    if (&test != &cases.back()) text += ',';
  }
  return text + "\n  ]\n}\n";
}

std::string definition_of(const Case& test) {
  const std::string text = json_text(ProblemWriter(test, true).write());
  return digest(std::as_bytes(std::span(text)));
}

std::string digest_of_selection(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& test : cases) {
    text += fmt::format("{} {} {}\n", test.name, test.seed ? std::to_string(*test.seed) : "",
                        within(test.place(), [&] { return definition_of(test); }));
  }
  return digest(std::as_bytes(std::span(text)));
}

std::string stated_arithmetic(const Case& test) {
  const Formula* formula = test.formula();
  const std::vector<GraphNode>& nodes = (formula != nullptr ? formula->graph : test.graph).nodes;
  const Arithmetic& first = nodes.front().problem.arithmetic;
  if (std::ranges::all_of(nodes, [&](const GraphNode& node) { return node.problem.arithmetic == first; }))
    return arithmetic_text(first);
  Json json;
  for (const GraphNode& node : nodes) {
    if (node.problem.arithmetic.is_stated())
      json["nodes"][node.name] = arithmetic_json(node.problem.arithmetic);
  }
  return json_text(json);
}

std::string field_text(const Field& field) { return json_text(field_json(field)); }

}  // namespace ulpbench

#include "harness/suite/case_reader.h"

#include <algorithm>
#include <cmath>

#include "harness/suite/arithmetic_json.h"
#include "harness/suite/default_fills.h"
#include "harness/suite/graph_reader.h"
#include "harness/suite/npy.h"
#include "harness/suite/tensor_reader.h"
#include "reference/layers/gradients.h"
#include "reference/layers/validation.h"

namespace ulpbench {
namespace {

void read_field(const Node& node, bool* target) { *target = node.flag(); }
void read_field(const Node& node, Dim* target) { *target = node.integer(); }
void read_field(const Node& node, Dims* target) { *target = node.integers(); }

void read_field(const Node& node, float* target) {
  const double value = node.number();
  *target = std::bit_cast<float>(node.blame([&] { return encode_stated(DType::f32, value); }));
}

void read_field(const Node& node, std::optional<float>* target) {
  if (node.is_null()) return;
  read_field(node, &target->emplace());
  node.require(!std::isnan(target->value()), "must not be NaN");
}

void read_field(const Node& node, std::vector<float>* target) {
  for (const Node& item : node.items()) read_field(item, &target->emplace_back());
}

void read_field(const Node& node, const Choice& choice) {
  *choice.index = static_cast<uint8_t>(node.choice("value", choice.names));
}

void read_field(const Node& node, Fixed fixed) {
  node.require(node.integer() == fixed.value, "only the value {} is supported", fixed.value);
}

void read_params(const Node& params, Layer& layer) {
  const Fields fields = fields_of(layer);
  std::vector<std::string_view> names;
  for (const Field& field : fields) names.push_back(field.name);
  params.allow_keys(names);
  for (const Field& field : fields) {
    if (const auto value = params.find(field.name)) {
      std::visit([&](const auto& target) { read_field(*value, target); }, field.target);
    }
  }
}

Tolerance read_tolerance(const Node& node) {
  node.allow_keys({"ulp", "floor", "bits", "rtol", "atol", "factor", "bound"});
  const auto has = [&](std::string_view key) { return node.find(key).has_value(); };
  const auto amount = [&](std::string_view key, double fallback) {
    const auto stated = node.find(key);
    if (!stated) return fallback;
    stated->require(stated->number() >= 0 && std::isfinite(stated->number()),
                    "must be finite and not negative");
    return stated->number();
  };
  const std::array rules = {has("ulp"), has("bits"), has("rtol") || has("atol"),
                            has("factor") || has("bound")};
  node.require(std::ranges::count(rules, true) <= 1,
               "state one rule: ulp, bits, rtol and atol, or factor and bound");
  node.require(!has("floor") || has("ulp") || has("bits"), R"("floor" goes with "ulp" or "bits")");

  Tolerance tolerance{.factor = amount("factor", naive::kErrorFactor),
                      .ulp = has("bits") ? std::exp2(amount("bits", 0)) : amount("ulp", 0),
                      .floor = amount("floor", 0),
                      .rtol = amount("rtol", 0),
                      .atol = amount("atol", 0)};
  if (has("ulp") || has("bits")) tolerance.rule = Tolerance::Rule::ulp;
  if (has("rtol") || has("atol")) tolerance.rule = Tolerance::Rule::allclose;
  if (const auto bound = node.find("bound")) {
    tolerance.bound = static_cast<naive::Bound>(bound->choice("bound", {"typical", "worst_case"}));
  }
  return tolerance;
}

void read_inputs(const Node& list, TensorReader& tensors, Problem& problem) {
  list.require(list.size() <= kMaxInputs, "{} takes at most {} input(s), not {}", name_of(problem.layer),
               kMaxInputs, list.size());
  for (const Node& item : list.items()) {
    const size_t index = problem.inputs.size();
    problem.inputs.emplace_back();
    if (!item.is_null())
      problem.inputs[index] =
          tensors.read_input(item, fmt::format("input_{}", index), signature_of(problem.layer).port(index));
  }
  list.blame([&] { complete_inputs(problem); });
}

void read_outputs(const std::optional<Node>& list, TensorReader& tensors, Problem& problem) {
  const Shapes shapes = infer_shapes(problem.layer, problem.input_shapes());
  const size_t stated = list ? list->size() : 0;
  require(stated <= shapes.size(), "outputs: {} has {} output(s), not {}", name_of(problem.layer),
          shapes.size(), stated);
  const Operand& first = problem.input(0);
  const Signature signature = signature_of(problem.layer);
  for (size_t i = 0; i < std::max(stated, signature.least_outputs); ++i) {
    Operand output{
        {fmt::format("output_{}", i), shapes[i], signature.outputs[i].dtype, Layout::row_major(shapes[i])}};
    if (i == 0 && problem.in_place && first.shape == output.shape) {
      output.dtype = first.dtype;
      output.layout = first.layout;
    }
    problem.outputs.push_back(list && i < stated ? tensors.read_output(list->item(i), output) : output);
  }
}

Operand row_major(std::string name, const Shape& shape) {
  return {{std::move(name), shape, DType::f32, Layout::row_major(shape)}};
}

Problem read_backward(const Node& node, TensorReader& tensors, Problem forward) {
  node.require(node.is_object(), "expected an object; {{}} asks for the gradient of every float input");
  node.allow_keys({"output_gradients", "input_gradients"});
  node.blame([&] { require_gradient(forward.layer); });
  Gradients gradients = Gradients::usual(forward);
  if (const auto list = node.find("output_gradients")) {
    const Shapes shapes = infer_shapes(forward.layer, forward.input_shapes());
    list->require(list->size() <= shapes.size(), "{} has {} output(s), not {}", name_of(forward.layer),
                  shapes.size(), list->size());
    gradients.of_outputs.assign(list->size(), std::nullopt);
    for (size_t i = 0; i < list->size(); ++i) {
      if (list->item(i).is_null()) continue;
      gradients.of_outputs[i] = tensors.read_output_gradient(
          list->item(i), row_major(fmt::format("output_gradient_{}", i), shapes[i]));
    }
    list->require(
        std::ranges::any_of(gradients.of_outputs, [](const auto& each) { return each.has_value(); }),
        "no output's gradient is given");
  }
  if (const auto list = node.find("input_gradients")) {
    gradients.of_inputs.assign(list->size(), std::nullopt);
    for (size_t i = 0, wanted = 0; i < list->size(); ++i) {
      const Node item = list->item(i);
      if (item.is_null()) continue;
      item.require(i < forward.inputs.size() && forward.inputs[i], "the case has no input {}", i);
      gradients.of_inputs[i] =
          tensors.read_output(item, row_major(fmt::format("output_{}", wanted++), forward.input(i).shape),
                              weight_groups(forward.layer, i));
    }
  }
  return node.blame([&] { return validated(backward_problem(std::move(forward), std::move(gradients))); });
}

Binding read_binding(const Node& owner) {
  const auto stated = owner.find("binding");
  return stated
             ? static_cast<Binding>(stated->choice("binding", {kBindingNames.begin(), kBindingNames.end()}))
             : Binding::usual;
}

PostOp read_post_op(const Node& node, TensorReader& tensors, const Problem& problem) {
  node.allow_keys({"layer", "params", "input", "binding"});
  const Layer layer = read_layer(node);
  PostOp post_op = node.blame([&] { return PostOp::of(layer); });
  post_op.binding = read_binding(node);
  node.require(post_op.takes_input() || !node.find("input"), "{} takes no input", post_op.name());
  if (!post_op.takes_input()) return post_op;
  const Node input = node.at("input");
  post_op.input = tensors.read_input(input, fmt::format("post_op_{}_input", problem.post_ops.size()));
  input.blame([&] { require_post_op_input(*post_op.input, problem); });
  return post_op;
}

}  // namespace

const std::vector<std::string_view>& case_keys() {
  static const std::vector<std::string_view> keys = {
      "name", "layer",     "params",     "inputs",   "outputs", "post_ops", "tags",
      "seed", "tolerance", "math",       "in_place", "matrix",  "calls",    "nodes",
      "cut",  "fused",     "arithmetic", "backward", "binding", "source"};
  return keys;
}

Cut read_cut(const Node& node) {
  node.allow_keys({"kept", "total"});
  const Cut cut{node.at("kept").integer(), node.at("total").integer()};
  node.require(cut.kept > 0 && cut.kept < cut.total, "kept must be above 0 and below total");
  return cut;
}

Layer read_layer(const Node& node) {
  const Node name = node.at("layer");
  const std::string stated = name.text();
  Layer layer = name.blame([&] { return find_layer(stated); });
  name.require(!std::holds_alternative<Backward>(layer),
               R"(a case names the forward layer, "{}", and adds "backward": {{}})",
               name_of(forward_of(layer)));
  if (const auto params = node.find("params")) read_params(*params, layer);
  return layer;
}

Case read_case(const Node& node, const std::filesystem::path& file) {
  node.allow_keys(case_keys());
  Case result{.file = file};
  if (const auto name = node.find("name")) result.name = name->text();
  if (const auto source = node.find("source")) result.imported_from = source->text();
  if (const auto tags = node.find("tags")) result.tags = tags->texts();
  if (const auto tolerance = node.find("tolerance")) result.tolerance = read_tolerance(*tolerance);
  if (const auto seed = node.find("seed")) {
    seed->require(seed->integer() >= 0, "must not be negative");
    result.seed = seed->integer();
  }
  if (const auto calls = node.find("calls")) {
    calls->require(calls->integer() > 0, "must be positive");
    result.calls = calls->integer();
  }
  if (const auto cut = node.find("cut")) {
    cut->require(node.find("nodes").has_value(), "only a graph can be cut");
    result.cut = read_cut(*cut);
  }
  // Also for a graph, so that an error in these is not blamed on its first node.
  Problem problem;
  if (const auto arithmetic = node.find("arithmetic")) problem.arithmetic = read_arithmetic(*arithmetic);
  if (const auto math = node.find("math"))
    problem.math = static_cast<Math>(math->choice("math mode", {kMathNames.begin(), kMathNames.end()}));
  const std::optional<Node> backward = node.find("backward");
  if (node.find("nodes")) {
    require(!backward, "backward: a graph has none, though a node of a fused one may");
    read_graph(node, result);
    return result;
  }
  require(!node.find("fused"), R"(fused: only a graph, which has "nodes", can be fused)");
  problem.layer = read_layer(node);
  if (const auto in_place = node.find("in_place")) problem.in_place = in_place->flag();
  problem.binding = read_binding(node);
  TensorReader tensors(result);
  read_inputs(node.at("inputs"), tensors, problem);
  if (backward) {
    require(!node.find("outputs"), R"(outputs: those of a backward pass are its "input_gradients")");
    problem = read_backward(*backward, tensors, std::move(problem));
  } else {
    read_outputs(node.find("outputs"), tensors, problem);
  }
  if (const auto post_ops = node.find("post_ops")) {
    post_ops->require(post_ops->size() <= kMaxPostOps, "past the limit of {}", kMaxPostOps);
    for (const Node& post_op : post_ops->items())
      problem.post_ops.push_back(read_post_op(post_op, tensors, problem));
  }
  result.problem() = validated(std::move(problem));
  add_default_fills(result.problem(), result.sources);
  return result;
}

void set_parameter(Layer& layer, const std::string& name, const std::string& value) {
  read_params(Document(fmt::format("{{{}: {}}}", json_string(name), json_string(value))).root(), layer);
}

}  // namespace ulpbench

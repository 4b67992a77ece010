// Layers follow opset 23, so most operators carry over as they are. These are the others, and the older
// forms.
#include <algorithm>

#include "harness/import/onnx/builder.h"

namespace ulpbench::importing {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

void require_exact_on_integers(Builder& builder, std::string_view layer) {
  if (!is_integer(dtype_of(builder.tensor(builder.input(0)).type))) return;
  require(!is_among(layer, {"pow", "reduce_mean", "reduce_l2", "reduce_log_sum", "reduce_log_sum_exp", "gemm",
                            "erf"}),
          "ONNX truncates an integer result, where layers round");
  if (is_among(layer, {"add", "sub", "mul", "neg", "abs", "matmul", "reduce_sum", "reduce_prod", "reduce_l1",
                       "reduce_sum_square", "cum_sum", "prelu"}))
    builder.changes.insert(builder.tensor(builder.input(0)).type == OnnxType::s64
                               ? "an int64 result is limited to 32 bits"
                               : "an integer result saturates, where ONNX wraps");
}

/// The layer of the operator's name, with the attributes that are left as its parameters.
void add_as_stated(Builder& builder) {
  OnnxNode& node = builder.node;
  const auto layer = std::ranges::find_if(all_layers(), [&](const Layer& each) {
    const std::string name = folded(name_of(each));
    return name != "reorder" && (folded(node.op) == name || folded(node.op) == name + "alization");
  });
  require(layer != all_layers().end(), "there is no such layer");
  require_exact_on_integers(builder, name_of(*layer));
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  while (node.outputs.size() > 1 && node.outputs.back().empty()) node.outputs.pop_back();
  std::vector<Use> outputs(node.outputs.begin(), node.outputs.end());
  for (size_t i = 1; i < outputs.size() && node.op == "LayerNormalization"; ++i)
    outputs[i].type = OnnxType::f32;
  for (size_t i = 1; i < outputs.size() && node.op == "BatchNormalization"; ++i)
    outputs[i].type = builder.tensor(builder.input(BatchNorm::kMean)).type;
  builder.add(name_of(*layer), std::exchange(node.attributes, Json::object()),
              {node.inputs.begin(), node.inputs.end()}, outputs);
}

/// The inputs after the first become the parameters of these names.
void add_with_parameters(Builder& builder, std::initializer_list<std::string_view> names) {
  size_t index = 0;
  for (const std::string_view name : names) {
    if (!builder.has_input(++index) || name.empty()) continue;
    Json& parameter = builder.node.attributes[std::string(name)] = Json::array();
    if (!is_among(name, {"min", "max", "constant_value", "scales"})) {
      parameter = builder.integers(index);
      if (is_among(name, {"k", "axis"}) && parameter.size() == 1) parameter = Json(parameter[0]);
      continue;
    }
    for (const Number number : builder.constant(index).numbers()) {
      require(std::isnan(number) || static_cast<float>(number) == number, "f32 cannot hold its {}", name);
      parameter.push_back(json_number(static_cast<double>(number)));
    }
    if (name != "scales" && parameter.size() == 1) parameter = Json(parameter[0]);
  }
  require(builder.node.inputs.size() <= names.size() + 1, "it has too many inputs");
  builder.node.inputs.resize(1);
  add_as_stated(builder);
}

/// Lines the second input's axes up with the first's from `axis` on, as opsets before 7 do.
void align_second_input(Builder& builder, Dim axis) {
  Shape shape = builder.shape(1);
  const Dim axes = rank(builder.shape(0));
  shape.resize(std::max(rank(shape), axes - resolve_axis(axis, axes)), 1);
  builder.node.inputs[1] = builder.reshape(builder.input(1), shape);
}

void translate_arithmetic(Builder& builder) {
  if (builder.node.opset < 7) {
    const bool broadcasts = builder.take("broadcast", 0) != 0;
    if (const std::optional<Json> axis = builder.take("axis"); axis && broadcasts)
      align_second_input(builder, Node(*axis, "axis").integer());
  }
  if (builder.node.op == "Div" && is_integer(dtype_of(builder.tensor(builder.input(0)).type))) {
    // ONNX truncates the quotient, where the layer rounds.
    const std::string rest = builder.add("mod", {{"fmod", true}}, {builder.input(0), builder.input(1)});
    builder.node.inputs[0] = builder.add("sub", Json::object(), {builder.input(0), rest});
  }
  add_as_stated(builder);
}

void translate_prelu(Builder& builder) {
  if (builder.node.opset < 7 && rank(builder.shape(1)) == 1 && builder.shape(1)[0] > 1 &&
      rank(builder.shape(0)) > 1)
    align_second_input(builder, 1);
  add_as_stated(builder);
}

/// Sum, Mean, Min and Max.
void translate_variadic(Builder& builder) {
  const OnnxNode& node = builder.node;
  if (node.inputs.size() == 1) return builder.pass_on();
  if (node.op == "Min" || node.op == "Max") return add_as_stated(builder);
  std::string total = builder.input(0);
  for (size_t i = 1; i < node.inputs.size(); ++i)
    total = builder.add("add", Json::object(), {total, builder.input(i)},
                        {i + 1 == node.inputs.size() && node.op == "Sum" ? builder.output() : ""});
  if (node.op == "Sum") return;
  const std::string count =
      builder.add_constant(OnnxTensor::of(OnnxType::f32, {}, {static_cast<Number>(node.inputs.size())}));
  builder.add("div", Json::object(), {total, count}, {builder.output()});
}

Shape as_matrix(const Shape& shape, Dim axis) {
  return {element_count(sub_shape(shape, 0, axis)), element_count(sub_shape(shape, axis, rank(shape)))};
}

/// Before opset 13, it spans all the axes from `axis` on.
void translate_softmax(Builder& builder) {
  if (builder.node.opset >= 13) return add_as_stated(builder);
  const Shape shape = builder.shape(0);
  const Dim axis = resolve_axis(builder.take("axis", 1), rank(shape));
  const std::string layer = builder.node.op;
  if (as_matrix(shape, axis)[1] == shape[axis]) {
    builder.add(layer, {{"axis", axis}}, {builder.input(0)}, {builder.output()});
  } else {
    builder.reshape(
        builder.add(layer, Json::object(), {builder.reshape(builder.input(0), as_matrix(shape, axis))}),
        shape, builder.output());
  }
}

/// Reshape, Flatten, Squeeze and Unsqueeze.
void translate_reshaping(Builder& builder) {
  const std::string& op = builder.node.op;
  Shape shape = builder.shape(0);
  if (op == "Reshape") {
    const std::optional<Dims> stated = builder.take_list("shape", 1);
    require(stated.has_value(), "it states no shape");
    shape = Reshape{.shape = *stated, .allowzero = builder.take("allowzero", 0) != 0}
                .output_shapes({shape})
                .front();
  } else if (op == "Flatten") {
    const Dim axis = builder.take("axis", 1);
    shape = as_matrix(shape, axis == rank(shape) ? axis : resolve_axis(axis, rank(shape)));
  } else if (const Dims stated = builder.take_list("axes", 1).value_or(Dims{}); stated.empty()) {
    if (op == "Squeeze") std::erase(shape, 1);
  } else {
    Dims axes = resolve_axes(stated, rank(shape) + (op == "Unsqueeze" ? rank(stated) : 0));
    std::ranges::sort(axes);
    for (const Dim axis : axes)
      op == "Unsqueeze" ? void(shape.insert(shape.begin() + axis, 1)) : void(shape[axis] = -1);
    std::erase(shape, -1);
  }
  builder.reshape(builder.input(0), shape, builder.output());
}

void add_part(Builder& builder, Dim axis, Dim start, Dim count, const std::string& name) {
  builder.add("slice", {{"starts", {start}}, {"ends", {start + count}}, {"axes", {axis}}}, {builder.input(0)},
              {name});
}

void translate_split(Builder& builder) {
  const Dim axis = resolve_axis(builder.take("axis", 0), rank(builder.shape(0)));
  const Dim size = builder.shape(0)[axis];
  const std::vector<std::string>& outputs = builder.node.outputs;
  builder.take("num_outputs");
  const Dims counts =
      builder.take_list("split", 1).value_or(Dims(outputs.size(), ceil_div(size, std::ssize(outputs))));
  require(
      counts.size() == outputs.size() && std::ranges::min(counts) >= 0 && std::ranges::max(counts) <= size,
      "its parts do not fit its outputs");
  for (Dim i = 0, start = 0; i < std::ssize(outputs); start += counts[i++])
    add_part(builder, axis, start, counts[i], outputs[i]);
}

/// One constant index is a slice, which more libraries have.
void translate_gather(Builder& builder) {
  if (!builder.is_weight(builder.input(1)) || !builder.shape(1).empty()) return add_as_stated(builder);
  Shape shape = builder.shape(0);
  const Dim axis = resolve_axis(builder.take("axis", 0), rank(shape));
  const std::string part = builder.add_constant({});
  add_part(builder, axis, resolve_axis(builder.integers(1).front(), shape[axis]), 1, part);
  shape.erase(shape.begin() + axis);
  builder.reshape(part, shape, builder.output());
}

void translate_pad(Builder& builder) {
  for (const auto& [old_name, name] : {std::pair{"paddings", "pads"}, {"value", "constant_value"}}) {
    if (const std::optional<Json> value = builder.take(old_name)) builder.node.attributes[name] = *value;
  }
  add_with_parameters(builder, {"pads", "constant_value", "axes"});
}

/// Before opset 11, the nearest element is the next on an axis that shrinks, and the one before on one that
/// grows.
void shrink_first(Builder& builder) {
  Numbers growing = builder.constant(1).numbers();
  if (std::ranges::none_of(growing, [](Number scale) { return scale < 1; })) return;
  Json shrinking = builder.node.attributes;
  shrinking["nearest_mode"] = "ceil";
  if (std::ranges::max(growing) <= 1) {
    builder.node.attributes = shrinking;
    return;
  }
  for (Number& scale : growing) {
    shrinking["scales"].push_back(json_number(static_cast<double>(std::min<Number>(scale, 1))));
    scale = std::max<Number>(scale, 1);
  }
  builder.node.inputs = {builder.add("resize", shrinking, {builder.input(0)}),
                         builder.add_constant(OnnxTensor::of(OnnxType::f32, builder.shape(1), growing))};
}

/// Upsample too.
void translate_resize(Builder& builder) {
  Json& attributes = builder.node.attributes;
  if (builder.node.op == "Upsample" || builder.node.opset < 11) {
    builder.node.op = "Resize";
    attributes.update({{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
    if (builder.has_input(1) && attributes.value("mode", Json("nearest")) == "nearest") shrink_first(builder);
    return add_with_parameters(builder, {"scales"});
  }
  // These and the second input matter only in modes that the layer refuses.
  for (const char* name : {"cubic_coeff_a", "extrapolation_value"}) builder.take(name);
  require(builder.take("keep_aspect_ratio_policy").value_or("stretch") == "stretch",
          "the attribute keep_aspect_ratio_policy is not supported");
  add_with_parameters(builder, {"", "scales", "sizes"});
}

void translate_batch_norm(Builder& builder) {
  builder.take("is_test");
  require(builder.take("spatial", 1) == 1, "statistics for each position are not supported");
  require(builder.node.outputs.size() == 1 || builder.node.opset >= 14,
          "training is supported only from opset 14");
  add_as_stated(builder);
}

/// Before opset 21, its scale and bias have a value for each group.
void translate_group_norm(Builder& builder) {
  const Shape x = builder.shape(0);
  for (size_t i = 1; i < 3 && builder.node.opset < 21; ++i) {
    const Dim groups = element_count(builder.shape(i));
    require(rank(x) >= 2 && groups > 0, "its inputs do not fit");
    const std::string spread = builder.add("expand", {{"shape", {groups, x[1] / groups}}},
                                           {builder.reshape(builder.input(i), {groups, 1})});
    builder.node.inputs[i] = builder.reshape(spread, {x[1]});
  }
  add_as_stated(builder);
}

void translate_dropout(Builder& builder) {
  const bool trains = builder.node.opset < 7 ? builder.take("is_test", 0) == 0
                                             : builder.has_input(2) && builder.integers(2) != Dims{0};
  require(!trains, "training is not supported");
  for (const char* name : {"ratio", "seed"}) builder.take(name);
  builder.pass_on();
}

void translate_lstm(Builder& builder) {
  builder.take("output_sequence");
  const std::vector<std::string> usual = {"sigmoid", "tanh", "tanh"};
  const std::vector<std::string> stated =
      Node(builder.take("activations").value_or(Json::array()), "activations").texts();
  for (size_t i = 0; i < stated.size(); ++i)
    require(folded(stated[i]) == usual[i % usual.size()], "only the usual activations are supported");
  add_as_stated(builder);
}

void translate_attention(Builder& builder) {
  if (builder.has_input(3) && builder.tensor(builder.input(3)).type == OnnxType::u8) {
    // ONNX adds it, where the layer would take it for boolean.
    Use added;
    added.type = OnnxType::f32;
    builder.node.inputs[3] = builder.add("reorder", Json::object(), {builder.input(3)}, {added});
  }
  if (builder.node.opset >= 24 && builder.has_input(3) && rank(builder.shape(1)) >= 3) {
    const Dim past = builder.has_input(4) && rank(builder.shape(4)) == 4 ? builder.shape(4)[2] : 0;
    require(builder.shape(3).empty() || builder.shape(3).back() == past + builder.shape(1).end()[-2],
            "a mask that is shorter than the keys is not supported");
  }
  add_as_stated(builder);
}

}  // namespace

void translate_operator(Builder& builder) {
  const std::string op = builder.node.op;
  if (is_among(op,
               {"Add", "Sub", "Mul", "Div", "Pow", "Gemm", "And", "Or", "Xor", "Equal", "Less", "Greater"}))
    return translate_arithmetic(builder);
  if (is_among(op, {"Sum", "Mean", "Min", "Max"})) return translate_variadic(builder);
  if (is_among(op, {"Softmax", "LogSoftmax"})) return translate_softmax(builder);
  if (is_among(op, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return translate_reshaping(builder);
  if (is_among(op, {"Resize", "Upsample"})) return translate_resize(builder);
  if (op.starts_with("Reduce")) return add_with_parameters(builder, {"axes"});
  if (op == "Clip") return add_with_parameters(builder, {"min", "max"});
  if (op == "Expand") return add_with_parameters(builder, {"shape"});
  if (op == "Slice") return add_with_parameters(builder, {"starts", "ends", "axes", "steps"});
  if (op == "Tile") return add_with_parameters(builder, {"repeats"});
  if (op == "Trilu") return add_with_parameters(builder, {"k"});
  if (op == "CumSum") return add_with_parameters(builder, {"axis"});
  if (op == "TopK") {
    if (builder.take("sorted", 1) == 0)
      builder.changes.insert("its results are sorted, where the model allows any order");
    return add_with_parameters(builder, {"k"});
  }
  if (op == "Scatter") builder.node.op = "ScatterElements";
  if (op == "SoftmaxCrossEntropyLoss") builder.node.op = "CrossEntropy";
  if (op == "Identity") return builder.pass_on();
  if (op == "Concat" && builder.node.opset < 4) builder.node.attributes.emplace("axis", 1);
  require(
      op != "ConvTranspose" || builder.node.opset >= 11 || !builder.node.attributes.contains("output_shape"),
      "before opset 11, ONNX puts the odd padding of output_shape at the other end");
  static const std::map<std::string_view, void (*)(Builder&)> translators = {
      {"PRelu", translate_prelu},
      {"Split", translate_split},
      {"Gather", translate_gather},
      {"Pad", translate_pad},
      {"BatchNormalization", translate_batch_norm},
      {"GroupNormalization", translate_group_norm},
      {"Dropout", translate_dropout},
      {"LSTM", translate_lstm},
      {"Attention", translate_attention}};
  translators.contains(op) ? translators.at(op)(builder) : add_as_stated(builder);
}

}  // namespace ulpbench::importing

#include "harness/import/onnx/nodes.h"

#include <onnx/defs/function.h>
#include <onnx/defs/schema.h>

namespace ulpbench::importing {
namespace {

using Attributes = std::map<std::string, onnx::AttributeProto>;

Json attribute_json(const onnx::AttributeProto& attribute) {
  const auto list = [](const auto& field, const auto& convert) {
    Json items = Json::array();
    for (const auto& item : field) items.push_back(convert(item));
    return items;
  };
  // The oldest models leave out the attribute's type.
  if (attribute.has_f() || attribute.type() == onnx::AttributeProto::FLOAT) return json_number(attribute.f());
  if (attribute.has_i() || attribute.type() == onnx::AttributeProto::INT) return attribute.i();
  if (attribute.has_s()) return attribute.s();
  if (attribute.floats_size() > 0) return list(attribute.floats(), json_number);
  if (attribute.strings_size() > 0) return list(attribute.strings(), std::identity());
  return list(attribute.ints(), std::identity());
}

bool is_onnx_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// The templates let older versions of the library, which have one body for each operator, compile.
template <class Schema>
bool build_newest(const Schema& schema, const onnx::FunctionBodyBuildContext& call,
                  onnx::FunctionProto& body) {
  if constexpr (requires { schema.context_dependent_function_opset_versions(); }) {
    return schema.BuildContextDependentFunction(call, body,
                                                schema.context_dependent_function_opset_versions().back());
  } else {
    return schema.BuildContextDependentFunction(call, body);
  }
}

template <class Function>
void add_defaults(const Function& function, Attributes& attributes) {
  if constexpr (requires { function.attribute_proto(); }) {
    for (const onnx::AttributeProto& attribute : function.attribute_proto())
      attributes.emplace(attribute.name(), attribute);
  }
}

/// Adds the defaults to `attributes`.
std::optional<onnx::FunctionProto> standard_body(const onnx::NodeProto& node, Dim opset,
                                                 const std::vector<OnnxType>& inputs,
                                                 Attributes& attributes) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset));
  if (schema == nullptr || (!schema->HasFunction() && !schema->HasContextDependentFunction()))
    return std::nullopt;
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_name()) attributes.emplace(name, attribute.default_value);
  }
  std::vector<onnx::TypeProto> types(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != OnnxType::unknown)
      types[i].mutable_tensor_type()->set_elem_type(static_cast<int>(inputs[i]));
  }
  try {
    schema->Verify(node);
    if (schema->HasFunction()) return *schema->GetFunction();
    onnx::FunctionProto body;
    if (build_newest(*schema, onnx::FunctionBodyBuildContextImpl(node, types), body)) return body;
  } catch (const std::exception& error) {
    reject("{:.200}", error.what());
  }
  return std::nullopt;
}

/// Replaces each attribute that refers to one of the caller's by that one, or by none.
void bind_attributes(onnx::NodeProto& node, const Attributes& given) {
  google::protobuf::RepeatedPtrField<onnx::AttributeProto> stated;
  stated.Swap(node.mutable_attribute());
  for (const onnx::AttributeProto& attribute : stated) {
    const std::string& source = attribute.ref_attr_name();
    if (!source.empty() && !given.contains(source)) continue;
    onnx::AttributeProto& bound = *node.add_attribute() = source.empty() ? attribute : given.at(source);
    bound.set_name(attribute.name());
  }
}

std::optional<OnnxFunction> definition_of(const onnx::NodeProto& node, NodeContext context,
                                          const std::vector<OnnxType>& inputs) {
  Attributes attributes;
  for (const onnx::AttributeProto& attribute : node.attribute())
    attributes.emplace(attribute.name(), attribute);
  std::optional<onnx::FunctionProto> found;
  for (const onnx::FunctionProto& function : context.model->functions()) {
    if (function.name() != node.op_type() || function.domain() != node.domain()) continue;
    require(!found, "the model has several functions of this name");
    found = function;
    add_defaults(function, attributes);
  }
  if (!found && is_onnx_domain(node.domain())) found = standard_body(node, context.opset, inputs, attributes);
  if (!found) return std::nullopt;

  const auto body = std::make_shared<onnx::FunctionProto>(std::move(*found));
  context.opset = opset_of(body->opset_import(), context.opset);
  OnnxFunction function{{body->input().begin(), body->input().end()},
                        {body->output().begin(), body->output().end()}};
  for (onnx::NodeProto& part : *body->mutable_node()) {
    bind_attributes(part, attributes);
    function.nodes.push_back(node_from({body, &part}, context));
  }
  return function;
}

}  // namespace

Dim opset_of(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, Dim otherwise) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (is_onnx_domain(opset.domain())) otherwise = opset.version();
  }
  return otherwise;
}

OnnxNode node_from(const std::shared_ptr<const onnx::NodeProto>& proto, const NodeContext& context) {
  OnnxNode node{
      .op = is_onnx_domain(proto->domain()) ? proto->op_type() : proto->domain() + "." + proto->op_type(),
      .inputs = {proto->input().begin(), proto->input().end()},
      .outputs = {proto->output().begin(), proto->output().end()},
      .opset = context.opset,
      .definition = [proto, context](const std::vector<OnnxType>& inputs) {
        return definition_of(*proto, context, inputs);
      }};
  for (const onnx::AttributeProto& attribute : proto->attribute()) {
    if (attribute.name() == "value" && attribute.has_t()) {
      node.value = tensor_from({proto, &attribute.t()}, context.folder);
    } else {
      node.attributes[attribute.name()] = attribute_json(attribute);
    }
  }
  return node;
}

}  // namespace ulpbench::importing

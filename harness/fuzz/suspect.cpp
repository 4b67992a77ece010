#include "harness/fuzz/suspect.h"

#include <algorithm>

namespace ulpbench {
namespace {

bool is_numerical(Fault fault) { return fault == Fault::precision || fault == Fault::special_value; }

std::string family_of(const Layer& layer) {
  if (std::holds_alternative<Backward>(layer)) return family_of(forward_of(layer)) + " backward";
  const Signature signature = signature_of(layer);
  if (signature.family == Family::product && signature.axes == Axes::rows) return "matmul";
  return signature.family == Family::movement && !signature.variadic ? "reorder"
                                                                     : std::to_string(layer.index());
}

std::string_view class_of(DType dtype) {
  if (is_wide_integer(dtype) || dtype == DType::boolean) return name_of(dtype);
  if (traits(dtype).bits == 4) return "4-bit";
  return is_integer(dtype) ? "8-bit" : "narrow float";
}

}  // namespace

Suspect::Suspect(const Problem& problem, std::string where, Fault kind)
    : family(family_of(problem.layer)), implementation(std::move(where)), fault(kind) {
  const auto note = [&](bool present, std::string_view feature) {
    if (present) features.emplace(feature);
  };
  for (const Operand* operand : problem.operands()) {
    note(operand->dtype != DType::f32, class_of(operand->dtype));
    note(operand->scale.has_value(), "scale");
    note(operand->zero_point.has_value(), "zero point");
    note(element_count(operand->shape) == 0, "empty tensor");
    note(operand->layout.tag.empty() && !operand->shape.empty(), "strides");
  }
  note(!problem.post_ops.empty(), "post-op");
  note(problem.in_place, "in place");
  std::string_view layer = name_of(problem.layer);
  if (layer.starts_with("global_")) layer.remove_prefix(layer.find('_') + 1);
  steps.emplace_back(layer);
  for (const PostOp& post_op : problem.post_ops) steps.emplace_back(post_op.name());
}

bool Suspect::explains(const Suspect& other) const {
  const auto both_have = [&](const char* feature) {
    return features.contains(feature) && other.features.contains(feature);
  };
  // Conversions and activations are each one piece of code, whichever layer they are part of.
  if (fault == other.fault) {
    if (fault == Fault::precision && (both_have("s32") || both_have("narrow float"))) return true;
    if (fault == Fault::unwritten && both_have("4-bit")) return true;
    const bool is_about_a_function =
        is_numerical(fault) && (features.empty() || features == std::set<std::string>{"post-op"});
    if (is_about_a_function) return std::ranges::count(other.steps, steps.back()) > 0;
  }
  // Whether a miss is small, large or garbage often depends on the data alone.
  const auto is_miss = [](Fault kind) {
    return kind == Fault::precision || kind == Fault::wrong_value || kind == Fault::unstable;
  };
  return (fault == other.fault || (is_miss(fault) && is_miss(other.fault))) && family == other.family &&
         implementation == other.implementation && std::ranges::includes(other.features, features);
}

}  // namespace ulpbench

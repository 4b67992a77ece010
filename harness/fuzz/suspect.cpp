#include "harness/fuzz/suspect.h"

#include <fmt/format.h>

#include <algorithm>

namespace ulpbench {
namespace {

bool is_numerical(Fault fault) { return fault == Fault::precision || fault == Fault::special_value; }

/// Whether the output is all that is wrong, so that the kind may change with the data.
bool is_about_values(Fault fault) { return is_numerical(fault) || fault == Fault::wrong_value; }

std::string family_of(const Layer& layer, Fault fault) {
  return std::visit(
      [&]<class Kind>(const Kind& each) -> std::string {
        if (std::is_same_v<Kind, Gemm>) return "matmul";
        if (std::is_base_of_v<Movement, Kind> && !std::is_same_v<Kind, Concat>) return "reorder";
        // The members of a family share their indexing, but not their arithmetic.
        return is_numerical(fault) && !std::is_same_v<Kind, Pool> ? std::string(each.name())
                                                                  : std::to_string(layer.index());
      },
      layer);
}

std::string_view class_of(DType dtype) {
  if (dtype == DType::s32) return "s32";
  if (traits(dtype).bits == 4) return "4-bit";
  return is_integer(dtype) ? "8-bit" : "narrow float";
}

}  // namespace

Suspect::Suspect(const Trial& trial, const Row& row)
    : family(family_of(trial.test.problem.layer, row.verdict.fault.value())),
      implementation(row.implementation),
      fault(row.verdict.fault.value()) {
  const Problem& problem = trial.test.problem;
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
  for (const PostOp& post_op : problem.post_ops) {
    const auto name = std::visit([](const auto& layer) { return layer.name(); }, post_op.layer);
    note(true, is_numerical(fault) ? fmt::format("post-op {}", name) : "post-op");
  }
  for (const auto& [name, values] : trial.inputs) {
    for (Dim i = 0; i < values.size(); ++i) note(!std::isfinite(values[i]), "NaN or infinity");
  }
  note(problem.in_place, "in place");
}

bool Suspect::explains(const Suspect& other) const {
  if (!std::ranges::includes(other.features, features)) return false;
  // One piece of code computes a post-op for every layer.
  const auto names_post_op = [](const std::string& feature) { return feature.starts_with("post-op "); };
  if (fault == other.fault && std::ranges::any_of(features, names_post_op)) return true;
  const bool same_kind =
      fault == other.fault || (fault == Fault::wrong_value && is_about_values(other.fault));
  return same_kind && family == other.family && implementation == other.implementation;
}

}  // namespace ulpbench

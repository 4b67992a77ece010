#include "harness/run/node_layouts.h"

#include <algorithm>

namespace ulpbench {
namespace {

Layout tagged(const std::string& tag, const Shape& shape) {
  return tag.empty() ? Layout::row_major(shape) : Layout::from_tag(tag, shape);
}

}  // namespace

bool places_alike(const Layout& a, const Layout& b) {
  if (a.any != b.any || a.blocks != b.blocks || a.dims != b.dims || a.span != b.span) return false;
  for (size_t axis = 0; axis < a.dims.size(); ++axis) {
    if (a.dims[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

NodeLayouts::NodeLayouts(Problem problem, const Links& links)
    : problem_(std::move(problem)), kind_(signature_of(problem_.layer).layouts) {
  for (const Operand* operand : problem_.operands()) {
    const bool is_output = std::ranges::count(problem_.outputs, operand->name, &Tensor::name) > 0;
    if (links.contains(operand->name) && operand->layout.any == is_output) open_.push_back(operand->name);
  }
}

template <class LayoutOf>
Problem NodeLayouts::with(const LayoutOf& layout_of) const {
  Problem problem = problem_;
  for (Operand* operand : problem.operands()) {
    if (std::ranges::count(open_, operand->name) > 0) operand->layout = layout_of(*operand);
  }
  return problem;
}

std::optional<Problem> NodeLayouts::question() const {
  if (kind_ != Layouts::chosen) return std::nullopt;
  return with([&](const Operand& tensor) {
    const bool is_image = tensor.name == problem_.input(0).name || tensor.name == problem_.output().name;
    return tagged(is_image ? "any" : "", tensor.shape);
  });
}

std::string NodeLayouts::followed_tag() const {
  const Operand& y = problem_.output();
  if (!y.layout.any) return y.layout.tag;
  if (kind_ == Layouts::row_major || kind_ == Layouts::rearranged) return "";
  const Operand* lead = nullptr;
  for (const auto& input : problem_.inputs) {
    if (!input || input->layout.any || input->layout.dims.size() != y.shape.size()) continue;
    if (lead == nullptr || element_count(input->shape) > element_count(lead->shape)) lead = &*input;
  }
  return lead != nullptr ? lead->layout.tag : "";
}

std::vector<Problem> NodeLayouts::candidates(const std::map<std::string, std::string>& chosen) const {
  const Operand& y = problem_.output();
  const auto chosen_tag = [&](const Operand& tensor) {
    return chosen.contains(tensor.name) ? chosen.at(tensor.name) : "";
  };
  const bool chooses = kind_ == Layouts::chosen;
  const std::string tag = chooses && y.layout.any ? chosen_tag(y) : followed_tag();
  const auto best = [&](const Operand& tensor) {
    if (tensor.name == y.name) return tagged(tag, tensor.shape);
    if (tensor.layout.any) return Layout::row_major(tensor.shape);
    if (chooses && tensor.name == problem_.input(0).name) return tagged(chosen_tag(tensor), tensor.shape);
    if (kind_ == Layouts::rearranged || kind_ == Layouts::converted) return tensor.layout;
    // Operands that meet element by element lie alike.
    const bool meets =
        tensor.shape == y.shape || (kind_ == Layouts::joined && rank(tensor.shape) == rank(y.shape));
    if (meets && (!chooses || tensor.name.starts_with("post_op"))) return tagged(tag, tensor.shape);
    return chooses || kind_ == Layouts::row_major ? Layout::row_major(tensor.shape) : tensor.layout;
  };
  return {with(best), with([](const Operand& tensor) { return Layout::row_major(tensor.shape); })};
}

}  // namespace ulpbench

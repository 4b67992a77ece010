#include "harness/suite/features.h"

#include <cmath>
#include <sstream>

#include "harness/suite/case_writer.h"
#include "harness/suite/suite.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

std::string_view order_of(const Operand& operand) {
  const Layout& layout = operand.layout;
  if (layout.any) return "any";
  if (!layout.blocks.empty()) return "blocked";
  if (layout.span != element_count(operand.shape)) return "gaps";
  return layout.strides == Layout::row_major(layout.dims).strides ? "row_major" : "permuted";
}

/// Such as "single", "axes1" or "groups0,1".
std::string variation_text(const Tensor& parameter, const Operand& operand) {
  Dims axes;
  for (Dim axis = 0; axis < rank(parameter.shape); ++axis) {
    if (parameter.shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.empty()) return "single";
  return fmt::format("{}{}", broadcasts_to(parameter.shape, operand.shape) ? "axes" : "groups",
                     fmt::join(axes, ","));
}

void add_data_features(const Case& test, std::vector<std::string>& features) {
  constexpr double kHuge = 0x1p40;
  constexpr double kOverflowsExp = 80;
  for (const Tensor* tensor : test.inputs()) {
    if (std::holds_alternative<Fed>(test.sources.at(tensor->name))) continue;
    const Values values = test.values_of(*tensor, 0);
    std::set<std::string_view> kinds;
    for (Dim i = 0; i < values.size(); ++i) {
      const double size = std::abs(values[i]);
      if (std::fmod(size, 2) == 1) kinds.insert("odd");
      if (!std::isfinite(size)) {
        kinds.insert(std::isnan(size) ? "nan" : "infinite");
      } else if (size > kOverflowsExp) {
        kinds.insert(size > kHuge ? "huge" : "large");
      } else if (size > 0 && size < 1 / kHuge) {
        kinds.insert(size < naive::kFlush ? "subnormal" : "tiny");
      }
    }
    for (const std::string_view kind : kinds)
      features.push_back(fmt::format("{}.data={}", tensor->name, kind));
  }
}

using Names = std::vector<std::string_view>;

/// The values of each feature, where they can be listed. Those of a tensor have a dot in front.
std::map<std::string, Names> known_features() {
  std::map<std::string, Names> known = {
      {".rank", {}},
      {".shape", {}},
      {".size", {}},
      {".layout", {}},
      {".scale", {}},
      {".zero_point", {}},
      {"post_ops", {}},
      {".order", {"row_major", "permuted", "blocked", "gaps", "any"}},
      {".data", {"nan", "infinite", "huge", "large", "tiny", "subnormal", "odd"}},
      {"in_place", {"true", "false"}},
      {"layouts", {"same", "mixed"}},
      {"types", {"same", "mixed"}},
      {"math", {kMathNames.begin(), kMathNames.end()}},
      {"binding", {kBindingNames.begin(), kBindingNames.end()}},
      {"post_op", {kBindingNames.begin(), kBindingNames.end()}}};
  for (const DTypeTraits& type : kDTypes) known[".dtype"].push_back(type.name);
  for (Layer layer : all_layers()) {
    if (signature_of(layer).family == Family::elementwise) known["post_op"].push_back(name_of(layer));
    for (const Field& field : fields_of(layer)) known.try_emplace(fmt::format("params.{}", field.name));
  }
  return known;
}

/// A misspelt feature would match nothing, and so with a ! everything.
void require_known(const std::string& glob) {
  static const std::map<std::string, Names> known = known_features();
  const size_t equals = glob.find('=');
  require(equals != std::string::npos, R"("{}" is no feature, which is written as "input_0.dtype=u8" is)",
          glob);
  std::string name = glob.substr(0, equals);
  if (const size_t dot = name.find('.'); dot != std::string::npos && !name.starts_with("params.")) {
    // With its number, or the star for that, as #.
    std::string tensor = name.substr(0, dot);
    std::ranges::replace_if(tensor, [](unsigned char c) { return std::isdigit(c) != 0 || c == '*'; }, '#');
    tensor.erase(
        std::unique(tensor.begin(), tensor.end(), [](char a, char b) { return a == '#' && b == '#'; }),
        tensor.end());
    require(std::ranges::count(Names{"#", "input_#", "output_#", "output_gradient_#", "post_op_#_input"},
                               tensor) > 0,
            R"("{}" names no tensor, such as input_0, output_0 or post_op_0_input)", glob);
    name.erase(0, dot);
  }
  Names names;
  for (const auto& [each, values] : known) names.emplace_back(each);
  if (!known.contains(name)) reject_unknown("feature", name, names);
  const Names& values = known.at(name);
  const std::string value = glob.substr(equals + 1);
  if (!values.empty() && std::ranges::none_of(values, [&](std::string_view each) {
        return matches_glob(value, std::string(each));
      }))
    reject_unknown("value", value, values);
}

}  // namespace

std::vector<std::string> features_of(const Problem& problem) {
  std::vector<std::string> features;
  for (const Operand* operand : problem.operands()) {
    const auto add = [&](std::string_view key, const auto& value) {
      features.push_back(fmt::format("{}.{}={}", operand->name, key, value));
    };
    add("dtype", name_of(operand->dtype));
    add("rank", rank(operand->shape));
    add("shape", fmt::format("{}", fmt::join(operand->shape, "x")));
    add("size", element_count(operand->shape));
    add("layout", operand->layout.tag.empty() ? "strides" : operand->layout.tag);
    add("order", order_of(*operand));
    if (operand->scale) add("scale", variation_text(*operand->scale, *operand));
    if (operand->zero_point) add("zero_point", variation_text(*operand->zero_point, *operand));
  }
  std::set<std::string> layouts;
  std::set<DType> types;
  for (const Operand* operand : problem.operands()) {
    if (!problem.port_of(*operand).is_main()) continue;
    types.insert(operand->dtype);
    if (!operand->layout.any)
      layouts.insert(order_of(*operand) == "row_major" ? "" : operand->layout.tag + "/");
  }
  features.emplace_back(layouts.size() > 1 ? "layouts=mixed" : "layouts=same");
  features.emplace_back(types.size() > 1 ? "types=mixed" : "types=same");
  features.push_back(fmt::format("in_place={}", problem.in_place));
  features.push_back(fmt::format("math={}", kMathNames.at(static_cast<size_t>(problem.math))));
  features.push_back(fmt::format("binding={}", kBindingNames.at(static_cast<size_t>(problem.binding))));
  features.push_back(fmt::format("post_ops={}", problem.post_ops.size()));
  for (const PostOp& post_op : problem.post_ops) {
    features.push_back(
        fmt::format("post_op={}", post_op.binding == Binding::usual
                                      ? post_op.name()
                                      : kBindingNames.at(static_cast<size_t>(post_op.binding))));
  }
  Layer layer = problem.layer;
  for (const Field& field : fields_of(layer)) {
    std::string value = field_text(field);
    std::erase_if(value, [](char c) { return c == '"' || c == '[' || c == ']'; });
    features.push_back(fmt::format("params.{}={}", field.name, value));
  }
  return features;
}

FeaturePattern::FeaturePattern(std::string_view text) : is_negated_(text.starts_with('!')) {
  std::istringstream list(std::string(text.substr(is_negated_ ? 1 : 0)));
  for (std::string glob; std::getline(list, glob, '|');) {
    require_known(glob);
    is_about_data_ = is_about_data_ || glob.find(".data=") != std::string::npos;
    globs_.push_back(glob);
  }
  require(!globs_.empty(), "a feature is empty");
}

bool FeaturePattern::holds_for(const Case& test) const {
  if (test.is_graph()) return false;
  std::vector<std::string> features = features_of(test.problem());
  if (is_about_data_) add_data_features(test, features);
  return (std::ranges::find_first_of(globs_, features, matches_glob) != globs_.end()) != is_negated_;
}

}  // namespace ulpbench

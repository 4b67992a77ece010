#include "harness/suite/arithmetic_json.h"

#include <nlohmann/json.hpp>
#include <sstream>

namespace ulpbench {
namespace {

constexpr std::pair<std::string_view, double Approximation::*> kBounds[] = {
    {"ulp", &Approximation::ulp},
    {"ulp_per_unit", &Approximation::ulp_per_unit},
    {"relative", &Approximation::relative},
    {"absolute", &Approximation::absolute}};

constexpr std::tuple<std::string_view, std::optional<Dim> Arithmetic::*, Dim> kCounts[] = {
    {"fraction_bits", &Arithmetic::fraction_bits, 52},
    {"block", &Arithmetic::block, 1024},
    {"promote_every", &Arithmetic::promote_every, kMaxElements}};

const std::vector<std::string_view> kRoundings = {"nearest", "truncate"};

void read_presets(const Node& node, Arithmetic& arithmetic) {
  for (const std::string& name : node.texts())
    arithmetic.presets.push_back(node.blame([&] { return &find_arithmetic_preset(name); }));
  node.require(!arithmetic.presets.empty(), "needs at least one preset");
  const auto has_units = [](const ArithmeticPreset* preset) { return preset->of_16_bits.has_value(); };
  node.require(std::ranges::count_if(arithmetic.presets, has_units) <= 1,
               "names the matrix units of several GPUs");
}

Approximation read_approximation(const Node& node) {
  node.allow_keys({"ulp", "ulp_per_unit", "relative", "absolute"});
  Approximation approximation;
  for (const auto& [key, member] : kBounds) {
    if (const auto bound = node.find(key)) {
      approximation.*member = bound->number();
      bound->require(bound->number() >= 0 && std::isfinite(bound->number()),
                     "must be finite and not negative");
    }
  }
  return approximation;
}

}  // namespace

Arithmetic read_arithmetic(const Node& node) {
  Arithmetic arithmetic;
  if (!node.is_object()) {
    read_presets(node, arithmetic);
    return arithmetic;
  }
  node.allow_keys(
      {"preset", "fraction_bits", "block", "rounding", "promote_every", "functions", "accumulation"});
  if (const auto mode = node.find("accumulation")) {
    arithmetic.accumulation = static_cast<Accumulation>(
        mode->choice("accumulation", {kAccumulationNames.begin(), kAccumulationNames.end()}));
  }
  if (const auto presets = node.find("preset")) read_presets(*presets, arithmetic);
  for (const auto& [key, member, most] : kCounts) {
    if (const auto count = node.find(key)) {
      arithmetic.*member = count->integer();
      count->require(count->integer() >= 1 && count->integer() <= most, "must be from 1 to {}", most);
    }
  }
  if (const auto rounding = node.find("rounding"))
    arithmetic.truncates = rounding->choice("rounding", kRoundings) == 1;
  node.require(
      (!arithmetic.block && !arithmetic.promote_every) ||
          arithmetic.accumulator_for(DType::f16, DType::f16, Math::strict),
      R"("block" and "promote_every" go with a GPU's "preset", with "fraction_bits", or with truncation)");
  if (const auto functions = node.find("functions")) {
    functions->allow_keys({kFunctionNames.begin(), kFunctionNames.end()});
    for (size_t i = 0; i < kFunctionNames.size(); ++i) {
      if (const auto one = functions->find(kFunctionNames[i]))
        arithmetic.functions[static_cast<Function>(i)] = read_approximation(*one);
    }
  }
  return arithmetic;
}

Arithmetic parse_arithmetic(const std::string& text) {
  if (text.find_first_of("{[\"") != std::string::npos) return read_arithmetic(Document(text).root());
  Json names = Json::array();
  std::istringstream list(text);
  for (std::string name; std::getline(list >> std::ws, name, ',');) names.push_back(name);
  return read_arithmetic(Node(names));
}

Json arithmetic_json(const Arithmetic& arithmetic) {
  Json json = Json::object();
  for (const ArithmeticPreset* preset : arithmetic.presets) json["preset"].push_back(preset->name);
  if (arithmetic.presets.size() == 1) json["preset"] = arithmetic.presets[0]->name;
  for (const auto& [key, member, most] : kCounts) {
    if (arithmetic.*member) json[std::string(key)] = *(arithmetic.*member);
  }
  if (arithmetic.accumulation != Accumulation::strict)
    json["accumulation"] = kAccumulationNames.at(static_cast<size_t>(arithmetic.accumulation));
  if (arithmetic.truncates) json["rounding"] = kRoundings[*arithmetic.truncates ? 1 : 0];
  for (const auto& [function, approximation] : arithmetic.functions) {
    Json& bounds = json["functions"][std::string(kFunctionNames.at(static_cast<size_t>(function)))] =
        Json::object();
    for (const auto& [key, member] : kBounds) {
      if (approximation.*member != 0) bounds[std::string(key)] = approximation.*member;
    }
  }
  return json.size() == 1 && json.contains("preset") ? Json(json["preset"]) : json;
}

std::string arithmetic_text(const Arithmetic& arithmetic) {
  return arithmetic.is_stated() ? json_text(arithmetic_json(arithmetic)) : "";
}

}  // namespace ulpbench

// Whether a failure is only that of a kernel whose arithmetic the case does not state.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/judge/diagnosis.h"

namespace ulpbench {
namespace {

/// Each of these returns whether the statement may change the layer's tolerance.
bool state(Math math, Problem& problem) {
  if (problem.math != Math::strict || !signature_of(problem.layer).has_dot_products) return false;
  const auto is_narrow = [](const Operand& operand) {
    return traits(operand.dtype).bits <= 16 && !operand.quantized();
  };
  if (is_contraction(problem.layer) && is_narrow(problem.input(0)) && is_narrow(problem.input(1)))
    return false;
  problem.math = math;
  return true;
}

bool state(const ArithmeticPreset* preset, Problem& problem) {
  std::vector<const ArithmeticPreset*>& presets = problem.arithmetic.presets;
  const auto is_alike = [&](const ArithmeticPreset* other) {
    return other->functions.empty() == preset->functions.empty();
  };
  if (std::ranges::count(presets, preset) > 0) return false;
  std::erase_if(presets, is_alike);
  presets.push_back(preset);
  const Signature signature = signature_of(problem.layer);
  if (!preset->functions.empty())
    return problem.operations() > 0 && (signature.family != Family::product || !problem.post_ops.empty());
  return signature.has_dot_products &&
         problem.arithmetic.accumulator_for(problem.input(0).dtype, problem.input(1).dtype, problem.math);
}

bool is_anywhere_wider(const naive::Arrays& now, const naive::Arrays& before) {
  constexpr double kWider = 1.05;
  const auto is_as_tight = [](naive::Real a, naive::Real b) { return !(a.error > kWider * b.error); };
  return !std::ranges::equal(now, before, [&](const naive::Array& a, const naive::Array& b) {
    return std::ranges::equal(a.data, b.data, is_as_tight);
  });
}

}  // namespace

std::string Judge::advise(const Verdict& failure, const std::vector<Values>& outputs) {
  // No arithmetic that leaves a pass any meaning is as far off as this, and each try costs a reference.
  constexpr double kFarOff = 1.0 / 8;
  if (rules_.tolerance.rule != Tolerance::Rule::derived || !failure.accuracy || !failure.accuracy->errors ||
      failure.accuracy->errors->rms > kFarOff || std::isinf(failure.accuracy->tolerance_used))
    return "";
  const auto passes_with = [&](auto statement) {
    Graph graph = graph_;
    bool matters = false;
    for (Problem* problem : layers_in(graph)) matters = state(statement, *problem) || matters;
    Judge other(graph, data_, rules_);
    if (!matters || !is_anywhere_wider(other.expected(), expected())) return false;
    // A narrow failure would scrape through under anything.
    constexpr double kWellWithin = 0.8;
    const Verdict verdict = other.judge(outputs);
    return verdict.status == Status::pass && verdict.accuracy->error_used <= kWellWithin;
  };
  std::vector<std::string_view> presets;
  for (const ArithmeticPreset& preset : arithmetic_presets()) {
    if (passes_with(&preset)) presets.push_back(preset.name);
  }
  std::vector<std::string_view> modes;
  for (const Math math : {Math::tf32, Math::f16, Math::bf16}) {
    if (passes_with(math)) modes.push_back(kMathNames.at(static_cast<size_t>(math)));
  }
  std::vector<std::string> options;
  if (!presets.empty()) options.push_back(fmt::format("the arithmetic {}", fmt::join(presets, " or ")));
  if (!modes.empty()) options.push_back(fmt::format("the math {}", fmt::join(modes, " or ")));
  return options.empty() || explain(failure, outputs).rules_out_arithmetic
             ? ""
             : fmt::format("it would pass under {}; state that only if the kernel really computes so",
                           fmt::join(options, ", or under "));
}

}  // namespace ulpbench

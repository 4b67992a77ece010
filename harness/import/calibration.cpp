#include "harness/import/calibration.h"

#include <algorithm>
#include <cmath>

#include "reference/support/digits.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

/// Two digits are easier to read.
double rounded_scale(double value) { return with_digits(value, 2); }

void set_scale(Case& draft, const Tensor& scale, double size) {
  size = rounded_scale(
      std::clamp(size, 4 * std::ldexp(1, traits(scale.dtype).min_exponent), traits(scale.dtype).highest / 4));
  draft.sources[scale.name] =
      element_count(scale.shape) == 1
          ? Source(Values{scale.dtype, {encode(scale.dtype, size)}})
          : Fill{.kind = Fill::Kind::uniform, .min = size / 2, .max = rounded_scale(size * 1.5)};
}

/// Of a scale that has its source; 1 if there is none.
double size_of(const Case& draft, const std::optional<Tensor>& scale) {
  if (!scale) return 1;
  const Source& source = draft.sources.at(scale->name);
  const auto* fill = std::get_if<Fill>(&source);
  return fill != nullptr ? (fill->min + fill->max) / 2 : std::abs(std::get<Values>(source)[0]);
}

/// The rms of the default fill.
double stored_size(DType dtype) { return is_integer(dtype) ? traits(dtype).highest / std::sqrt(3) : 1; }

/// The inputs that are multiplied together, or else the first.
std::vector<const Operand*> factors_of(const Problem& problem) {
  return signature_of(problem.layer).multiplies ? std::vector{&problem.input(0), &problem.input(1)}
                                                : std::vector{&problem.input(0)};
}

/// The rms of the layer's result, roughly.
double result_size(const Case& draft) {
  const Problem& problem = draft.problem();
  const auto outputs = static_cast<double>(std::max<Dim>(element_count(problem.output().shape), 1));
  if (const std::optional<double> rms = result_rms(problem.layer, problem.input_shapes())) return *rms;
  double size = 1;
  for (const Operand* factor : factors_of(problem))
    size *= stored_size(factor->dtype) * size_of(draft, factor->scale);
  return signature_of(problem.layer).sums
             ? size * std::sqrt(std::max(1.0, problem.operations() / outputs / 2))
             : size;
}

/// Makes the product of the factors `ratio` times as large, as far as their types allow.
void narrow_inputs(Case& draft, double ratio) {
  const std::vector<const Operand*> factors = factors_of(draft.problem());
  const double each = std::pow(ratio, 1 / static_cast<double>(factors.size()));
  for (const Operand* factor : factors) {
    if (draft.sources.contains(factor->name)) continue;
    const double most = std::max(1.0, std::floor(traits(factor->dtype).highest * each));
    draft.sources[factor->name] = is_integer(factor->dtype)
                                      ? Fill{.kind = Fill::Kind::integers,
                                             .min = std::max(traits(factor->dtype).lowest, -most),
                                             .max = most}
                                      : Fill{.deviation = rounded_scale(each)};
  }
}

}  // namespace

void calibrate(Case& draft) {
  const Problem& problem = draft.problem();
  const Operand& output = problem.output();
  const auto is_open = [&](const std::optional<Tensor>& parameter) {
    return parameter && !draft.sources.contains(parameter->name);
  };
  const Tensor* free_scale = nullptr;
  for (const Operand* operand : problem.operands()) {
    if (is_open(operand->zero_point) && element_count(operand->zero_point->shape) == 1) {
      const DType dtype = operand->zero_point->dtype;
      draft.sources[operand->zero_point->name] = Values{dtype, {encode(dtype, 3)}};
    }
    if (operand == &output || !is_open(operand->scale)) continue;
    set_scale(draft, *operand->scale, 1 / stored_size(operand->dtype));
    if (std::ranges::count(factors_of(problem), operand) > 0) free_scale = &*operand->scale;
  }
  // Three standard deviations fit.
  const bool can_saturate = is_integer(output.dtype) && output.dtype != DType::s32;
  const double wanted = can_saturate ? traits(output.dtype).highest / 3 : 1;
  if (is_open(output.scale)) return set_scale(draft, *output.scale, result_size(draft) / wanted);
  const double ratio = wanted * size_of(draft, output.scale) / result_size(draft);
  constexpr double kNearEnough = 0.25;
  if (!can_saturate || (ratio > kNearEnough && free_scale == nullptr)) return;
  free_scale != nullptr ? set_scale(draft, *free_scale, size_of(draft, *free_scale) * ratio)
                        : narrow_inputs(draft, ratio);
}

}  // namespace ulpbench::importing

#include "harness/import/result_span.h"

#include <cmath>

#include "reference/naive/kernels.h"

namespace ulpbench::importing {
namespace {

constexpr double kDeviations = 2.5;

template <class Function>
Span image_of(Span a, Span b, const Function& function) {
  constexpr double kLargest = 1e100;
  Span result{kLargest, -kLargest};
  for (const double x : {a.low, a.middle(), a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = std::clamp<double>(function(x, y), -kLargest, kLargest);
      if (!std::isnan(value)) result = {std::min(result.low, value), std::max(result.high, value)};
    }
  }
  return result.low <= result.high ? result : Span{};
}

Span after_step(const PostOp& step, Span x, const Sources& data) {
  if (const auto* unary = std::get_if<Unary>(&step.layer))
    return image_of(x, {}, [&](double at, double) { return naive::apply(*unary, {at}).value; });
  return image_of(x, real_span(step.input.value(), data), [&](double a, double b) {
    return naive::apply(std::get<Binary>(step.layer), {a}, {b}).value;
  });
}

/// Of `terms` products of evenly spread factors.
Span sum_span(double terms, Span a, Span b) {
  const auto mean_square = [](Span x) { return std::pow(x.middle(), 2) + std::pow(x.high - x.low, 2) / 12; };
  const double mean = a.middle() * b.middle();
  const double spread =
      kDeviations * std::sqrt(terms * std::max(0.0, mean_square(a) * mean_square(b) - mean * mean));
  return {terms * mean - spread, terms * mean + spread};
}

}  // namespace

Span stored_span(const Tensor& tensor, const Sources& data) {
  const Source& source = data.at(tensor.name);
  if (const auto* values = std::get_if<Values>(&source); values != nullptr && values->size() > 0)
    return {(*values)[0], (*values)[0]};
  // Such as a model's zero points, in a file that is not written yet.
  if (!std::holds_alternative<Fill>(source)) return {};
  const Fill& fill = std::get<Fill>(source);
  if (fill.kind == Fill::Kind::constant) return {fill.value, fill.value};
  const double reach = kDeviations * fill.deviation;
  Span span = fill.kind == Fill::Kind::normal ? Span{-reach, reach} : Span{fill.min, fill.max};
  if (fill.sign == Fill::Sign::positive) span.low = std::max(span.low, span.high / 100);
  if (fill.sign == Fill::Sign::random) span.low = -span.high;
  return span;
}

Span real_span(const Operand& operand, const Sources& data) {
  Span span = stored_span(operand, data);
  if (operand.zero_point) span = image_of(span, stored_span(*operand.zero_point, data), std::minus());
  return operand.scale ? image_of(span, stored_span(*operand.scale, data), std::multiplies()) : span;
}

Span layer_span(const Problem& problem, const Sources& data) {
  const auto input = [&](size_t index) {
    return index < problem.inputs.size() && problem.inputs[index] ? real_span(problem.input(index), data)
                                                                  : Span{};
  };
  const Signature signature = signature_of(problem.layer);
  const double each = problem.operations() / padded_count(problem.output().shape) -
                      static_cast<double>(problem.post_ops.size());
  if (signature.family == Family::elementwise) {
    PostOp step = PostOp::of(problem.layer);
    if (step.takes_input()) step.input = problem.inputs.back();
    return after_step(step, input(0), data);
  }
  if (signature.family == Family::product)
    return image_of(sum_span(std::max(1.0, each / 2), input(0), input(1)), input(2), std::plus());
  if (signature.sums) return sum_span(std::max(1.0, each), input(0), {1, 1});
  if (signature.family == Family::normalization) {
    // Given statistics are near 0 and 1, whatever the data.
    const bool is_given = problem.inputs.size() > BatchNorm::kMean && problem.inputs[BatchNorm::kMean];
    return image_of(sum_span(1, is_given ? input(0) : Span{-2, 2}, input(1)), input(2), std::plus());
  }
  if (const std::optional<double> rms = result_rms(problem.layer, problem.input_shapes()))
    return {-kDeviations * *rms, kDeviations * *rms};
  Span all;
  for (size_t i = 0; i < problem.inputs.size(); ++i)
    all = {std::min(all.low, input(i).low), std::max(all.high, input(i).high)};
  return all;
}

Span result_span(const Problem& problem, const Sources& data) {
  Span span = layer_span(problem, data);
  for (const PostOp& post_op : problem.post_ops) span = after_step(post_op, span, data);
  return span;
}

}  // namespace ulpbench::importing

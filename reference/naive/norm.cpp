#include <algorithm>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

struct Statistics {
  Real mean;
  Real inverse_deviation;
  Real variance;
};

/// For a result that lies within ±limit whatever the inputs. Without this, errors that are carried through
/// many layers grow until nothing is wrong.
Real at_most(double limit, Real y) {
  const double widest = (limit + std::abs(y.value)) / kErrorFactor;
  return std::isfinite(y.value) && y.error > widest ? Real{y.value, widest, y.narrow_share} : y;
}

/// Replaces elements of the first input by (x - mean) / sqrt(variance + epsilon).
Statistics standardize(std::span<Real> row, float epsilon, bool centred, const Context& context) {
  const Real divisor = constant(static_cast<double>(row.size()));
  Real mean;
  if (centred) {
    Sum sum = context.sum();
    for (const Real& x : row) sum.add(x);
    mean = sum.total() / divisor;
  }
  Factors deviations;
  for (const Real& x : row) deviations.push(centred ? x - mean : x);
  Real plain_variance = context.sum().add_products(deviations, deviations).total() / divisor;
  Real variance = plain_variance + Real{epsilon};
  // The deviations all share the mean's error, so its square does not average out.
  for (Real* each : {&plain_variance, &variance}) each->error += kErrorFactor * mean.error * mean.error;
  Real inverse_deviation = context.functions.rsqrt(variance);
  if (variance.may_be_zero()) inverse_deviation.error = kUnbounded;
  const bool stays_finite = context.input(0).errors != nullptr && epsilon > 0 && variance.bounded() &&
                            held_in_f32(variance * divisor).bounded();
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = deviations[i] * inverse_deviation;
    if (stays_finite) row[i] = at_most(std::sqrt(row.size()), row[i]);
  }
  return {mean, inverse_deviation, plain_variance};
}

/// What the norms differ in.
struct NormGroups {
  Dim count;
  Dim length;
  float epsilon;
  bool centred = true;
  Dim run = length;  ///< How many of a group's elements lie together, before those of the next group.
  bool is_per_channel = true;

  static NormGroups of(const LayerNorm& norm, const Shape& x) {
    const Dim axis = resolve_axis(norm.axis, rank(x));
    return {.count = element_count(sub_shape(x, 0, axis)),
            .length = element_count(sub_shape(x, axis, rank(x))),
            .epsilon = norm.epsilon,
            .centred = !norm.rms,
            .is_per_channel = false};
  }
  static NormGroups of(const GroupNorm& norm, const Shape& x) {
    const Dim count = x[0] * norm.groups(x);
    return {count, element_count(x) / std::max<Dim>(count, 1), norm.epsilon};
  }
  static NormGroups of(const BatchNorm& norm, const Shape& x) {
    const Dim pixels = element_count(spatial_shape(x));
    return {x[1], x[0] * pixels, norm.epsilon, true, pixels};
  }

  [[nodiscard]] Dim position(Dim group, Dim i) const { return (i / run * count + group) * run + i % run; }
  [[nodiscard]] std::vector<Real> elements(const Input& x, Dim group) const {
    std::vector<Real> row(length);
    for (Dim i = 0; i < length; ++i) row[i] = x[position(group, i)];
    return row;
  }
  /// The element of the scale or the shift that applies at a position of x.
  [[nodiscard]] Dim position_in(const Input& parameter, Dim at, const Shape& x) const {
    if (!is_per_channel) return broadcast_position(at, x, parameter.shape);
    for (Dim axis = 2; axis < rank(x); ++axis) at /= x[axis];
    return at % x[1];
  }
  [[nodiscard]] bool is_shifted(const Context& context) const { return centred && context.inputs[2]; }
};

Real scale_and_shift(Real normalized, Real scale, Real shift) {
  return held_in_f32(normalized * scale) + shift;
}

/// Calls `record(group, its statistics)` for each.
template <class Record>
Array normalize(const NormGroups& groups, const Context& context, const Record& record) {
  Array y(context.output_shape());
  parallel_for(groups.count, 3 * kElementCost * groups.length, [&](Dim group) {
    std::vector<Real> row = groups.elements(context.input(0), group);
    record(group, standardize(row, groups.epsilon, groups.centred, context));
    for (Dim i = 0; i < groups.length; ++i) {
      const Dim at = groups.position(group, i);
      const auto of = [&](size_t input) {
        return context.input(input)[groups.position_in(context.input(input), at, y.shape)];
      };
      y.set(at, groups.is_shifted(context) ? scale_and_shift(row[i], of(1), of(2)) : row[i] * of(1));
    }
  });
  return y;
}

/// The error of a sum of weights times standardized elements, from the statistics that those all share.
double shared_error(const Statistics& statistics, double weights, double products) {
  const Real r = statistics.inverse_deviation;
  return times(weights * r.value, statistics.mean.error) + times(products / r.value, r.error);
}

/// Kernels sum dy (x - mean) before they scale it, and fold all else into one factor for dy, one for x - mean
/// and an offset. Any of those may overflow or be flushed where the textbook's steps are not.
double error_of_folding(double sum, std::initializer_list<std::array<double, 2>> factors_and_operands) {
  double error = sum > kLargestF32 ? kUnbounded : 0;
  for (const auto& [factor, operand] : factors_and_operands) {
    if (!std::isfinite(factor * operand)) continue;
    const bool overflows = std::max(std::abs(factor), std::abs(factor * operand)) > kLargestF32;
    error += overflows ? kUnbounded : kFlush * std::abs(operand);
  }
  return error;
}

Statistics standardize_as_given(std::span<Real> row, Dim channel, float epsilon, const Context& context) {
  const Real mean = context.input(BatchNorm::kMean)[channel];
  const Real r = context.functions.rsqrt(context.input(BatchNorm::kVariance)[channel] + Real{epsilon});
  for (Real& x : row) x = held_in_f32(x * r) - held_in_f32(mean * r);
  return {mean, r};
}

/// With g = dy * scale and n standardized, dx = (g - mean(g) - n * mean(g * n)) / deviation. Given statistics
/// are constants, which leaves only g.
Arrays differentiate_norm(const NormGroups& groups, bool is_given, const BackwardContext& context) {
  const Input& x = context.input(0);
  const Input& scale = context.input(1);
  const Real divisor = constant(static_cast<double>(groups.length));
  Totals totals(context);
  const bool are_apart = groups.is_per_channel && groups.count == x.shape[1] &&
                         groups.run * groups.count * x.shape[0] == element_count(x.shape);
  for_each_item(are_apart, groups.count, 10 * kElementCost * groups.length, [&](Dim group) {
    std::vector<Real> row = groups.elements(x, group);
    const Statistics statistics = is_given ? standardize_as_given(row, group, groups.epsilon, context)
                                           : standardize(row, groups.epsilon, groups.centred, context);
    std::vector<Real> g = groups.elements(context.dy(), group);
    Sum of_g = context.sum();
    Sum of_products = context.sum();
    std::map<Dim, std::array<double, 2>> by_channel;
    const Real r = statistics.inverse_deviation;
    double unscaled = 0;  // The most that a sum of dy (x - mean) can reach.
    for (Dim i = 0; i < groups.length; ++i) {
      const Dim at = groups.position(group, i);
      const Dim own = groups.position_in(scale, at, x.shape);
      const Real dy = g[i];
      totals.add({1, own}, dy * row[i]);
      if (groups.is_shifted(context)) totals.add({2, groups.position_in(context.input(2), at, x.shape)}, dy);
      if (groups.is_per_channel) {
        auto& [weights, products] = by_channel[own];
        weights += dy.value;
        products += dy.value * row[i].value;
      }
      g[i] = held_in_f32(dy * scale[own]);
      const double term = times(std::max(std::abs(dy.value), std::abs(g[i].value)), row[i].value / r.value);
      if (std::isfinite(term)) unscaled += term;
      of_g.add(g[i]);
      of_products.add(g[i] * row[i]);
    }
    for (const auto& [channel, sums] : by_channel) {
      const double error = shared_error(statistics, sums[0], sums[1]);
      totals.add({1, channel}, Real{0, (std::isfinite(error) ? error : 0) + error_of_folding(unscaled, {})});
    }
    const Real sum = of_g.total();
    Real products = of_products.total();
    if (std::isfinite(products.value))
      products = products.with_more_error(shared_error(statistics, sum.value, products.value));
    for (Dim i = 0; i < groups.length && context.wants(0); ++i) {
      Real rest = g[i];
      if (!is_given) rest = (groups.centred ? rest - sum / divisor : rest) - row[i] * (products / divisor);
      const Dim at = groups.position(group, i);
      const double gain = scale[groups.position_in(scale, at, x.shape)].value;
      const double pull = is_given ? 0 : r.value * r.value * products.value / divisor.value;
      const double offset = is_given || !groups.centred ? 0 : r.value * sum.value / divisor.value;
      const double folding = error_of_folding(
          is_given ? 0 : unscaled,
          {{gain * r.value, context.dy()[at].value}, {pull, row[i].value / r.value}, {offset, 0}});
      const Real dx = held_in_f32(rest) * r;
      totals.add({0, at}, std::isfinite(dx.value)
                              ? dx.with_more_error(folding)
                              : Real{dx.value, dx.error + (std::isinf(folding) ? folding : 0)});
    }
  });
  return totals.take();
}

/// The elements under the window of an Lrn, and what it raises to the power beta.
struct LrnWindow {
  LrnWindow(const Lrn& lrn, Dim position, const Context& context)
      : weight(Real{lrn.alpha} / constant(static_cast<double>(lrn.size))) {
    const Input& x = context.input(0);
    const Dim pixels = element_count(spatial_shape(x.shape));
    const Dim channel = position / pixels % x.shape[1];
    const Dim last = std::min(x.shape[1] - 1, channel + lrn.size / 2);
    Sum squares = context.sum();
    for (Dim c = std::max<Dim>(0, channel - (lrn.size - 1) / 2); c <= last; ++c) {
      const Real neighbour = x[positions.emplace_back(position + (c - channel) * pixels)];
      squares.add(neighbour * neighbour);
    }
    base = held_in_f32(Real{lrn.bias} + weight * squares.total());
    divisor = held_in_f32(pow(base, {lrn.beta}));
  }

  Dims positions;
  Real weight;
  Real base;
  Real divisor;
};

}  // namespace

Real with_shared_divisor(Real sum, std::span<const Real> weights) {
  if (weights.empty() || !std::isfinite(sum.value)) return sum;
  const Real largest = std::ranges::max(weights, {}, &Real::value);
  return sum.with_more_error(times(sum.value / largest.value, largest.wide_error()));
}

void softmax_row(std::span<Real> row, bool logarithm, const Context& context) {
  const Functions& f = context.functions;
  Real peak{-kInfinity};
  for (const Real& x : row) peak = max(peak, x);
  // Whatever peak a kernel finds, it cancels.
  peak = {peak.value, peak.wide_error()};
  Sum sum = context.sum();
  double most_moved = 0;  // By narrow roundings, of the elements that may count.
  for (Real& x : row) {
    const Real weight = f.exp(x - peak);
    sum.add(weight);
    if (weight.value + kErrorFactor * weight.error > kUnitRoundoff * kUnitRoundoff)
      most_moved = std::max(most_moved, x.narrow_error());
    if (!logarithm) x = weight;
  }
  const Real total = sum.total();
  Real log_rest = f.log(total);
  if (total.narrow_share > 0 && (!log_rest.bounded() || log_rest.narrow_error() > most_moved)) {
    // The logarithm of a sum of exponentials moves no further than they do.
    log_rest = Real::of_parts(log_rest.value, f.log({total.value, total.wide_error()}).error, most_moved);
  }
  const Real log_total = peak + log_rest;
  for (Real& x : row) {
    x = logarithm ? x - log_total : f.divide(x, total);
    if (!logarithm && peak.bounded()) x = at_most(1, x);
  }
}

Arrays evaluate(const Softmax& softmax, const Context& context) {
  const Input& x = context.input(0);
  const Dim axis = resolve_axis(softmax.axis, rank(x.shape));
  const Dim length = x.shape[axis];
  const Dim stride = element_count(sub_shape(x.shape, axis + 1, rank(x.shape)));
  Array y(x.shape);
  // The exponentials may then wait in the output for their divisor.
  const MayRound kept =
      context.may_round_like(context.arithmetic.is_relaxed() ? context.output_type : DType::f32);
  parallel_for(y.size() / std::max<Dim>(length, 1), 3 * kElementCost * length, [&](Dim line) {
    const Dim first = line / stride * length * stride + line % stride;
    std::vector<Real> row(length);
    for (Dim i = 0; i < length; ++i) row[i] = x[first + i * stride];
    softmax_row(row, softmax.log, context);
    for (Dim i = 0; i < length; ++i) y.set(first + i * stride, kept(row[i]));
  });
  return only(std::move(y));
}

Arrays differentiate(const Softmax& softmax, const BackwardContext& context) {
  const Input& x = context.input(0);
  const Lines lines(x.shape, softmax.axis);
  Array dx(x.shape);
  parallel_for(lines.count, 6 * kElementCost * lines.length, [&](Dim line) {
    const auto dy = [&](Dim i) { return context.saved(context.dy()[lines.position(line, i)]); };
    std::vector<Real> y(lines.length);
    for (Dim i = 0; i < lines.length; ++i) y[i] = x[lines.position(line, i)];
    softmax_row(y, softmax.log, context);
    std::ranges::transform(y, y.begin(), context.saved);
    Total sum({}, context);
    for (Dim i = 0; i < lines.length; ++i) sum.add(0, softmax.log ? dy(i) : dy(i) * y[i]);
    const Real total = softmax.log ? sum.take()[0] : with_shared_divisor(sum.take()[0], y);
    for (Dim i = 0; i < lines.length; ++i) {
      dx.set(lines.position(line, i),
             softmax.log ? dy(i) - context.functions.exp(y[i]) * total : y[i] * held_in_f32(dy(i) - total));
    }
  });
  return only(std::move(dx));
}

Arrays evaluate(const LayerNorm& norm, const Context& context) {
  Arrays outputs = {Array({})};
  for (size_t i = 1; i < context.output_shapes.size(); ++i) outputs.emplace_back(context.output_shapes[i]);
  outputs[0] = normalize(NormGroups::of(norm, context.output_shape()), context,
                         [&](Dim row, const Statistics& statistics) {
                           if (norm.rms) return;
                           outputs[1].set(row, statistics.mean);
                           outputs[2].set(row, statistics.inverse_deviation);
                         });
  return outputs;
}

Arrays differentiate(const LayerNorm& norm, const BackwardContext& context) {
  return differentiate_norm(NormGroups::of(norm, context.output_shape()), false, context);
}

Arrays evaluate(const GroupNorm& norm, const Context& context) {
  return only(
      normalize(NormGroups::of(norm, context.output_shape()), context, [](Dim, const Statistics&) {}));
}

Arrays differentiate(const GroupNorm& norm, const BackwardContext& context) {
  return differentiate_norm(NormGroups::of(norm, context.output_shape()), false, context);
}

Arrays evaluate(const BatchNorm& norm, const Context& context) {
  const Input& x = context.input(0);
  if (norm.training_mode) {
    Arrays outputs(3, Array({x.shape[1]}));
    outputs[0] = normalize(NormGroups::of(norm, x.shape), context, [&](Dim channel, const Statistics& batch) {
      const Real momentum{norm.momentum};
      const auto moved = [&](size_t input, Real toward) {
        return context.input(input)[channel] * momentum + toward * (Real{1} - momentum);
      };
      if (!context.inputs[BatchNorm::kMean]) return;
      outputs[1].set(channel, moved(BatchNorm::kMean, batch.mean));
      outputs[2].set(channel, moved(BatchNorm::kVariance, batch.variance));
    });
    return outputs;
  }
  const Dim pixels = element_count(spatial_shape(x.shape));
  return only(tabulate(x.shape, 2, [&](Dim position) {
    const auto of_channel = [&](size_t input) {
      return context.input(input)[position / pixels % x.shape[1]];
    };
    // Kernels fold the statistics into one multiply and one add, which cancels where the mean is large.
    const Real scale = held_in_f32(
        context.functions.divide(of_channel(1), context.functions.sqrt(of_channel(4) + Real{norm.epsilon})));
    return held_in_f32(held_in_f32(x[position] * scale) - held_in_f32(of_channel(3) * scale)) + of_channel(2);
  }));
}

Arrays differentiate(const BatchNorm& norm, const BackwardContext& context) {
  return differentiate_norm(NormGroups::of(norm, context.output_shape()), !norm.training_mode, context);
}

Arrays evaluate(const Lrn& lrn, const Context& context) {
  const Input& x = context.input(0);
  return only(tabulate(x.shape, std::min(lrn.size, x.shape[1]), [&](Dim position) {
    return x[position] / LrnWindow(lrn, position, context).divisor;
  }));
}

Arrays differentiate(const Lrn& lrn, const BackwardContext& context) {
  const Input& x = context.input(0);
  Total dx(x.shape, context);
  for_each_item(false, element_count(x.shape), 0, [&](Dim position) {
    const LrnWindow window(lrn, position, context);
    const Real dy = context.dy()[position];
    const Real y = context.saved(x[position] / window.divisor);
    const Real pull = held_in_f32(held_in_f32(dy * y) / context.saved(window.base)) *
                      (Real{-2.0 * lrn.beta} * window.weight);
    dx.add(position, dy / context.saved(window.divisor));
    for (const Dim neighbour : window.positions) dx.add(neighbour, held_in_f32(pull) * x[neighbour]);
  });
  return only(dx.take());
}

}  // namespace ulpbench::naive

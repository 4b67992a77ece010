#include <algorithm>

#include "reference/naive/kernels.h"

namespace ulpbench::naive {
namespace {

struct Statistics {
  Real mean;
  Real inverse_deviation;
};

/// For a result that lies within ±limit whatever the inputs. Without this, errors that are carried through
/// many layers grow until nothing is wrong.
Real at_most(double limit, Real y) {
  const double widest = (limit + std::abs(y.value)) / kErrorFactor;
  return std::isfinite(y.value) && y.error > widest ? Real{y.value, widest, y.narrow_share} : y;
}

/// Writes (x - mean) / sqrt(variance + epsilon) for `count` consecutive elements from `first`.
Statistics standardize(const Context& context, Dim first, Dim count, float epsilon, bool centred, Array& y) {
  const Input& x = context.input(0);
  const Real divisor = constant(static_cast<double>(count));
  Real mean;
  if (centred) {
    Sum sum = context.sum();
    for (Dim i = 0; i < count; ++i) sum.add(x[first + i]);
    mean = sum.total() / divisor;
  }
  Factors deviations;
  for (Dim i = 0; i < count; ++i) deviations.push(centred ? x[first + i] - mean : x[first + i]);
  Real variance = context.sum().add_products(deviations, deviations).total() / divisor + Real{epsilon};
  // The deviations all share the mean's error, so its square does not average out.
  variance.error += kErrorFactor * mean.error * mean.error;
  Real inverse_deviation = context.functions.rsqrt(variance);
  if (variance.may_be_zero()) inverse_deviation.error = kUnbounded;
  for (Dim i = 0; i < count; ++i) y[first + i] = deviations[i] * inverse_deviation;
  const bool stays_finite =
      x.errors != nullptr && epsilon > 0 && variance.bounded() && held_in_f32(variance * divisor).bounded();
  for (Dim i = 0; i < count && stays_finite; ++i) y[first + i] = at_most(std::sqrt(count), y[first + i]);
  return {mean, inverse_deviation};
}

Real scale_and_shift(Real normalized, Real scale, Real shift) {
  return held_in_f32(normalized * scale) + shift;
}

}  // namespace

void softmax_row(std::span<Real> row, bool logarithm, const Context& context) {
  const Functions& f = context.functions;
  Real peak{-kInfinity};
  for (const Real x : row) peak = max(peak, x);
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
  parallel_for(y.size() / std::max<Dim>(length, 1), 3 * kElementCost * length, [&](Dim line) {
    const Dim first = line / stride * length * stride + line % stride;
    std::vector<Real> row(length);
    for (Dim i = 0; i < length; ++i) row[i] = x[first + i * stride];
    softmax_row(row, softmax.log, context);
    for (Dim i = 0; i < length; ++i) y[first + i * stride] = row[i];
  });
  return only(std::move(y));
}

Arrays evaluate(const LayerNorm& norm, const Context& context) {
  const Shape& shape = context.output_shape();
  const Dim axis = resolve_axis(norm.axis, rank(shape));
  const Dim length = element_count(sub_shape(shape, axis, rank(shape)));
  const bool shifted = !norm.rms && context.inputs[2];
  Arrays outputs(context.output_shapes.begin(), context.output_shapes.end());
  Array& y = outputs[0];
  parallel_for(element_count(sub_shape(shape, 0, axis)), 3 * kElementCost * length, [&](Dim row) {
    const Statistics statistics = standardize(context, row * length, length, norm.epsilon, !norm.rms, y);
    for (Dim i = row * length; i < (row + 1) * length; ++i) {
      const Real scale = context.input(1).broadcast(i, shape);
      y[i] = shifted ? scale_and_shift(y[i], scale, context.input(2).broadcast(i, shape)) : y[i] * scale;
    }
    if (norm.rms) return;
    outputs[1][row] = statistics.mean;
    outputs[2][row] = statistics.inverse_deviation;
  });
  return outputs;
}

Arrays evaluate(const GroupNorm& norm, const Context& context) {
  Array y(context.output_shape());
  if (y.size() == 0) return only(std::move(y));
  const Dim pixels = element_count(spatial_shape(y.shape));
  const Dim length = y.shape[1] / norm.groups(y.shape) * pixels;
  parallel_for(y.size() / length, 3 * kElementCost * length, [&](Dim group) {
    standardize(context, group * length, length, norm.epsilon, true, y);
    for (Dim i = group * length; i < (group + 1) * length; ++i) {
      const Dim channel = i / pixels % y.shape[1];
      y[i] = scale_and_shift(y[i], context.input(1)[channel], context.input(2)[channel]);
    }
  });
  return only(std::move(y));
}

Arrays evaluate(const BatchNorm& norm, const Context& context) {
  const Input& x = context.input(0);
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

Arrays evaluate(const Lrn& lrn, const Context& context) {
  const Input& x = context.input(0);
  const Dim pixels = element_count(spatial_shape(x.shape));
  const Dim channels = x.shape[1];
  return only(tabulate(x.shape, std::min(lrn.size, channels), [&](Dim position) {
    const Dim channel = position / pixels % channels;
    const Dim last = std::min(channels - 1, channel + lrn.size / 2);
    Sum squares = context.sum();
    for (Dim c = std::max<Dim>(0, channel - (lrn.size - 1) / 2); c <= last; ++c) {
      const Real neighbour = x[position + (c - channel) * pixels];
      squares.add(neighbour * neighbour);
    }
    const Real weight = Real{lrn.alpha} / constant(static_cast<double>(lrn.size));
    return x[position] / held_in_f32(pow(held_in_f32(Real{lrn.bias} + weight * squares.total()), {lrn.beta}));
  }));
}

}  // namespace ulpbench::naive

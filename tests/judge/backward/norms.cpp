// The norms differ only in which elements share their statistics, and which share a scale.
#include <cmath>

#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

struct Member {
  Dim position;
  Dim channel;
};
using Group = std::vector<Member>;

std::vector<Group> groups_of(const Call& call) {
  const Input& x = call.inputs[0];
  const Dim channels = call.inputs[1].size();
  const Dim plane = std::holds_alternative<LayerNorm>(call.layer) ? 1 : x.size() / x.shape[0] / channels;
  const auto* grouped = std::get_if<GroupNorm>(&call.layer);
  const Dim run = plane * channels / (grouped != nullptr ? grouped->num_groups : 1);
  const bool is_batch = std::holds_alternative<BatchNorm>(call.layer);
  std::vector<Group> groups(is_batch ? channels : x.size() / run);
  for (Dim at = 0; at < x.size(); ++at) {
    const Dim channel = at / plane % channels;
    groups[is_batch ? channel : at / run].push_back({at, channel});
  }
  return groups;
}

struct Statistics {
  float mean = 0;
  float inverse_deviation = 0;
};

Statistics statistics_of(const Call& call, Floats x, bool centres) {
  constexpr float kEpsilon = LayerNorm().epsilon;
  const auto count = static_cast<float>(x.size());
  float mean = 0;
  float squares = 0;
  if (call.on("Welford variance")) {
    for (size_t i = 0; i < x.size(); ++i) {
      const float step = x[i] - mean;
      mean += step / static_cast<float>(i + 1);
      squares += step * (x[i] - mean);
    }
  } else {
    if (centres) mean = call.sum(x) / count;
    for (float& each : x) each -= mean;
    squares = call.dot(x, x);
  }
  const float variance = squares / (call.on("variance over n - 1") ? count - 1 : count);
  return {mean, 1 / std::sqrt(variance + (call.on("epsilon left out") ? 0 : kEpsilon))};
}

Floats standardized(const Call& call, Floats x, Statistics statistics) {
  const auto [mean, s] = statistics;
  for (float& each : x) each = call.on("x-hat as x * s - mean * s") ? each * s - mean * s : (each - mean) * s;
  return x;
}

/// The sum of g times x-hat.
float projection(const Call& call, const Floats& g, Floats x, Statistics statistics) {
  const auto [mean, s] = statistics;
  if (call.on("norm from the sums of dy * x and dy")) return (call.dot(g, x) - mean * call.sum(g)) * s;
  if (!call.on("norm from the sum of dy * (x - mean)")) return call.dot(g, standardized(call, x, statistics));
  for (float& each : x) each -= mean;
  return call.dot(g, x) * s;
}

/// `g` is dy times the scale.
Floats data_gradient(const Call& call, const Floats& x, const Floats& dy, Floats g, Statistics statistics,
                     bool centres) {
  const auto [mean, s] = statistics;
  const auto count = static_cast<float>(call.on("means over n - 1") ? x.size() - 1 : x.size());
  const Floats& averaged = call.on("scale left out of the means") ? dy : g;
  const float level = centres && !call.on("mean term dropped") ? call.sum(averaged) / count : 0;
  const float tilt = call.on("variance term dropped") ? 0 : projection(call, averaged, x, statistics) / count;
  const Floats x_hat = standardized(call, x, statistics);
  const float per_x = -tilt * s * s;
  const float offset = -per_x * mean - level * s;
  for (size_t i = 0; i < x.size(); ++i) {
    g[i] = call.on("norm from the sums of dy * x and dy") ? s * g[i] + per_x * x[i] + offset
                                                          : (g[i] - level - x_hat[i] * tilt) * s;
  }
  return g;
}

}  // namespace

/// With the default epsilon. A layer norm is over the last axis, and a batch norm is in training.
Results norm(const Call& call) {
  const Input& scale = call.inputs[1];
  const bool centres = name_of(call.layer) != "rms_norm";
  Floats dx(call.dy.size());
  Terms scale_terms(scale.size());
  Terms shift_terms(scale.size());
  for (const Group& group : groups_of(call)) {
    Floats x;
    Floats dy;
    Floats g;
    for (const auto& [position, channel] : group) {
      x.push_back(call.inputs[0][position]);
      dy.push_back(call.dy[position]);
      g.push_back(dy.back() * scale[channel]);
    }
    const Statistics statistics = statistics_of(call, x, centres);
    const Floats own = data_gradient(call, x, dy, g, statistics, centres);
    Terms x_by_channel(scale.size());
    Terms dy_by_channel(scale.size());
    for (size_t i = 0; i < group.size(); ++i) {
      const auto [position, channel] = group[i];
      dx[position] = own[i];
      x_by_channel[channel].push_back(x[i]);
      dy_by_channel[channel].push_back(dy[i]);
    }
    for (Dim c = group.front().channel; c <= group.back().channel; ++c) {
      scale_terms[c].push_back(call.on("scale's gradient from x, not x-hat")
                                   ? call.dot(dy_by_channel[c], x_by_channel[c])
                                   : projection(call, dy_by_channel[c], x_by_channel[c], statistics));
      shift_terms[c].push_back(call.sum(dy_by_channel[c]));
    }
  }
  return {dx, call.sums(scale_terms), call.sums(shift_terms)};
}

}  // namespace ulpbench::planted_backward

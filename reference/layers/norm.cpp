#include "reference/layers/norm.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

using Role = Port::Role;

/// Of X and then vectors with a value for each channel.
Signature channel_signature(std::vector<Port> vectors, bool disputed) {
  for (Port& port : vectors) {
    port.per_channel = true;
    port.disputed = disputed;
  }
  vectors.insert(vectors.begin(), {"X"});
  return {.inputs = std::move(vectors),
          .post_ops = PostOps::added,
          .runs_in_place = true,
          .family = Family::normalization};
}

/// Checks that the first input has channels and that each further one has a value for each.
Shape require_per_channel(const InputShapes& inputs, const Signature& signature) {
  const Shape& x = *inputs[0];
  require(rank(x) >= 2, "input X must be [N, C, ...], not {}", x);
  for (size_t i = 1; i < inputs.size(); ++i) require_shape(signature.inputs[i].name, inputs[i], {x[1]});
  return x;
}

}  // namespace

Shapes Softmax::output_shapes(const InputShapes& inputs) const {
  within("params.axis", [&] { resolve_axis(axis, rank(*inputs[0])); });
  return {*inputs[0]};
}

std::optional<double> Softmax::result_rms(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  return log ? 4 : std::min(1.0, 4 / padded_count({x[resolve_axis(axis, rank(x))]}));
}

Signature LayerNorm::signature() const {
  Signature result{.inputs = {{"X"}, {"scale", Role::gain}},
                   .post_ops = PostOps::added,
                   .runs_in_place = true,
                   .family = Family::normalization,
                   .axes = Axes::rows};
  if (rms) return result;
  result.inputs.push_back(bias_port("B"));
  result.outputs = {{"Y"}, {.name = "Mean", .is_record = true}, {.name = "InvStdDev", .is_record = true}};
  return result;
}

Shapes LayerNorm::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  const Dim first = within("params.axis", [&] { return resolve_axis(axis, rank(x)); });
  require_broadcasts_to("scale", inputs[1], x);
  if (rms) return {x};
  require_broadcasts_to("B", inputs[2], x);
  Shape statistics = x;
  std::fill(statistics.begin() + first, statistics.end(), 1);
  return {x, statistics, statistics};
}

Fields GroupNorm::fields() {
  if (instance) return {{"epsilon", &epsilon}};
  return {{"num_groups", &num_groups}, {"epsilon", &epsilon}, {"stash_type", Fixed{1}}};
}

Signature GroupNorm::signature() {
  return channel_signature({{"scale", Role::gain}, {"B", Role::bias}}, false);
}

Shapes GroupNorm::output_shapes(const InputShapes& inputs) const {
  const Shape x = require_per_channel(inputs, signature());
  if (!instance) {
    require_parameter("num_groups", num_groups, 1);
    require(x[1] % num_groups == 0, "params.num_groups is {}, which does not divide {} channels", num_groups,
            x[1]);
  }
  return {x};
}

Signature BatchNorm::signature() const {
  // Kernels fold the statistics into one scale.
  Signature result = channel_signature(
      {{"scale", Role::gain},
       {"B", Role::bias},
       {.name = "input_mean", .role = Role::bias, .optional = training_mode, .is_record = true},
       {.name = "input_var",
        .role = Role::gain,
        .optional = training_mode,
        .domain = Domain::positive,
        .is_record = true}},
      true);
  if (!training_mode) return result;
  result.outputs = {{.name = "Y", .is_extension = true}};
  for (const std::string_view name : {"running_mean", "running_var"})
    result.outputs.push_back({.name = name, .per_channel = true, .is_record = true});
  return result;
}

Shapes BatchNorm::output_shapes(const InputShapes& inputs) const {
  const Shape x = require_per_channel(inputs, signature());
  require(inputs[kMean].has_value() == inputs[kVariance].has_value(),
          "inputs input_mean and input_var go together");
  require(training_mode || inputs[kMean], "without training_mode it needs input_mean and input_var");
  if (!training_mode || !inputs[kMean]) return {x};
  return {x, {x[1]}, {x[1]}};
}

Shapes Lrn::output_shapes(const InputShapes& inputs) const {
  require_parameter("size", size, 1);
  require(!within_channel || rank(*inputs[0]) <= 5, "within a channel it takes at most three spatial axes");
  return {require_per_channel(inputs, signature())};
}

}  // namespace ulpbench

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
  return {.inputs = std::move(vectors), .runs_in_place = true, .family = Family::normalization};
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
                   .runs_in_place = true,
                   .family = Family::normalization,
                   .axes = Axes::rows};
  if (rms) return result;
  result.inputs.push_back(bias_port("B"));
  result.outputs = {{"Y"}, {"Mean"}, {"InvStdDev"}};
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

Signature BatchNorm::signature() {
  // Kernels fold the statistics into one scale.
  return channel_signature({{"scale", Role::gain},
                            {"B", Role::bias},
                            {"input_mean", Role::bias},
                            {"input_var", Role::gain, false, Domain::positive}},
                           true);
}

Shapes BatchNorm::output_shapes(const InputShapes& inputs) {
  return {require_per_channel(inputs, signature())};
}

Shapes Lrn::output_shapes(const InputShapes& inputs) const {
  require_parameter("size", size, 1);
  return {require_per_channel(inputs, signature())};
}

}  // namespace ulpbench

#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// exp(x) / sum exp(x) along one axis, or its logarithm.
struct Softmax {
  bool log = false;
  Dim axis = -1;

  static std::vector<Softmax> forms() { return {{}, {.log = true}}; }
  [[nodiscard]] std::optional<double> result_rms(const InputShapes& inputs) const;
  [[nodiscard]] std::string_view name() const { return log ? "log_softmax" : "softmax"; }
  Fields fields() { return {axis_field("axis", &axis)}; }
  static Signature signature() {
    return {.inputs = {{"X"}}, .post_ops = PostOps::added, .runs_in_place = true, .axes = Axes::rows};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes&, const Shape& output) {
    return operations_per_element(5, output);
  }
};

/// (x - mean) / sqrt(variance + epsilon) * scale + B over the axes from `axis` on.
/// The RMS form takes the mean to be 0, and has no B and no further outputs.
struct LayerNorm {
  bool rms = false;
  Dim axis = -1;
  float epsilon = 1e-5F;

  static std::vector<LayerNorm> forms() { return {{}, {.rms = true}}; }
  [[nodiscard]] std::string_view name() const { return rms ? "rms_norm" : "layer_norm"; }
  Fields fields() { return {axis_field("axis", &axis), {"epsilon", &epsilon}, {"stash_type", Fixed{1}}}; }
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes&, const Shape& output) const {
    return operations_per_element(rms ? 4 : 7, output);
  }
};

/// The same over each group of channels of each batch item. The instance form has a group per channel.
///   X [N, C, ...]   scale [C]   B [C]
struct GroupNorm {
  bool instance = false;
  Dim num_groups = 0;
  float epsilon = 1e-5F;

  static std::vector<GroupNorm> forms() { return {{}, {.instance = true}}; }
  [[nodiscard]] std::string_view name() const { return instance ? "instance_norm" : "group_norm"; }
  Fields fields();
  static Signature signature();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes&, const Shape& output) {
    return operations_per_element(7, output);
  }

  [[nodiscard]] Dim groups(const Shape& x) const { return instance ? x[1] : num_groups; }
};

/// The same with a given mean and variance for each channel, or in training with the batch's own. The given
/// ones are then optional, and further outputs move them toward the batch's by 1 - momentum.
///   X [N, C, ...]   scale, B, input_mean, input_var [C]
struct BatchNorm {
  enum Input : uint8_t { kX, kScale, kShift, kMean, kVariance };

  float epsilon = 1e-5F;
  float momentum = 0.9F;
  bool training_mode = false;

  static std::string_view name() { return "batch_norm"; }
  Fields fields() {
    return {{"epsilon", &epsilon}, {"momentum", &momentum}, {"training_mode", &training_mode}};
  }
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes&, const Shape& output) const {
    return operations_per_element(training_mode ? 7 : 2, output);
  }
};

/// x / (bias + alpha / size * sum of x^2 over `size` neighbouring channels) ^ beta
/// Within a channel, the window has that size on each spatial axis, and alpha is divided by its volume.
struct Lrn {
  Dim size = 0;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;
  bool within_channel = false;

  static std::string_view name() { return "lrn"; }
  Fields fields() {
    return {{"size", &size},
            {"alpha", &alpha},
            {"beta", &beta},
            {"bias", &bias},
            extension_field("within_channel", &within_channel)};
  }
  static Signature signature() { return {.inputs = {{"X"}}, .runs_in_place = true}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes&, const Shape& output) const {
    return operations_per_element(2 * static_cast<double>(size) + 4, output);
  }
};

}  // namespace ulpbench

// Plain kernels for the `fused` suite, each run with one change: a planted fault, or another sound way to
// compute the same. Each also runs with any subset of the roundings that its formula allows.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "reference/tensor/tensor.h"

namespace ulpbench::planted_fused {

struct Variant {
  bool is_sound;
  std::string_view name;
  std::string_view kernels;  ///< With spaces between them.
  bool needs_range = false;  ///< What it rounds may be subnormal in f16, so it runs only in bf16.
};

constexpr bool kSound = true;
constexpr bool kFault = false;

inline constexpr Variant kVariants[] = {
    {kSound, "textbook",
     "scaled_rms_norm add_layer_norm norm_projection swiglu gated_mlp attention eager_attention "
     "rotary_attention linear_cross_entropy block_scaled_product quantizing_product lstm"},
    {kSound, "sums in eight lanes",
     "scaled_rms_norm add_layer_norm norm_projection gated_mlp linear_cross_entropy"},
    {kSound, "sums backwards", "scaled_rms_norm norm_projection block_scaled_product"},
    {kSound, "norm divides by the deviation", "scaled_rms_norm add_layer_norm"},
    {kSound, "weight times the norm's factor first", "scaled_rms_norm"},
    {kSound, "weight applied before the norm's factor", "scaled_rms_norm"},
    {kSound, "Welford variance", "add_layer_norm"},
    {kSound, "statistics of the unrounded sum", "add_layer_norm"},
    {kSound, "norm's factor applied after the product", "norm_projection"},
    {kSound, "gain folded into the weights", "norm_projection"},
    {kSound, "swish as a quotient", "swiglu gated_mlp"},
    {kSound, "sigmoid rounded in place of swish", "swiglu gated_mlp", true},
    {kSound, "gate times up first", "swiglu", true},
    {kSound, "flash, in blocks of 1", "attention"},
    {kSound, "flash, in blocks of 16", "attention eager_attention rotary_attention"},
    {kSound, "flash, in blocks of 64", "attention eager_attention rotary_attention"},
    {kSound, "flash, in one block", "attention"},
    {kSound, "flash, last block first", "attention"},
    {kSound, "flash, rescaling only for a much larger maximum", "attention"},
    {kSound, "flash, dividing by the sum of the rounded weights", "attention"},
    {kSound, "flash, in powers of two", "attention"},
    {kSound, "scale applied to the queries", "eager_attention rotary_attention"},
    {kSound, "scale applied to the keys", "eager_attention"},
    {kSound, "online log-sum-exp", "linear_cross_entropy"},
    {kSound, "label's logit taken before rounding", "linear_cross_entropy"},
    {kSound, "operands dequantized first", "block_scaled_product"},
    {kSound, "quantizing by the reciprocal", "quantizing_product"},
    {kSound, "cell state kept in f32", "lstm"},

    {kFault, "output truncated", "scaled_rms_norm swiglu norm_projection attention block_scaled_product"},
    {kFault, "intermediates truncated", "scaled_rms_norm swiglu gated_mlp"},
    {kFault, "output 2 ULP too large", "scaled_rms_norm gated_mlp rotary_attention lstm"},
    {kFault, "output through 3 fewer bits", "swiglu norm_projection eager_attention"},
    {kFault, "accumulator in the narrow type",
     "scaled_rms_norm norm_projection gated_mlp block_scaled_product"},
    {kFault, "last term dropped", "norm_projection gated_mlp linear_cross_entropy block_scaled_product"},
    {kFault, "last element from its neighbour", "swiglu gated_mlp attention"},
    {kFault, "epsilon ten times too large", "scaled_rms_norm add_layer_norm norm_projection"},
    {kFault, "epsilon left out", "scaled_rms_norm add_layer_norm norm_projection"},
    {kFault, "epsilon added after the square root", "scaled_rms_norm add_layer_norm"},
    {kFault, "variance over n - 1", "scaled_rms_norm add_layer_norm"},
    {kFault, "mean over the rounded-up count", "scaled_rms_norm add_layer_norm"},
    {kFault, "rms norm takes the mean away", "scaled_rms_norm norm_projection"},
    {kFault, "layer norm keeps the mean", "add_layer_norm"},
    {kFault, "reciprocal square root of 5 bits", "scaled_rms_norm"},
    {kFault, "one plus the weight", "scaled_rms_norm"},
    {kFault, "residual left out of the stored sum", "add_layer_norm"},
    {kFault, "gelu in place of swish", "swiglu gated_mlp"},
    {kFault, "sigmoid's argument clamped at 5", "swiglu"},
    {kFault, "gate and up swapped", "swiglu gated_mlp"},
    {kFault, "hidden state held in f8", "gated_mlp"},
    {kFault, "last key dropped", "attention eager_attention rotary_attention"},
    {kFault, "padded keys count in the sum", "attention eager_attention"},
    {kFault, "softmax without its maximum", "attention linear_cross_entropy"},
    {kFault, "sum not rescaled for a new maximum", "attention"},
    {kFault, "result not rescaled for a new maximum", "attention"},
    {kFault, "result held in the narrow type between keys", "attention"},
    {kFault, "scores rounded", "attention"},
    {kFault, "weights held in f8", "attention eager_attention"},
    {kFault, "scale of a padded head size", "attention eager_attention"},
    {kFault, "exp of 5 bits", "attention swiglu"},
    {kFault, "causal mask one key late", "attention rotary_attention"},
    {kFault, "key heads shared in turn", "rotary_attention"},
    {kFault, "rotation the other way", "rotary_attention"},
    {kFault, "neighbours turned in place of halves", "rotary_attention"},
    {kFault, "keys turned by the first token's angles", "rotary_attention"},
    {kFault, "last classes past a multiple of 8 dropped", "linear_cross_entropy"},
    {kFault, "labels smoothed by 0.05", "linear_cross_entropy"},
    {kFault, "loss as the log of a narrow probability", "linear_cross_entropy"},
    {kFault, "short last block takes the scale before", "block_scaled_product"},
    {kFault, "weights' scales of the first columns for all", "block_scaled_product"},
    {kFault, "scales rounded to 5 bits", "block_scaled_product"},
    {kFault, "quantization skipped", "quantizing_product"},
    {kFault, "quantization truncates", "quantizing_product"},
    {kFault, "forget gate biased by 0.1", "lstm"},
    {kFault, "state held in f8", "lstm"},
};

/// A variant by name. One that is not in the table does not compile.
struct Named {
  consteval Named(const char* name) {
    while (kVariants[index].name != name) ++index;
  }
  size_t index = 0;
};

using Floats = std::vector<float>;

struct Input {
  Shape shape;
  Floats values;

  float operator[](Dim position) const { return values[position]; }
  [[nodiscard]] std::span<const float> row(Dim index) const {
    return std::span(values).subspan(index * shape.back(), shape.back());
  }
  [[nodiscard]] Dim rows() const { return std::ssize(values) / shape.back(); }
};

/// One call of a kernel.
struct Call {
  std::vector<Input> inputs;  ///< Those that are present.
  DType dtype;                ///< Of the data.
  bool is_causal = false;
  size_t variant = 0;
  unsigned roundings = 0;  ///< A bit for each allowed one that it makes.

  [[nodiscard]] bool on(Named other) const { return other.index == variant; }
  [[nodiscard]] float narrow(float value) const { return static_cast<float>(round_to(dtype, value)); }
  /// At the kernel's allowed rounding of that number.
  [[nodiscard]] float may_round(unsigned which, float value) const;
  [[nodiscard]] float exp(float x) const;
  [[nodiscard]] float dot(std::span<const float> a, std::span<const float> b) const;
  /// Of a row by the columns of a matrix.
  [[nodiscard]] Floats product(std::span<const float> row, const Input& matrix) const;
};

float truncated(DType dtype, float value);
float with_bits(float value, int bits);

struct PlainKernel {
  std::string_view name;
  unsigned allowed_roundings;
  std::vector<Floats> (*run)(const Call& call);
};

std::vector<Floats> scaled_rms_norm(const Call& call);
std::vector<Floats> add_layer_norm(const Call& call);
std::vector<Floats> norm_projection(const Call& call);
std::vector<Floats> swiglu(const Call& call);
std::vector<Floats> gated_mlp(const Call& call);
std::vector<Floats> linear_cross_entropy(const Call& call);
std::vector<Floats> block_scaled_product(const Call& call);
std::vector<Floats> quantizing_product(const Call& call);
std::vector<Floats> attention(const Call& call);
std::vector<Floats> eager_attention(const Call& call);
std::vector<Floats> rotary_attention(const Call& call);
std::vector<Floats> lstm(const Call& call);

}  // namespace ulpbench::planted_fused

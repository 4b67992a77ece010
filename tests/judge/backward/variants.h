// Plain backward kernels, each run with one change: a planted fault, or another sound way to compute the
// same.
#pragma once

#include <string_view>
#include <vector>

#include "reference/layers/layer.h"

namespace ulpbench::planted_backward {

struct Variant {
  bool is_sound;
  std::string_view name;
  std::string_view layers;     ///< With spaces between them. Empty for all.
  bool is_below_bf16 = false;  ///< A fault that a bf16 result may hide, so it runs only in f32.
};

constexpr bool kSound = true;
constexpr bool kFault = false;
constexpr bool kBelowBf16 = true;

constexpr std::string_view kNorms = "layer_norm rms_norm group_norm batch_norm";
constexpr std::string_view kCentredNorms = "layer_norm group_norm batch_norm";
constexpr std::string_view kMaxima = "max_pool reduce_max max";

inline constexpr Variant kVariants[] = {
    {kSound, "textbook", ""},
    {kSound, "sums in eight lanes", ""},
    {kSound, "sums backwards", ""},
    {kSound, "sums in pairs", ""},
    {kSound, "slope from the saved output", "tanh sigmoid elu sqrt softmax log_softmax"},
    {kSound, "slope multiplied out", "tanh sigmoid swish softmax"},
    {kSound, "slope without cancellation", "tanh sigmoid gelu"},
    {kSound, "slope of 1 at the kink", "relu"},
    {kSound, "slope of a half at the kink", "relu"},
    {kSound, "divisor squared first", "div"},
    {kSound, "divisor applied after the sum", "div average_pool"},
    {kSound, "times the count's reciprocal", "average_pool"},
    {kSound, "last of the ties", kMaxima},
    {kSound, "ties share evenly", kMaxima},
    {kSound, "weights from the log-sum-exp", "log_softmax cross_entropy attention"},
    {kSound, "label's term taken away last", "cross_entropy"},
    {kSound, "norm from the sums of dy * x and dy", kNorms},
    {kSound, "norm from the sum of dy * (x - mean)", kNorms},
    {kSound, "x-hat as x * s - mean * s", kCentredNorms},
    {kSound, "Welford variance", kCentredNorms},
    {kSound, "flash", "attention"},
    {kSound, "flash, in powers of two", "attention"},
    {kSound, "flash, scaling before the products", "attention"},

    {kFault, "result 1.0001 times too large", "", kBelowBf16},
    {kFault, "result 1.03 times too large", ""},
    {kFault, "partial sums in bf16", "conv conv_transpose matmul mul gather layer_norm batch_norm attention"},
    {kFault, "last term dropped",
     "conv conv_transpose matmul mul div softmax log_softmax rms_norm attention"},
    {kFault, "terms overwrite each other", "conv max_pool average_pool gather"},
    {kFault, "filter not flipped", "conv conv_transpose"},
    {kFault, "weights' gradient ignores the dilation", "conv conv_transpose"},
    {kFault, "weights' gradient from the first image only", "conv conv_transpose"},
    {kFault, "bias gradient misses the last row", "conv conv_transpose matmul"},
    {kFault, "broadcast axis not summed", "matmul mul div max"},
    {kFault, "broadcast axis averaged", "mul div"},
    {kFault, "divisor's gradient has the wrong sign", "div"},
    {kFault, "every tie gets the whole gradient", kMaxima},
    {kFault, "no tie gets any gradient", kMaxima},
    {kFault, "padding counted in the mean", "average_pool"},
    {kFault, "negative indices get no gradient", "gather"},
    {kFault, "gated on dy", "relu"},
    {kFault, "slope of 2 at the kink", "relu"},
    {kFault, "slope takes x for y", "tanh sigmoid elu sqrt"},
    {kFault, "output saved in bf16", "tanh sigmoid softmax attention", kBelowBf16},
    {kFault, "gate taken for constant", "gelu swish"},
    {kFault, "slope of the tanh form", "gelu", kBelowBf16},
    {kFault, "row's term forgotten", "softmax log_softmax attention"},
    {kFault, "mean over the ignored rows too", "cross_entropy"},
    {kFault, "ignored rows get a gradient", "cross_entropy"},
    {kFault, "mean term dropped", kCentredNorms},
    {kFault, "variance term dropped", kNorms},
    {kFault, "means over n - 1", kNorms},
    {kFault, "variance over n - 1", kNorms},
    {kFault, "epsilon left out", kNorms},
    {kFault, "scale left out of the means", "layer_norm rms_norm group_norm"},
    {kFault, "scale's gradient from x, not x-hat", kNorms},
    {kFault, "scale forgotten in the keys' gradient", "attention"},
    {kFault, "causal mask forgotten", "attention"},
    {kFault, "shared key heads overwrite", "attention"},
    {kFault, "log-sum-exp saved in bf16", "attention", kBelowBf16},
};

/// A variant by name. One that is not in the table does not compile.
struct Named {
  consteval Named(const char* name) {
    while (kVariants[index].name != name) ++index;
  }
  size_t index = 0;
};

using Floats = std::vector<float>;
/// For each element of a result, what is summed into it.
using Terms = std::vector<Floats>;
/// One for each forward input.
using Results = std::vector<Floats>;

struct Input {
  Shape shape;
  Floats values;

  float operator[](Dim position) const { return values[position]; }
  [[nodiscard]] Dim size() const { return std::ssize(values); }
  [[nodiscard]] Floats row(Dim index) const {
    return {values.begin() + index * shape.back(), values.begin() + (index + 1) * shape.back()};
  }
  [[nodiscard]] Dim rows() const { return size() / shape.back(); }
  /// The position that broadcasts to `position` in `target`.
  [[nodiscard]] Dim source_of(Dim position, const Shape& target) const;
};

/// One call of a kernel.
struct Call {
  Layer layer;                ///< The forward one.
  std::vector<Input> inputs;  ///< Its own; empty where one is absent.
  Input dy;
  DType dtype = DType::f32;
  size_t variant = 0;

  [[nodiscard]] bool on(Named other) const { return other.index == variant; }
  /// In the type of the data.
  [[nodiscard]] float narrow(float value) const { return static_cast<float>(round_to(dtype, value)); }
  /// A forward result, as the backward pass finds it.
  [[nodiscard]] float saved(float y) const;
  [[nodiscard]] float sum(Floats terms) const;
  [[nodiscard]] Floats sums(const Terms& terms) const;
  [[nodiscard]] float dot(const Floats& a, const Floats& b) const;
  [[nodiscard]] float log_sum_exp(const Floats& row) const;
  [[nodiscard]] Floats softmax(Floats row) const;
  /// How much of their maximum's gradient each gets.
  [[nodiscard]] Floats shares(const Floats& candidates) const;
};

float in_bf16(float value);

Results unary(const Call& call);
Results binary(const Call& call);
Results convolution(const Call& call);
Results matmul(const Call& call);
Results pool(const Call& call);
Results reduce_max(const Call& call);
Results gather(const Call& call);
Results softmax(const Call& call);
Results cross_entropy(const Call& call);
Results norm(const Call& call);
Results attention(const Call& call);

}  // namespace ulpbench::planted_backward

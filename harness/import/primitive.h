// One oneDNN primitive in the library's own words. Verbose logs and benchdnn both come down to this.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/tensor/shape.h"

namespace ulpbench::importing {

struct Memory {
  std::string dtype = "f32";
  std::string tag = "abx";  ///< Or "any". An x stands for the axes that no letter names.
  Dims strides;             ///< In place of the tag.
};

/// A scale or a zero point.
struct Parameter {
  std::string mask;  ///< A number, or one of benchdnn's policies.
  std::string dtype;
  Dims groups;  ///< Along the last two axes.
  std::optional<double> value;
};

/// What is computed: the result, or the gradients of the source, of the other inputs, or of both.
enum class Propagation : uint8_t { forward, backward_data, backward_weights, backward };

struct Primitive {
  std::string kind;        ///< As benchdnn names its drivers: conv, ip, lnorm.
  std::string descriptor;  ///< mb1ic64ih56oc64kh3, or 128x768:768x3072.
  std::vector<Memory> sources;
  Memory weights;
  std::optional<Memory> bias;
  Memory destination;
  Propagation propagation = Propagation::forward;
  /// By the place of the layer's input. A gradient that is not stated is stored as its tensor is.
  std::map<size_t, Memory> input_gradients;
  std::optional<Memory> output_gradient;
  std::map<std::string, std::string, std::less<>> settings;  ///< alg, axis, flags, bia_mask and the like.
  /// By argument: src, src1, wei, dst, msrc0.
  std::map<std::string, Parameter, std::less<>> scales;
  std::map<std::string, Parameter, std::less<>> zero_points;
  std::string post_ops;  ///< relu:0.1+add:f32:2
  std::string math = "strict";
  std::string accumulation = "strict";
  bool in_place = false;
  std::vector<std::string> changes;  ///< How this already differs from what the source said.

  [[nodiscard]] bool is_backward() const { return propagation != Propagation::forward; }
  [[nodiscard]] bool has_weights() const {
    return kind == "conv" || kind == "deconv" || kind == "ip" || kind == "matmul";
  }
  /// Whether the setting is true or 1.
  [[nodiscard]] bool flag(std::string_view name) const {
    return setting(name) == "true" || setting(name) == "1";
  }
  /// In lower case.
  [[nodiscard]] std::string setting(std::string_view name, std::string_view otherwise = "") const;
  [[nodiscard]] double number(std::string_view name, double otherwise) const;
};

constexpr std::string_view kOwnReductions =
    "the sums that go with zero points are left to the kernel to compute";
constexpr std::string_view kRanOnGpu = "it was for a GPU, and now runs on the CPU";

/// Keeps empty parts.
std::vector<std::string> split(std::string_view text, char separator);

/// Splits at each +, but not within a number such as 1e+06.
std::vector<std::string> split_terms(std::string_view text);
std::string lower_case(std::string_view text);
/// `words` has a space between each two.
bool is_among(std::string_view word, std::string_view words);

/// These throw InvalidInput.
Dim to_integer(std::string_view text);
double to_number(std::string_view text);
Dims to_dims(std::string_view text);

/// Reads src:0:f32+wei:per_oc into `parameters`.
void read_parameters(std::string_view text, std::map<std::string, Parameter, std::less<>>& parameters);

}  // namespace ulpbench::importing

// What a kernel states about its own arithmetic, where that is not f32 rounded to nearest. docs/accuracy.md
// gives the sources of the presets' figures.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/tensor/dtype.h"
#include "reference/tensor/shape.h"

namespace ulpbench {

/// The narrowest type to which a kernel may round the operands of its dot products.
enum class Math : uint8_t { strict, tf32, bf16, f16 };
inline constexpr std::array<std::string_view, 4> kMathNames = {"strict", "tf32", "bf16", "f16"};

/// oneDNN's modes. With relaxed and any, partial results may be kept in the data's type.
enum class Accumulation : uint8_t { strict, relaxed, any, f32, s32, f16 };
inline constexpr std::array<std::string_view, 6> kAccumulationNames = {"strict", "relaxed", "any",
                                                                       "f32",    "s32",     "f16"};

/// How the sum of a dot product is kept.
struct Accumulator {
  Dim fraction_bits = 23;
  Dim block = 1;  ///< The products that are added in one step.
  bool truncates = false;
  Dim promote_every = 0;  ///< After this many terms it is added to an f32 sum, and starts again. 0 for never.
};

enum class Function : uint8_t { exp, log, tanh, sin, cos, sqrt, rsqrt, div };
inline constexpr std::array<std::string_view, 8> kFunctionNames = {"exp", "log",  "tanh",  "sin",
                                                                   "cos", "sqrt", "rsqrt", "div"};

/// The largest error of a function is the sum of these.
struct Approximation {
  double ulp = 0;
  double ulp_per_unit = 0;  ///< Of the argument's magnitude.
  double relative = 0;
  double absolute = 0;

  bool operator==(const Approximation&) const = default;
};

struct ArithmeticPreset {
  std::string_view name;
  std::string_view summary;
  std::optional<Accumulator> of_tf32;
  std::optional<Accumulator> of_16_bits;
  std::optional<Accumulator> of_8_bits;
  std::map<Function, Approximation> functions;
};

const std::vector<ArithmeticPreset>& arithmetic_presets();
/// Throws InvalidInput.
const ArithmeticPreset& find_arithmetic_preset(std::string_view name);

struct Arithmetic {
  std::vector<const ArithmeticPreset*> presets;

  // Each of these takes the place of the presets' figure.
  std::optional<Dim> fraction_bits;
  std::optional<Dim> block;
  std::optional<bool> truncates;
  std::optional<Dim> promote_every;
  std::map<Function, Approximation> functions;
  Accumulation accumulation = Accumulation::strict;

  bool operator==(const Arithmetic&) const = default;
  [[nodiscard]] bool is_relaxed() const {
    return accumulation == Accumulation::relaxed || accumulation == Accumulation::any;
  }
  [[nodiscard]] bool is_stated() const { return *this != Arithmetic{}; }

  /// For products of these types. Nothing where the sum is plain f32.
  [[nodiscard]] std::optional<Accumulator> accumulator_for(DType a, DType b, Math math) const;
  [[nodiscard]] Approximation approximation_of(Function function) const;
};

}  // namespace ulpbench

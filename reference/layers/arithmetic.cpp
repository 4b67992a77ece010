#include "reference/layers/arithmetic.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

constexpr int kTf32Bits = 19;

constexpr Accumulator truncating(Dim fraction_bits, Dim block) { return {fraction_bits, block, true}; }

/// Of an operand as it reaches the multiplier. A narrow integer takes the other operand's type.
int operand_bits(DType dtype, Math math) {
  if (traits(dtype).bits < 32 || math == Math::strict) return traits(dtype).bits;
  return math == Math::tf32 ? kTf32Bits : 16;
}

std::optional<Accumulator> unit_for(const ArithmeticPreset& preset, int bits) {
  if (bits <= 8 && preset.of_8_bits) return preset.of_8_bits;
  if (bits <= 16) return preset.of_16_bits;
  return bits == kTf32Bits ? preset.of_tf32 : std::nullopt;
}

}  // namespace

const std::vector<ArithmeticPreset>& arithmetic_presets() {
  using enum Function;
  static const std::vector<ArithmeticPreset> presets = {
      {"ieee", "f32, rounded to nearest: the default"},
      {"nvidia-volta", "matrix units of the V100", {}, truncating(23, 4)},
      {"nvidia-ampere", "matrix units of the A100 and RTX 30", truncating(24, 4), truncating(24, 8)},
      {"nvidia-ada", "matrix units of the L4, L40 and RTX 40", truncating(24, 4), truncating(24, 8),
       truncating(13, 16)},
      {"nvidia-hopper", "matrix units of the H100 and H200", truncating(25, 8), truncating(25, 16),
       truncating(13, 32)},
      {"nvidia-blackwell", "matrix units of the B200 and RTX 50", truncating(25, 8), truncating(25, 16),
       truncating(25, 32)},
      {.name = "cuda-fast-math",
       .summary = "CUDA's intrinsic functions, such as __expf and __tanhf",
       .functions = {{exp, {.ulp = 2, .ulp_per_unit = 1.173}},
                     {log, {.ulp = 3, .absolute = std::exp2(-21.41)}},
                     {tanh, {.relative = 0x1p-11}},
                     {sin, {.absolute = std::exp2(-21.41)}},
                     {cos, {.absolute = std::exp2(-21.19)}},
                     {rsqrt, {.ulp = 2}},
                     {div, {.ulp = 2}}}}};
  return presets;
}

const ArithmeticPreset& find_arithmetic_preset(std::string_view name) {
  const auto plain = [](std::string_view spelled) {
    std::string letters = folded(spelled);
    std::erase(letters, '-');
    return letters;
  };
  std::vector<std::string_view> known;
  for (const ArithmeticPreset& preset : arithmetic_presets()) {
    if (plain(preset.name) == plain(name)) return preset;
    known.push_back(preset.name);
  }
  reject_unknown("arithmetic", name, known);
}

std::optional<Accumulator> Arithmetic::accumulator_for(DType a, DType b, Math math) const {
  if (is_integer(a) && is_integer(b)) return std::nullopt;
  std::optional<Accumulator> found;
  for (const ArithmeticPreset* preset : presets) {
    if (const auto unit = unit_for(*preset, std::max(operand_bits(a, math), operand_bits(b, math))))
      found = unit;
  }
  if (accumulation == Accumulation::f16) found = Accumulator{traits(DType::f16).mantissa_bits};
  if (is_relaxed() && traits(a).bits == 16) found = Accumulator{traits(a).mantissa_bits};
  if (!found && !fraction_bits && !truncates.value_or(false)) return std::nullopt;
  const Accumulator base = found.value_or(Accumulator{});
  return Accumulator{fraction_bits.value_or(base.fraction_bits), block.value_or(base.block),
                     truncates.value_or(base.truncates), promote_every.value_or(base.promote_every)};
}

Approximation Arithmetic::approximation_of(Function function) const {
  if (functions.contains(function)) return functions.at(function);
  for (const ArithmeticPreset* preset : presets) {
    if (preset->functions.contains(function)) return preset->functions.at(function);
  }
  return {};
}

}  // namespace ulpbench

#include "reference/naive/rounding.h"

namespace ulpbench::naive {

Format Format::of(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  if (is_integer(dtype)) return {type.bits, type.bits, type.lowest, type.highest};
  return {type.mantissa_bits, type.min_exponent, type.lowest, type.highest};
}

std::optional<Format> Format::of(Math math) {
  if (math == Math::strict) return std::nullopt;
  Format format = of(math == Math::f16 ? DType::f16 : DType::bf16);
  // tf32 has the precision of f16 and the range of bf16. Matrix units get it by ignoring the low bits of an
  // f32.
  if (math == Math::tf32) format.mantissa_bits = traits(DType::f16).mantissa_bits;
  format.may_truncate = math == Math::tf32;
  return format;
}

double Format::spacing_at(double value) const {
  return std::ldexp(1, std::max(std::ilogb(value), min_exponent) - mantissa_bits);
}

double Format::largest_rounding(double value) const {
  return std::ldexp(std::max(std::abs(value), std::ldexp(1, min_exponent)), -mantissa_bits - 1);
}

bool Format::holds(Real x) const {
  if (!x.is_exact() || x.value < lowest || x.value > highest) return false;
  const double steps = x.value / spacing_at(x.value);
  return x.value == 0 || (std::abs(x.value) >= kFlush && steps == std::floor(steps));
}

Draw Draw::at(uint64_t inner_place) const {
  // The finalizer of SplitMix64.
  uint64_t mixed = place + (inner_place + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return {number, mixed ^ (mixed >> 31)};
}

double Draw::fraction() const {
  return number == 0 ? 0 : std::ldexp(static_cast<double>(at(number).place >> 11), -53);
}

MayRound::MayRound(std::optional<Format> format, std::optional<Draw> draw) : format_(format) {
  constexpr double kMostStretch = 1.0 / 16;
  if (draw) grid_ = {draw->fraction(), 1 - kMostStretch * draw->at(0).fraction()};
}

Real MayRound::rounded(Real x, const Format& format) const {
  if (!std::isfinite(x.value) || !x.bounded() || format.holds(x)) return x;
  const double magnitude = std::abs(x.value);
  const double reach = kErrorFactor * x.error;
  const double margin = format.spacing_at(format.highest) / 2;
  if (x.value + reach >= format.highest + margin || x.value - reach <= format.lowest - margin)
    return {x.value, kUnbounded};
  // No rounding moves a number further than 0 is from it.
  if (grid_) {
    const double spacing = format.spacing_at(x.value) * grid_->stretch;
    const double steps = x.value / spacing + grid_->shift;
    const double whole = format.may_truncate ? std::trunc(steps) : std::nearbyint(steps);
    const double moved = (whole - steps) * spacing;
    return {x.value + std::clamp(moved, -magnitude, magnitude)};
  }
  const double rounding = std::min(format.largest_rounding(x.value), magnitude + reach);
  return Real::of_parts(x.value, x.wide_error() + (magnitude < kFlush ? magnitude : 0),
                        std::hypot(x.narrow_error(), rounding));
}

}  // namespace ulpbench::naive

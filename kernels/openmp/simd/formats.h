// How each type's bits stand for a number, written so that loops over them vectorize. Highway's own narrow
// conversions would not do: version 1.0.3 truncates bf16, and mangles f16 below AVX2.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/openmp/simd/routines.h"

namespace ulpbench::openmp::simd {

constexpr uint32_t kF32Sign = 0x80000000;
constexpr uint32_t kF32Infinity = 0x7f800000;

inline float as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline uint32_t as_bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Rounding to odd on the way keeps a second rounding, to a narrower type, correct.
inline float to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest)) return nearest;
  return as_float((as_bits(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0)) | 1);
}
inline float to_odd_float(float value) { return value; }

template <class Number>
struct Plain {
  using Unit = Number;
  static constexpr bool kNibbles = false;
  static Number decode(Unit unit) { return unit; }
  static Unit encode(auto value) { return static_cast<Unit>(value); }
};

template <class Bits, int kExponentBits, int kMantissaBits, bool kHasInfinity>
struct NarrowFloat {
  using Unit = Bits;
  static constexpr bool kNibbles = false;
  static constexpr int kDropped = 23 - kMantissaBits;
  static constexpr int kSignShift = 31 - kExponentBits - kMantissaBits;
  static constexpr uint32_t kRebias = (128U - (1U << (kExponentBits - 1))) << 23;
  static constexpr uint32_t kNan = (1U << (kExponentBits + kMantissaBits)) - 1;
  static constexpr uint32_t kOverflow = kHasInfinity ? kNan + 1 - (1U << kMantissaBits) : kNan - 1;
  /// An f32 whose last bit is worth one step of this type's subnormals.
  static constexpr uint32_t kSubnormalAnchor = kRebias + ((kDropped + 1U) << 23);

  static float decode(Unit unit) {
    if constexpr (kRebias == 0) return as_float(uint32_t{unit} << kDropped);
    const uint32_t magnitude = unit & kNan;
    const uint32_t subnormal = as_bits(as_float(kSubnormalAnchor + magnitude) - as_float(kSubnormalAnchor));
    uint32_t bits = magnitude < (1U << kMantissaBits) ? subnormal : (magnitude << kDropped) + kRebias;
    if (magnitude >= (kHasInfinity ? kOverflow : kNan)) bits |= kF32Infinity;
    return as_float(bits | ((uint32_t{unit} << kSignShift) & kF32Sign));
  }

  static Unit encode(auto value) {
    const uint32_t bits = as_bits(to_odd_float(value));
    const uint32_t magnitude = bits & ~kF32Sign;
    const uint32_t below_half = (1U << (kDropped - 1)) - 1;
    const uint32_t normal = (magnitude - kRebias + below_half + ((magnitude >> kDropped) & 1)) >> kDropped;
    const uint32_t subnormal = as_bits(as_float(magnitude) + as_float(kSubnormalAnchor)) - kSubnormalAnchor;
    uint32_t code = magnitude < kRebias + (1U << 23) ? subnormal : std::min(normal, kOverflow);
    if (magnitude > kF32Infinity) code = kNan;
    return static_cast<Unit>(code | ((bits & kF32Sign) >> kSignShift));
  }
};

using Half = NarrowFloat<uint16_t, 5, 10, true>;
using BrainFloat = NarrowFloat<uint16_t, 8, 7, true>;

template <class Bits, int kBits, bool kSigned>
struct Integer {
  using Unit = Bits;
  static constexpr bool kNibbles = kBits == 4;
  static constexpr int64_t kLowest = kSigned ? -(int64_t{1} << (kBits - 1)) : 0;
  static constexpr int64_t kHighest = kLowest + (int64_t{1} << kBits) - 1;

  static int32_t decode(Unit unit) { return kNibbles && kSigned ? (unit ^ 8) - 8 : unit; }

  template <class T>
  static Unit encode(T value) {
    using Exact = std::conditional_t<kBits == 32, double, T>;
    // Adding and removing this leaves no fraction bits, rounding to nearest even.
    constexpr Exact kRounder = Exact{3} * (int64_t{1} << (std::numeric_limits<Exact>::digits - 2));
    const Exact clamped = std::min<Exact>(kHighest, std::max<Exact>(kLowest, value));
    const auto whole = static_cast<int32_t>(clamped + kRounder - kRounder);
    return static_cast<Unit>(kNibbles ? whole & 0xf : whole);
  }
};

template <class Visit>
inline void with_format(ElementType type, const Visit& visit) {
  if (type == ElementType(OwnType::f64)) return visit(Plain<double>{});
  if (type == ElementType(OwnType::s16)) return visit(Integer<int16_t, 16, true>{});
  switch (std::get<DType>(type)) {
    case DType::f32: return visit(Plain<float>{});
    case DType::f16: return visit(Half{});
    case DType::bf16: return visit(BrainFloat{});
    case DType::f8_e4m3: return visit(NarrowFloat<uint8_t, 4, 3, false>{});
    case DType::f8_e5m2: return visit(NarrowFloat<uint8_t, 5, 2, true>{});
    case DType::s32: return visit(Integer<int32_t, 32, true>{});
    case DType::s8: return visit(Integer<int8_t, 8, true>{});
    case DType::u8: return visit(Integer<uint8_t, 8, false>{});
    case DType::s4: return visit(Integer<uint8_t, 4, true>{});
    case DType::u4: return visit(Integer<uint8_t, 4, false>{});
  }
}

}  // namespace ulpbench::openmp::simd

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

template <class Bits, int kExponentBits, int kMantissaBits, Encoding kEncoding = Encoding::ieee>
struct NarrowFloat {
  using Unit = Bits;
  static constexpr bool kNibbles = kExponentBits + kMantissaBits == 3;
  static constexpr bool kNanForMinusZero = kEncoding == Encoding::unsigned_zero;
  static constexpr bool kNanAtTop = kEncoding == Encoding::ieee || kEncoding == Encoding::no_infinity;
  static constexpr int kDropped = 23 - kMantissaBits;
  static constexpr int kSignShift = 31 - kExponentBits - kMantissaBits;
  static constexpr uint32_t kRebias = (128U - (1U << (kExponentBits - 1)) - (kNanForMinusZero ? 1 : 0)) << 23;
  static constexpr uint32_t kTop = (1U << (kExponentBits + kMantissaBits)) - 1;
  static constexpr uint32_t kOverflow =
      kEncoding == Encoding::ieee ? kTop + 1 - (1U << kMantissaBits) : kTop - (kNanAtTop ? 1 : 0);
  /// An f32 whose last bit is worth one step of this type's subnormals.
  static constexpr uint32_t kSubnormalAnchor = kRebias + ((kDropped + 1U) << 23);

  static float decode(Unit unit) {
    if constexpr (kRebias == 0) return as_float(uint32_t{unit} << kDropped);
    const uint32_t magnitude = unit & kTop;
    const uint32_t subnormal = as_bits(as_float(kSubnormalAnchor + magnitude) - as_float(kSubnormalAnchor));
    uint32_t bits = magnitude < (1U << kMantissaBits) ? subnormal : (magnitude << kDropped) + kRebias;
    if (kNanAtTop && magnitude >= (kEncoding == Encoding::ieee ? kOverflow : kTop)) bits |= kF32Infinity;
    if (kNanForMinusZero && unit == kTop + 1) bits = ~kF32Sign;
    return as_float(bits | ((uint32_t{unit} << kSignShift) & kF32Sign));
  }

  static Unit encode(auto value) {
    const uint32_t bits = as_bits(to_odd_float(value));
    const uint32_t magnitude = bits & ~kF32Sign;
    const uint32_t below_half = (1U << (kDropped - 1)) - 1;
    const uint32_t normal = (magnitude - kRebias + below_half + ((magnitude >> kDropped) & 1)) >> kDropped;
    const uint32_t subnormal = as_bits(as_float(magnitude) + as_float(kSubnormalAnchor)) - kSubnormalAnchor;
    uint32_t code = magnitude < kRebias + (1U << 23) ? subnormal : std::min(normal, kOverflow);
    if (magnitude > kF32Infinity) code = kNanForMinusZero ? kTop + 1 : kTop;
    return static_cast<Unit>(kNanForMinusZero && code == 0 ? 0 : code | ((bits & kF32Sign) >> kSignShift));
  }
};

using Half = NarrowFloat<uint16_t, 5, 10>;
using BrainFloat = NarrowFloat<uint16_t, 8, 7>;
using FourBitFloat = NarrowFloat<uint8_t, 2, 1, Encoding::finite>;

/// Only a scale has it, so it is never stored.
struct PowerOfTwo : Plain<uint8_t> {
  static float decode(Unit unit) {
    return as_float(uint32_t{unit} << 23 | (unit == 0 || unit == 0xff ? 1U << 22 : 0));
  }
};

struct Truth : Plain<uint8_t> {
  static Unit encode(auto value) { return value != 0 ? 1 : 0; }
};

template <class Bits, int kBits, bool kSigned>
struct Integer {
  using Unit = Bits;
  static constexpr bool kNibbles = kBits == 4;
  static constexpr int64_t kLowest = kSigned ? -(int64_t{1} << (kBits - 1)) : 0;
  static constexpr int64_t kHighest = kLowest + (int64_t{1} << kBits) - 1;

  static int32_t decode(Unit unit) {
    return static_cast<int32_t>(kNibbles && kSigned ? (unit ^ 8) - 8 : unit);
  }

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
    case DType::f8_e4m3: return visit(NarrowFloat<uint8_t, 4, 3, Encoding::no_infinity>{});
    case DType::f8_e5m2: return visit(NarrowFloat<uint8_t, 5, 2>{});
    case DType::s32: return visit(Integer<int32_t, 32, true>{});
    case DType::s8: return visit(Integer<int8_t, 8, true>{});
    case DType::u8: return visit(Integer<uint8_t, 8, false>{});
    case DType::s4: return visit(Integer<uint8_t, 4, true>{});
    case DType::u4: return visit(Integer<uint8_t, 4, false>{});
    case DType::boolean: return visit(Truth{});
    case DType::s64: return visit(Integer<int64_t, 32, true>{});
    case DType::f4_e2m1: return visit(FourBitFloat{});
    case DType::f8_e4m3fnuz: return visit(NarrowFloat<uint8_t, 4, 3, Encoding::unsigned_zero>{});
    case DType::f8_e5m2fnuz: return visit(NarrowFloat<uint8_t, 5, 2, Encoding::unsigned_zero>{});
    case DType::e8m0: return visit(PowerOfTwo{});
  }
}

}  // namespace ulpbench::openmp::simd

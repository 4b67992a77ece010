#include "kernels/openmp/convert.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

namespace ulpbench::openmp {
namespace {

constexpr uint32_t kF32Sign = 0x80000000;
constexpr uint32_t kF32Infinity = 0x7f800000;

float as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
uint32_t as_bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Rounding to odd on the way keeps a second rounding, to a narrower type, correct.
float to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest)) return nearest;
  return as_float((as_bits(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0)) | 1);
}
float to_odd_float(float value) { return value; }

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

template <class Bits, int kBits, bool kSigned>
struct Integer {
  using Unit = Bits;
  static constexpr bool kNibbles = kBits == 4;
  static constexpr int64_t kLowest = kSigned ? -(int64_t{1} << (kBits - 1)) : 0;
  static constexpr int64_t kHighest = kLowest + (int64_t{1} << kBits) - 1;

  static int32_t decode(Unit unit) { return kNibbles && kSigned ? (unit ^ 8) - 8 : unit; }

  template <class T>
  static Unit encode(T value) {
    using Wide = std::conditional_t<kBits == 32, double, T>;
    // Adding and removing this leaves no fraction bits, rounding to nearest even.
    constexpr Wide kRounder = Wide{3} * (int64_t{1} << (std::numeric_limits<Wide>::digits - 2));
    const Wide clamped = std::min<Wide>(kHighest, std::max<Wide>(kLowest, value));
    const auto whole = static_cast<int32_t>(clamped + kRounder - kRounder);
    return static_cast<Unit>(kNibbles ? whole & 0xf : whole);
  }
};

template <class Visit>
void with_format(std::optional<DType> dtype, const Visit& visit) {
  if (!dtype) return visit(Plain<double>{});
  switch (*dtype) {
    case DType::f32: return visit(Plain<float>{});
    case DType::f16: return visit(NarrowFloat<uint16_t, 5, 10, true>{});
    case DType::bf16: return visit(NarrowFloat<uint16_t, 8, 7, true>{});
    case DType::f8_e4m3: return visit(NarrowFloat<uint8_t, 4, 3, false>{});
    case DType::f8_e5m2: return visit(NarrowFloat<uint8_t, 5, 2, true>{});
    case DType::s32: return visit(Integer<int32_t, 32, true>{});
    case DType::s8: return visit(Integer<int8_t, 8, true>{});
    case DType::u8: return visit(Integer<uint8_t, 8, false>{});
    case DType::s4: return visit(Integer<uint8_t, 4, true>{});
    case DType::u4: return visit(Integer<uint8_t, 4, false>{});
  }
}

template <class Format, class T>
void load_as(const Plane& plane, Run run, T* __restrict values) {
  const auto* units = reinterpret_cast<const typename Format::Unit*>(plane.data);
  const auto read = [units](Dim offset) {
    if constexpr (Format::kNibbles) {
      return static_cast<T>(Format::decode((units[offset >> 1] >> (offset & 1) * 4) & 0xf));
    } else {
      return static_cast<T>(Format::decode(units[offset]));
    }
  };
  const Offsets& axis = plane.axes.back();
  const Dim start = run.row + axis[run.first];
  const auto outside = static_cast<T>(plane.outside);
  if (!axis.linear()) {
    for (Dim i = 0; i < run.count; ++i) {
      const Dim offset = run.row + axis.table[run.first + i];
      values[i] = offset < 0 ? outside : read(offset);
    }
  } else if (start < 0 || axis.stride == 0) {
    std::fill_n(values, run.count, start < 0 ? outside : read(start));
  } else if (axis.stride != 1 || (Format::kNibbles && (start % 2 != 0 || run.count % 2 != 0))) {
    for (Dim i = 0; i < run.count; ++i) values[i] = read(start + i * axis.stride);
  } else if constexpr (Format::kNibbles) {
    for (Dim pair = 0; pair < run.count / 2; ++pair) {
      values[2 * pair] = static_cast<T>(Format::decode(units[start / 2 + pair] & 0xf));
      values[2 * pair + 1] = static_cast<T>(Format::decode(units[start / 2 + pair] >> 4));
    }
  } else {
    for (Dim i = 0; i < run.count; ++i) values[i] = read(start + i);
  }
}

/// The other half of the byte may belong to another thread.
void store_nibble(uint8_t* bytes, Dim offset, uint8_t nibble) {
  const std::atomic_ref<uint8_t> byte(bytes[offset >> 1]);
  const int shift = (offset & 1) != 0 ? 4 : 0;
  byte.fetch_and(static_cast<uint8_t>(0xf0 >> shift), std::memory_order_relaxed);
  byte.fetch_or(static_cast<uint8_t>(nibble << shift), std::memory_order_relaxed);
}

template <class Format, class T>
void store_as(const T* values, const Plane& plane, Run run) {
  auto* units = reinterpret_cast<typename Format::Unit*>(plane.data);
  const Offsets& axis = plane.axes.back();
  const Dim start = run.row + axis[run.first];
  const bool adjacent = axis.linear() && axis.stride == 1;
  if constexpr (Format::kNibbles) {
    const Dim pairs = adjacent && start % 2 == 0 ? run.count / 2 : 0;
    for (Dim pair = 0; pair < pairs; ++pair) {
      units[start / 2 + pair] = Format::encode(values[2 * pair]) | Format::encode(values[2 * pair + 1]) << 4;
    }
    for (Dim i = 2 * pairs; i < run.count; ++i) {
      store_nibble(units, run.row + axis[run.first + i], Format::encode(values[i]));
    }
  } else if (adjacent) {
    for (Dim i = 0; i < run.count; ++i) units[start + i] = Format::encode(values[i]);
  } else {
    for (Dim i = 0; i < run.count; ++i) units[run.row + axis[run.first + i]] = Format::encode(values[i]);
  }
}

}  // namespace

template <class T>
const T* load(const Plane& plane, Run run, T* buffer) {
  if (const T* in_place = contiguous<T>(plane, run)) return in_place;
  with_format(plane.dtype, [&]<class Format>(Format) { load_as<Format>(plane, run, buffer); });
  return buffer;
}

template <class T>
void store(const T* values, const Plane& plane, Run run) {
  with_format(plane.dtype, [&]<class Format>(Format) { store_as<Format>(values, plane, run); });
}

template const float* load(const Plane&, Run, float*);
template const double* load(const Plane&, Run, double*);
template void store(const float*, const Plane&, Run);
template void store(const double*, const Plane&, Run);

}  // namespace ulpbench::openmp

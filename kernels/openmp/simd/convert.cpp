#include <cstring>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/formats.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/convert.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// Highway's type for the formats that one instruction widens.
hwy::float16_t promoted(Half);
hwy::bfloat16_t promoted(BrainFloat);
template <class Byte, bool kSigned>
Byte promoted(Integer<Byte, 8, kSigned>);
void promoted(auto);
template <class Format>
using Promoted = decltype(promoted(Format{}));

/// Where the hardware has a quicker way than the compiler finds. Returns how many elements it has done.
template <class Format, class T>
HWY_INLINE Dim decode_vectors([[maybe_unused]] const typename Format::Unit* units, [[maybe_unused]] Dim count,
                              [[maybe_unused]] T* values) {
  Dim i = 0;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr Dim kLanes = 8;
  const hn::FixedTag<float, kLanes> d;
  const hn::RebindToSigned<decltype(d)> integers;
  if constexpr (std::is_same_v<T, float> && !std::is_void_v<Promoted<Format>>) {
    using Stored = Promoted<Format>;
#pragma GCC unroll 4
    for (; i <= count - kLanes; i += kLanes) {
      const auto stored =
          hn::LoadU(hn::Rebind<Stored, decltype(d)>(), reinterpret_cast<const Stored*>(units + i));
      if constexpr (sizeof(Stored) == 1) {
        hn::StoreU(hn::ConvertTo(d, hn::PromoteTo(integers, stored)), d, values + i);
      } else {
        hn::StoreU(hn::PromoteTo(d, stored), d, values + i);
      }
    }
  } else if constexpr (std::is_same_v<T, float> && Format::kNibbles) {
    // Each lane shifts its nibble to the top, and back down with or without its sign.
    const hn::Rebind<std::conditional_t<(Format::kLowest < 0), int32_t, uint32_t>, decltype(d)> words;
    const auto shifts = hn::Set(words, 28) - hn::ShiftLeft<2>(hn::Iota(words, 0));
#pragma GCC unroll 4
    for (Dim word = 0; word < count / kLanes; ++word) {
      hn::TFromD<decltype(words)> nibbles = 0;
      std::memcpy(&nibbles, units + word * sizeof nibbles, sizeof nibbles);
      hn::StoreU(
          hn::ConvertTo(d, hn::BitCast(integers, hn::ShiftRight<28>(hn::Set(words, nibbles) << shifts))), d,
          values + word * kLanes);
    }
    i = count / kLanes * kLanes;
  }
#endif
  return i;
}

template <class Format, class T>
HWY_NOINLINE void decode_as(const std::byte* data, Dim first, Dim count, T* __restrict values) {
  const auto* units =
      reinterpret_cast<const typename Format::Unit*>(data) + (Format::kNibbles ? first / 2 : first);
  const Dim done = decode_vectors<Format>(units, count, values);
  if constexpr (Format::kNibbles) {
    for (Dim pair = done / 2; pair < count / 2; ++pair) {
      values[2 * pair] = static_cast<T>(Format::decode(units[pair] & 0xf));
      values[2 * pair + 1] = static_cast<T>(Format::decode(units[pair] >> 4));
    }
  } else {
    for (Dim i = done; i < count; ++i) values[i] = static_cast<T>(Format::decode(units[i]));
  }
}

template <class Format, class T>
HWY_NOINLINE void encode_as(const T* __restrict values, std::byte* data, Dim first, Dim count) {
  auto* __restrict units =
      reinterpret_cast<typename Format::Unit*>(data) + (Format::kNibbles ? first / 2 : first);
  if constexpr (Format::kNibbles) {
    for (Dim pair = 0; pair < count / 2; ++pair)
      units[pair] = Format::encode(values[2 * pair]) | Format::encode(values[2 * pair + 1]) << 4;
  } else {
    for (Dim i = 0; i < count; ++i) units[i] = Format::encode(values[i]);
  }
}

template <class T>
void decode(ElementType type, const std::byte* data, Dim first, Dim count, T* values) {
  with_format(type, [&]<class Format>(Format) { decode_as<Format>(data, first, count, values); });
}

template <class T>
void encode(const T* values, ElementType type, std::byte* data, Dim first, Dim count) {
  with_format(type, [&]<class Format>(Format) { encode_as<Format>(values, data, first, count); });
}

void fill_conversions(ForBothTypes<ConversionRoutines>* tables) {
  *tables = {{decode<float>, encode<float>}, {decode<double>, encode<double>}};
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_conversions);

const ForBothTypes<ConversionRoutines>& conversion_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_conversions));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

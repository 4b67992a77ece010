#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/formats.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/convert.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

template <class Format, class T>
HWY_NOINLINE void decode_as(const std::byte* data, Dim first, Dim count, T* __restrict values) {
  const auto* units =
      reinterpret_cast<const typename Format::Unit*>(data) + (Format::kNibbles ? first / 2 : first);
  if constexpr (Format::kNibbles) {
    for (Dim pair = 0; pair < count / 2; ++pair) {
      values[2 * pair] = static_cast<T>(Format::decode(units[pair] & 0xf));
      values[2 * pair + 1] = static_cast<T>(Format::decode(units[pair] >> 4));
    }
  } else {
    for (Dim i = 0; i < count; ++i) values[i] = static_cast<T>(Format::decode(units[i]));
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

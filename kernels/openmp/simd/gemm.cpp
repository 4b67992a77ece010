#include <algorithm>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// The register tile. Its sums, one row of B and one element of A take 15 of 16 registers, or 29 of 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

template <class T>
constexpr Dim kPanelWidth = kTileVectors * kLanes<T>;

/// One tile of C from one panel of B, whose first column is `column`.
template <class T, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Strip<T>& strip, Dim column) {
  const Tag<T> d;
  Vector<T> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);

  const T* b = strip.b + column * strip.depth;
  for (const Segment& segment : strip.segments) {
    const T* a[kRows];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) a[r] = strip.a + strip.row_offsets[r] + segment.offset;
#pragma GCC unroll 2
    for (Dim k = 0; k < segment.length; ++k, b += kPanelWidth<T>) {
      Vector<T> row[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) row[v] = hn::Load(d, b + v * kLanes<T>);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Vector<T> element = hn::Set(d, a[r][k]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(element, row[v], sums[r][v]);
      }
    }
  }

  // Through the stack, so that the sums stay in registers above whatever the code below needs.
  HWY_ALIGN T tile[kRows][kVectors * kLanes<T>];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::Store(sums[i / kVectors][i % kVectors], d, tile[i / kVectors] + i % kVectors * kLanes<T>);
  }
  const Dim columns = std::min(kVectors * kLanes<T>, strip.columns - column);
  T* const c = strip.c + column;
  const Dim stride = strip.c_row_stride;
  const bool accumulate = strip.accumulate;
  const T* const bias = strip.bias;
  for_each_vector<T>(0, columns, [&](auto at) HWY_ATTR {
    const Vector<T> offset = bias != nullptr ? at.load(bias + column) : hn::Zero(d);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      at.store(hn::Load(d, tile[r] + at.first) + (accumulate ? at.load(c + r * stride) : offset),
               c + r * stride);
    }
  });
}

template <class T, int kRows = kTileRows>
void multiply(const Strip<T>& strip) {
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return multiply<T, kRows - 1>(strip);
  }
  for (Dim column = 0; column < strip.columns; column += kPanelWidth<T>) {
    if (strip.columns - column > kPanelWidth<T> / 2) {
      multiply_tile<T, kRows, kTileVectors>(strip, column);
    } else {
      multiply_tile<T, kRows, kTileVectors / 2>(strip, column);
    }
  }
}

template <class T>
void transpose(const T* x, Dim x_stride, Dim rows, Dim columns, T* y, Dim y_stride) {
  Dim whole_rows = 0;
  Dim whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::Full128<T> d;
    whole_rows = rows / 4 * 4;
    whole_columns = columns / 4 * 4;
    for (Dim j = 0; j < whole_columns; j += 4) {
      for (Dim i = 0; i < whole_rows; i += 4) {
        const auto row = [&](Dim r) HWY_ATTR { return hn::LoadU(d, x + (i + r) * x_stride + j); };
        const auto low_02 = hn::InterleaveLower(d, row(0), row(2));
        const auto low_13 = hn::InterleaveLower(d, row(1), row(3));
        const auto high_02 = hn::InterleaveUpper(d, row(0), row(2));
        const auto high_13 = hn::InterleaveUpper(d, row(1), row(3));
        hn::StoreU(hn::InterleaveLower(d, low_02, low_13), d, y + j * y_stride + i);
        hn::StoreU(hn::InterleaveUpper(d, low_02, low_13), d, y + (j + 1) * y_stride + i);
        hn::StoreU(hn::InterleaveLower(d, high_02, high_13), d, y + (j + 2) * y_stride + i);
        hn::StoreU(hn::InterleaveUpper(d, high_02, high_13), d, y + (j + 3) * y_stride + i);
      }
    }
  }
#endif
  for (Dim j = 0; j < columns; ++j) {
    for (Dim i = j < whole_columns ? whole_rows : 0; i < rows; ++i) y[j * y_stride + i] = x[i * x_stride + j];
  }
}

template <class T>
void pack(const T* b, Dim row_stride, Dim column_stride, Dim depth, Dim columns, T* panels) {
  constexpr Dim kWidth = kPanelWidth<T>;
  // A few rows at a time: B is read along its rows, and each panel is written in whole cache lines.
  constexpr Dim kRowsAtOnce = 8;
  const Dim copied = column_stride == 1 ? columns / kWidth * kWidth : 0;
  for (Dim first = 0; first < depth; first += kRowsAtOnce) {
    for (Dim column = 0; column < copied; column += kWidth) {
      for (Dim k = first; k < std::min(depth, first + kRowsAtOnce); ++k) {
        map(b + k * row_stride + column, panels + column * depth + k * kWidth, kWidth,
            [](Vector<T> v) HWY_ATTR { return v; });
      }
    }
  }
  for (Dim column = copied; column < columns; column += kWidth) {
    T* const panel = panels + column * depth;
    const Dim width = std::min(kWidth, columns - column);
    if (width < kWidth) std::fill_n(panel, depth * kWidth, T{0});
    if (row_stride == 1) {
      transpose(b + column * column_stride, column_stride, width, depth, panel, kWidth);
      continue;
    }
    for (Dim k = 0; k < depth; ++k) {
      for (Dim j = 0; j < width; ++j)
        panel[k * kWidth + j] = b[k * row_stride + (column + j) * column_stride];
    }
  }
}

template <class T>
constexpr GemmRoutines<T> kGemmRoutines = {kTileRows, kPanelWidth<T>, multiply<T>, pack<T>, transpose<T>};

void fill_gemm(ForBothTypes<GemmRoutines>* tables) {
  *tables = {kGemmRoutines<float>, kGemmRoutines<double>};
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_gemm);

const ForBothTypes<GemmRoutines>& gemm_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_gemm));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

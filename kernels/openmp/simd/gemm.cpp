#include <algorithm>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

template <class T>
HWY_INLINE void dots_once(const Dots<T>& of, Dim offset, const T* x, T* y) {
  const Tag<T> d;
  const T* rows[kDotsAtOnce];
  Vector<T> sums[kDotsAtOnce][2];
#pragma GCC unroll 4
  for (Dim i = 0; i < kDotsAtOnce; ++i) {
    rows[i] = of.rows[std::min(i, of.count - 1)] + offset;
    sums[i][0] = sums[i][1] = hn::Zero(d);
  }
  const auto add = [&](auto at, int chain) HWY_ATTR {
    const Vector<T> factor = at.load(x);
#pragma GCC unroll 4
    for (Dim i = 0; i < kDotsAtOnce; ++i)
      sums[i][chain] = hn::MulAdd(at.load(rows[i]), factor, sums[i][chain]);
  };
  Dim k = 0;
  for (; k + 2 * kLanes<T> <= of.depth; k += 2 * kLanes<T>) {
    add(Whole<T>{k}, 0);
    add(Whole<T>{k + kLanes<T>}, 1);
  }
  for_each_vector<T>(k, of.depth, [&](auto at) HWY_ATTR { add(at, 0); });
  T totals[kDotsAtOnce];
  const bool is_direct = of.count == kDotsAtOnce && !of.accumulate;
  store_four_totals<T>(
      {sums[0][0] + sums[0][1], sums[1][0] + sums[1][1], sums[2][0] + sums[2][1], sums[3][0] + sums[3][1]},
      is_direct ? y : totals);
  for (Dim i = 0; !is_direct && i < of.count; ++i) y[i] = totals[i] + (of.accumulate ? y[i] : 0);
}

template <class T>
void dots(const Dots<T>& of, const T* x, T* y) {
  for (Dim time = 0; time < of.times; ++time) dots_once(of, time * of.step, x, y + time * of.count);
}

#if HWY_TARGET != HWY_SCALAR
/// Four elements from each of the rows 0, 4, 8 and so on.
template <class D, class T>
HWY_INLINE hn::Vec<D> quarters(D d, const T* x, Dim stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, x);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, quarters(half, x + Dim{hn::MaxLanes(half)} * stride, stride),
                       quarters(half, x, stride));
  }
}

/// The rows from `first` on, in ever narrower vectors, and columns in fours. Returns the first row left.
template <class D, class T>
HWY_INLINE Dim transpose_blocks(D d, const T* x, Dim x_stride, Dim first, Dim rows, Dim columns, T* y,
                                Dim y_stride) {
  constexpr Dim kHeight = hn::MaxLanes(D());
  for (; first + kHeight <= rows; first += kHeight) {
    for (Dim j = 0; j < columns; j += 4) {
      const auto row = [&](Dim r) HWY_ATTR { return quarters(d, x + (first + r) * x_stride + j, x_stride); };
      const auto low_02 = hn::InterleaveLower(d, row(0), row(2));
      const auto low_13 = hn::InterleaveLower(d, row(1), row(3));
      const auto high_02 = hn::InterleaveUpper(d, row(0), row(2));
      const auto high_13 = hn::InterleaveUpper(d, row(1), row(3));
      hn::StoreU(hn::InterleaveLower(d, low_02, low_13), d, y + j * y_stride + first);
      hn::StoreU(hn::InterleaveUpper(d, low_02, low_13), d, y + (j + 1) * y_stride + first);
      hn::StoreU(hn::InterleaveLower(d, high_02, high_13), d, y + (j + 2) * y_stride + first);
      hn::StoreU(hn::InterleaveUpper(d, high_02, high_13), d, y + (j + 3) * y_stride + first);
    }
  }
  if constexpr (kHeight > 4)
    return transpose_blocks(hn::Half<D>(), x, x_stride, first, rows, columns, y, y_stride);
  return first;
}
#endif

template <class T>
void transpose(const T* x, Dim x_stride, Dim rows, Dim columns, T* y, Dim y_stride) {
  Dim whole_rows = 0;
  Dim whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    whole_columns = columns / 4 * 4;
    whole_rows = transpose_blocks(Tag<T>(), x, x_stride, 0, rows, whole_columns, y, y_stride);
  }
#endif
  for (Dim j = whole_rows < rows ? 0 : whole_columns; j < columns; ++j) {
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
  const Dim step = packed_row_step(columns, kLanes<T>, kWidth);
  for (Dim column = copied; column < columns; column += kWidth) {
    T* const panel = panels + column * depth;
    const Dim width = std::min(kWidth, columns - column);
    if (column_stride == 1) {
      for (Dim k = 0; k < depth; ++k) {
        for_each_vector<T>(0, width, [&](auto at) HWY_ATTR {
          Whole<T>{at.first}.store(at.load(b + k * row_stride + column), panel + k * step);
        });
      }
      continue;
    }
    if (width % kLanes<T> != 0) std::fill_n(panel, depth * step, T{0});
    if (row_stride == 1) {
      transpose(b + column * column_stride, column_stride, width, depth, panel, step);
      continue;
    }
    for (Dim k = 0; k < depth; ++k) {
      for (Dim j = 0; j < width; ++j) panel[k * step + j] = b[k * row_stride + (column + j) * column_stride];
    }
  }
}

template <class U, class T = SumOf<U>>
GemmRoutines<U> gemm_routines() {
  GemmRoutines<U> routines{kTileRows, kPanelWidth<T>, kLanes<T>, multiply<U>,
                           nullptr,   nullptr,        pack<T>,   transpose<T>};
  if constexpr (sizeof(T) == sizeof(float)) routines.rescale = rescale<T>;
  if constexpr (std::is_floating_point_v<U>) routines.dots = dots<T>;
  return routines;
}

void fill_gemm(GemmTables* tables) {
  *tables = {gemm_routines<float>(), gemm_routines<double>(), gemm_routines<Pair>(), {}, {}, {}};
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (may_use(HWY_TARGET == HWY_AVX3 ? Isa::avx512_vnni : Isa::avx2_vnni))
    std::get<GemmRoutines<Quad>>(*tables) = gemm_routines<Quad>();
#endif
#if HWY_TARGET == HWY_AVX3
  if (may_use(Isa::avx512_bf16)) std::get<GemmRoutines<BrainPair>>(*tables) = gemm_routines<BrainPair>();
#elif HWY_TARGET == HWY_AVX2
  std::get<GemmRoutines<SmallQuad>>(*tables) = gemm_routines<SmallQuad>();
#endif
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_gemm);

const GemmTables& gemm_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_gemm));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

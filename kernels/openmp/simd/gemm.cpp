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

template <class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
  return hn::MulAdd(a, b, sum);
}

/// Each lane gains the products of both halves.
HWY_INLINE Vector<Pair> multiply_add(Vector<Pair> a, Vector<Pair> b, Vector<Pair> sum) {
  const Tag<Pair> d;
#if HWY_TARGET == HWY_SCALAR
  const auto [x, y] = std::pair(hn::GetLane(a), hn::GetLane(b));
  return sum + hn::Set(d, static_cast<int16_t>(x) * static_cast<int16_t>(y) + (x >> 16) * (y >> 16));
#else
  Vector<Pair> other = hn::Zero(d);
  const Vector<Pair> one = hn::ReorderWidenMulAccumulate(d, hn::BitCast(Tag<int16_t>(), a),
                                                         hn::BitCast(Tag<int16_t>(), b), hn::Zero(d), other);
  return sum + hn::RearrangeToOddPlusEven(one, other);
#endif
}

/// Adds a tile's sums, which lie `width` apart, to what C starts from.
template <class T>
HWY_NOINLINE void store_partial_tile(const Strip<T>& strip, const T* sums, Dim width, Dim column) {
  const Clamper<T> clamp(strip.clamp);
  for_each_vector<T>(0, std::min(width, strip.columns - column), [&](auto at) HWY_ATTR {
    const Vector<T> offset = strip.bias != nullptr ? at.load(strip.bias + column) : hn::Zero(Tag<T>());
    for (Dim r = 0; r < strip.rows; ++r) {
      T* const c = strip.c + r * strip.c_row_stride + column;
      at.store(
          clamp(hn::Load(Tag<T>(), sums + r * width + at.first) + (strip.accumulate ? at.load(c) : offset)),
          c);
    }
  });
}

/// One tile of C, from `column` on. It may span several panels of B, of which `b` is the first.
template <class T, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Strip<T>& strip, const T* b, Dim column) {
  constexpr Dim kWidth = kVectors * kLanes<T>;
  const Tag<T> d;
  T* const c = strip.c + column;
  const Dim stride = strip.c_row_stride;
  Vector<T> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) __builtin_prefetch(c + r * stride);

  const Dim row_step = strip.b.row_step;
  const Dim panel_step = strip.b.panel_step;
  for (const Segment& segment : strip.segments) {
    const T* a[kRows];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) a[r] = strip.a + strip.row_offsets[r] + segment.offset;
#pragma GCC unroll 4
    for (Dim k = 0; k < segment.length; ++k, b += row_step) {
      Vector<T> row[kVectors];
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v)
        row[v] = hn::LoadU(d, b + v / kTileVectors * panel_step + v % kTileVectors * kLanes<T>);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Vector<T> element = hn::Set(d, a[r][k]);
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) sums[r][v] = multiply_add(element, row[v], sums[r][v]);
      }
    }
  }

  if (strip.columns - column < kWidth) {
    HWY_ALIGN T tile[kRows * kWidth];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i)
      hn::Store(sums[i / kVectors][i % kVectors], d, tile + i * kLanes<T>);
    return store_partial_tile(strip, tile, kWidth, column);
  }
  static constexpr std::array<T, kWidth> kZeros{};
  const T* const bias = strip.bias != nullptr ? strip.bias + column : kZeros.data();
  const T* const start = strip.accumulate ? c : bias;
  const Dim start_stride = strip.accumulate ? stride : 0;
  const Clamper<T> clamp(strip.clamp);
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Whole<T> at{i % kVectors * kLanes<T>};
    at.store(clamp(sums[i / kVectors][i % kVectors] + at.load(start + i / kVectors * start_stride)),
             c + i / kVectors * stride);
  }
}

/// Asks for one row of the next strip. A strip is too short for the hardware to see it coming.
template <class T>
HWY_INLINE void prefetch_row(const Strip<T>& strip, Dim row) {
  constexpr Dim kLine = 64 / sizeof(T);
  if (row >= std::min(strip.rows, strip.rows_after) || strip.segments.size() != 1) return;
  const T* const next = strip.a + strip.row_offsets[strip.rows + row] + strip.segments[0].offset;
  for (Dim k = 0; k < strip.segments[0].length; k += kLine) __builtin_prefetch(next + k, 0, 2);
}

template <class T, int kRows = kTileRows>
void multiply(const Strip<T>& strip) {
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return multiply<T, kRows - 1>(strip);
  }
  // Few rows take several panels at once, to have enough sums, and enough streams from memory.
  constexpr int kPanels = kRows <= 2 ? 4 / kRows : 1;
  const T* b = strip.b.first;
  for (Dim column = 0, tile = 0; column < strip.columns; ++tile) {
    const Dim left = strip.columns - column;
    const Dim panels = left >= kPanels * kPanelWidth<T> ? kPanels : 1;
    prefetch_row(strip, tile);
    if (panels > 1) {
      multiply_tile<T, kRows, kPanels * kTileVectors>(strip, b, column);
    } else if (left > kPanelWidth<T> / 2) {
      multiply_tile<T, kRows, kTileVectors>(strip, b, column);
    } else {
      multiply_tile<T, kRows, kTileVectors / 2>(strip, b, column);
    }
    column += panels * kPanelWidth<T>;
    b += panels * strip.b.panel_step;
  }
}

template <class T>
void dots(const Dots<T>& of, const T* x, T* y) {
  const Tag<T> d;
  const T* rows[kDotsAtOnce];
  Vector<T> sums[kDotsAtOnce][2];
#pragma GCC unroll 4
  for (Dim i = 0; i < kDotsAtOnce; ++i) {
    rows[i] = of.rows[std::min(i, of.count - 1)];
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
#pragma GCC unroll 4
  for (Dim i = 0; i < kDotsAtOnce; ++i) {
    if (i < of.count)
      y[i] = hn::GetLane(hn::SumOfLanes(d, sums[i][0] + sums[i][1])) + (of.accumulate ? y[i] : 0);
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
constexpr GemmRoutines<T> gemm_routines(void (*of_rows)(const Dots<T>&, const T*, T*)) {
  return {kTileRows, kPanelWidth<T>, multiply<T>, of_rows, pack<T>, transpose<T>};
}

void fill_gemm(GemmTables* tables) {
  *tables = {gemm_routines(dots<float>), gemm_routines(dots<double>), gemm_routines<Pair>(nullptr)};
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

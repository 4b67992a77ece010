#include <algorithm>
#include <cstring>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/rescale-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// The register tile. Its sums, one row of B and one element of A take 15 of 16 registers, or 29 of 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;

template <class T>
constexpr Dim kPanelWidth = kTileVectors * kLanes<T>;

using Words = Vector<int32_t>;

template <class T, class V>
HWY_INLINE V multiply_add(T /*lane*/, V a, V b, V sum) {
  return hn::MulAdd(a, b, sum);
}

HWY_INLINE Words multiply_add(Pair /*lane*/, Words a, Words b, Words sum) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // From intrinsics, g++ copies or spills the sums at each step.
  Words products;
  asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_TARGET == HWY_SCALAR
  const auto [x, y] = std::pair(hn::GetLane(a), hn::GetLane(b));
  return sum +
         hn::Set(Tag<int32_t>(), static_cast<int16_t>(x) * static_cast<int16_t>(y) + (x >> 16) * (y >> 16));
#else
  const Tag<int32_t> d;
  Words other = hn::Zero(d);
  const Words one = hn::ReorderWidenMulAccumulate(d, hn::BitCast(Tag<int16_t>(), a),
                                                  hn::BitCast(Tag<int16_t>(), b), hn::Zero(d), other);
  return sum + hn::RearrangeToOddPlusEven(one, other);
#endif
}

// As assembly, these need no targets of their own, each of which would compile all the vector code again.
#if HWY_TARGET == HWY_AVX3
HWY_INLINE Words multiply_add(Quad /*lane*/, Words a, Words b, Words sum) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
HWY_INLINE Words multiply_add(Quad /*lane*/, Words a, Words b, Words sum) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}
#endif

/// For a tile that is partial or rescaled, whose sums lie `width` apart.
template <class U, class T>
HWY_NOINLINE void finish_tile(const Strip<U>& strip, T* sums, Dim width, Dim column) {
  const Dim columns = std::min(width, strip.columns - column);
  if (strip.rescale == nullptr || strip.accumulate || strip.bias != nullptr) {
    const Clamper<T> clamp(strip.clamp);
    for_each_vector<T>(0, columns, [&](auto at) HWY_ATTR {
      const Vector<T> offset = strip.bias != nullptr ? at.load(strip.bias + column) : hn::Zero(Tag<T>());
      for (Dim r = 0; r < strip.rows; ++r) {
        T* const c = strip.c + r * strip.c_row_stride + column;
        const Whole<T> in_tile{r * width + at.first};
        const Vector<T> sum = in_tile.load(sums) + (strip.accumulate ? at.load(c) : offset);
        strip.rescale != nullptr ? in_tile.store(sum, sums) : at.store(clamp(sum), c);
      }
    });
  }
  if constexpr (sizeof(T) == sizeof(float)) {
    if (strip.rescale != nullptr)
      rescale<T>(*strip.rescale,
                 {sums, width, strip.rows, columns, strip.first_row, strip.first_column + column});
  }
}

template <class T, int kRows, int kVectors>
using Tile = Vector<T>[kRows][kVectors];

/// Adds the products of one segment. A tile may span several panels of B. Returns B's next row.
template <class U, int kRows, int kVectors, class T = SumOf<U>>
HWY_INLINE const T* add_segment(const ElementOf<U>* const (&rows)[kRows], Segment segment, Panels<T> b,
                                const T*& upcoming, Dim step, Tile<T, kRows, kVectors>& sums) {
  const Tag<T> d;
  const auto add_row = [&](Dim k) HWY_ATTR {
    prefetch(upcoming, 1);
    upcoming += step;
    Vector<T> row[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v)
      row[v] = hn::LoadU(d, b.first + v / kTileVectors * b.panel_step + v % kTileVectors * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      T lane;
      std::memcpy(&lane, rows[r] + k, sizeof lane);
      const Vector<T> element = hn::Set(d, lane);
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) sums[r][v] = multiply_add(U{}, element, row[v], sums[r][v]);
    }
    b.first += b.row_step;
  };
  const Dim end = segment.offset + segment.length * kElementsIn<U>;
  if constexpr (std::is_floating_point_v<U>) {
#pragma GCC unroll 2
    for (Dim k = segment.offset; k < end; ++k) add_row(k);
  } else {
    // Unrolled, g++ spills the sums of pairs.
    for (Dim k = segment.offset; k < end; k += kElementsIn<U>) add_row(k);
  }
  return b.first;
}

/// Calls `visit(sum, row, first column)` for each vector of the tile.
template <class T, int kRows, int kVectors, class Visit>
HWY_INLINE void for_each_sum(Tile<T, kRows, kVectors>& sums, const Visit& visit) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i)
    visit(sums[i / kVectors][i % kVectors], i / kVectors, i % kVectors * kLanes<T>);
}

/// Tiles of one width, from `column` until `end`.
template <class U, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const Strip<U>& strip, Dim column, Dim end) {
  using T = SumOf<U>;
  constexpr Dim kWidth = kVectors * kLanes<T>;
  const Tag<T> d;
  const ElementOf<U>* rows[kRows];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) rows[r] = strip.a + strip.row_offsets[r];
  const Dim stride = strip.c_row_stride;
  const bool clamps = strip.clamp.low != Clamp{}.low || strip.clamp.high != Clamp{}.high;

  for (; column < end; column += kWidth) {
    T* const c = strip.c + column;
    Tile<T, kRows, kVectors> sums;
    const auto each = [&](const auto& visit) HWY_ATTR { for_each_sum<T, kRows, kVectors>(sums, visit); };
    each([&](Vector<T>& sum, Dim, Dim) HWY_ATTR { sum = hn::Zero(d); });
    if (strip.rescale == nullptr || strip.accumulate) {
      each([&](Vector<T>, Dim r, Dim first) HWY_ATTR {
        if (first % kLine<T> == 0) __builtin_prefetch(c + r * stride + first);
      });
    }
    // Each of the last tiles fetches one row of the next strip, which otherwise starts by waiting for L3.
    if (const Dim left = (end - column - 1) / kWidth; left < kTileRows && strip.next_row_offsets != nullptr) {
      const Segment segment = strip.segments.front();
      prefetch(strip.a + strip.next_row_offsets[left] + segment.offset, segment.length * kElementsIn<U>);
    }
    Panels<T> b = strip.b;
    b.first += column / kPanelWidth<T> * b.panel_step;
    const T* upcoming = strip.upcoming + column / kPanelWidth<T> * strip.depth * strip.upcoming_step;
    for (const Segment segment : strip.segments)
      b.first = add_segment<U, kRows, kVectors>(rows, segment, b, upcoming, strip.upcoming_step, sums);

    if (strip.columns - column < kWidth || strip.rescale != nullptr) {
      HWY_ALIGN T tile[kRows * kWidth];
      each([&](Vector<T> sum, Dim r, Dim first) HWY_ATTR { hn::Store(sum, d, tile + r * kWidth + first); });
      finish_tile(strip, tile, kWidth, column);
      continue;
    }
    if (strip.accumulate) {
      each([&](Vector<T>& sum, Dim r, Dim first)
               HWY_ATTR { sum = sum + hn::LoadU(d, c + r * stride + first); });
    } else if (const T* const bias = strip.bias) {
      each([&](Vector<T>& sum, Dim, Dim first) HWY_ATTR { sum = sum + hn::LoadU(d, bias + column + first); });
    }
    if (clamps)
      each([clamp = Clamper<T>(strip.clamp)](Vector<T>& sum, Dim, Dim) HWY_ATTR { sum = clamp(sum); });
    each([&](Vector<T> sum, Dim r, Dim first) HWY_ATTR { hn::StoreU(sum, d, c + r * stride + first); });
  }
}

/// The columns from `column` on, as one tile of no more vectors than they need.
template <class U, int kRows, int kVectors = kTileVectors - 1>
void multiply_last_tile(const Strip<U>& strip, Dim column) {
  if constexpr (kVectors > 1) {
    if (strip.columns - column <= (kVectors - 1) * kLanes<SumOf<U>>)
      return multiply_last_tile<U, kRows, kVectors - 1>(strip, column);
  }
  multiply_tiles<U, kRows, kVectors>(strip, column, strip.columns);
}

template <class U, int kRows = kTileRows>
void multiply(const Strip<U>& strip) {
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return multiply<U, kRows - 1>(strip);
  }
  constexpr Dim kWidth = kPanelWidth<SumOf<U>>;
  // Few rows take several panels at once, to have enough sums, and enough streams from memory.
  constexpr int kPanels = kRows <= 2 ? 4 / kRows : 1;
  const Dim wide = kPanels > 1 ? strip.columns / (kPanels * kWidth) * kPanels * kWidth : 0;
  const Dim usual = (strip.columns + kLanes<SumOf<U>> - 1) / kWidth * kWidth;
  if constexpr (kRows == kTileRows && kTileVectors == 2) {
    // Half a panel has too few sums to hide their latency, so it joins the panel before it, in half the rows.
    if (strip.columns > usual && usual > 0) {
      if (usual > kWidth) multiply_tiles<U, kRows, kTileVectors>(strip, 0, usual - kWidth);
      Strip<U> half = strip;
      half.rows = kRows / 2;
      for (int i = 0; i < 2; ++i) {
        half.row_offsets = strip.row_offsets + i * half.rows;
        half.first_row = strip.first_row + i * half.rows;
        half.c = strip.c + i * half.rows * strip.c_row_stride;
        multiply_tiles<U, kRows / 2, kTileVectors * 3 / 2>(half, usual - kWidth, strip.columns);
      }
      return;
    }
  }
  if (wide > 0) multiply_tiles<U, kRows, kPanels * kTileVectors>(strip, 0, wide);
  if (usual > wide) multiply_tiles<U, kRows, kTileVectors>(strip, wide, usual);
  if (strip.columns > usual) multiply_last_tile<U, kRows>(strip, usual);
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
    if (column_stride == 1) {
      for (Dim k = 0; k < depth; ++k) {
        for_each_vector<T>(0, width, [&](auto at) HWY_ATTR {
          Whole<T>{at.first}.store(at.load(b + k * row_stride + column), panel + k * kWidth);
        });
      }
      continue;
    }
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

template <class U, class T = SumOf<U>>
GemmRoutines<U> gemm_routines() {
  GemmRoutines<U> routines{kTileRows, kPanelWidth<T>, multiply<U>, nullptr, nullptr, pack<T>, transpose<T>};
  if constexpr (sizeof(T) == sizeof(float)) routines.rescale = rescale<T>;
  if constexpr (std::is_floating_point_v<U>) routines.dots = dots<T>;
  return routines;
}

void fill_gemm(GemmTables* tables) {
  *tables = {gemm_routines<float>(), gemm_routines<double>(), gemm_routines<Pair>(), {}};
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if (may_use(HWY_TARGET == HWY_AVX3 ? Isa::avx512_vnni : Isa::avx2_vnni))
    std::get<GemmRoutines<Quad>>(*tables) = gemm_routines<Quad>();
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

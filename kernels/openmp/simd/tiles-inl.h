// The microkernel. Highway includes this file once for each target.
#if defined(ULPBENCH_SIMD_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ULPBENCH_SIMD_TILES_INL_H
#undef ULPBENCH_SIMD_TILES_INL_H
#else
#define ULPBENCH_SIMD_TILES_INL_H
#endif

#include <algorithm>
#include <cstring>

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

HWY_INLINE Vector<float> multiply_add(BrainPair /*lane*/, Vector<float> a, Vector<float> b,
                                      Vector<float> sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
HWY_INLINE Words multiply_add(Quad /*lane*/, Words a, Words b, Words sum) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}

/// The tile leaves no register for the ones.
HWY_INLINE Words multiply_add(SmallQuad /*lane*/, Words a, Words b, Words sum) {
  static constexpr __m256i kOnes = __m256i{} + 0x0001'0001'0001'0001;
  Words products;
  asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=&x"(products.raw)
      : "x"(a.raw), "x"(b.raw), "m"(kOnes));
  return sum;
}
#endif

/// With masks, a partial vector costs no more than a whole one.
constexpr bool kHasQuickTails = HWY_TARGET == HWY_AVX3 && HWY_MAJOR * 100 + HWY_MINOR >= 101;

template <class T, int kRows, int kVectors>
using Tile = Vector<T>[kRows][kVectors];

/// Where a tile lies among the strips.
struct Corner {
  Dim row;
  Dim column;
};

/// For a tile that cannot be finished in registers. The rows of its sums lie `width` apart.
template <class U, class T>
HWY_NOINLINE void finish_tile(const Strips<U>& strips, T* sums, Dim width, Dim height, Corner corner) {
  const Dim columns = std::min(width, strips.columns - corner.column);
  const Dim* const offsets = strips.c_offsets + corner.row;
  const T* const bias = strips.bias;
  const bool accumulates = strips.accumulate;
  const Rescale* const how = strips.rescale;
  if (how == nullptr || accumulates || bias != nullptr) {
    const Clamper<T> clamp(strips.clamp);
    T* const c = strips.c + corner.column;
    for_each_vector<T>(0, columns, [&](auto at) HWY_ATTR {
      const Vector<T> start = bias != nullptr ? at.load(bias + corner.column) : hn::Zero(Tag<T>());
      for (Dim r = 0; r < height; ++r) {
        const Vector<T> sum =
            Whole<T>{at.first}.load(sums + r * width) + (accumulates ? at.load(c + offsets[r]) : start);
        how != nullptr ? at.store(sum, sums + r * width) : at.store(clamp(sum), c + offsets[r]);
      }
    });
  }
  if constexpr (sizeof(T) == sizeof(float)) {
    if (how != nullptr) rescale<T>(*how, {sums, width, height, columns, offsets, corner.column});
  }
}

/// `kFold` lanes of A, over and over.
template <class T, int kFold>
HWY_INLINE Vector<T> repeated(const void* lanes) {
  const Tag<T> d;
  if constexpr (kFold == 4) {
    return hn::BitCast(d, hn::LoadDup128(Tag<uint8_t>(), static_cast<const uint8_t*>(lanes)));
  } else {
    std::conditional_t<kFold == 2, double, T> bits;
    std::memcpy(&bits, lanes, sizeof bits);
    return hn::BitCast(d, hn::Set(Tag<decltype(bits)>(), bits));
  }
}

/// Keeps g++ from working out addresses ahead and spilling them, or doing so in vector registers.
template <class T>
HWY_INLINE T opaque(T scalar) {
  asm("" : "+r"(scalar));
  return scalar;
}

/// A tile may span several panels of B. One that `kFetches` prefetches the upcoming B, and A from `ahead`
/// elements on. It does so a line at a time, since a burst would stall it.
template <class U, int kRows, int kVectors, int kFold, bool kFetches, class T = SumOf<U>>
HWY_INLINE void add_segments(const Strips<U>& strips, const ElementOf<U>* const (&rows)[kRows], Dim column,
                             Dim ahead, Tile<T, kRows, kVectors>& sums) {
  Panels<T> b = strips.b;
  b.first += column / kPanelWidth<T> * b.panel_step;
  const Dim step = strips.upcoming_step;
  const T* upcoming = strips.upcoming + column / kPanelWidth<T> * strips.depth * step;
  const auto add_row = [&](Dim k) HWY_ATTR {
    // A narrow tile has no load to spare.
    if constexpr (kFetches && kFold == 1 && 2 * kVectors > kTileVectors) {
      prefetch(upcoming, 1);
      upcoming += step;
    }
    Vector<T> row[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v)
      row[v] = hn::LoadU(Tag<T>(), b.first + v / kTileVectors * b.panel_step + v % kTileVectors * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const Vector<T> element = repeated<T, kFold>(rows[r] + k);
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) sums[r][v] = multiply_add(U{}, element, row[v], sums[r][v]);
    }
    b.first += b.row_step;
    if constexpr (!kFetches) b.first = opaque(b.first);
  };
  constexpr Dim kStep = kFold * kElementsIn<U>;
  for (const Segment& segment : strips.segments) {
    b.first += static_cast<Dim>(static_cast<size_t>(segment.skipped) / kFold) * b.row_step;
    // The loop that prefetches is slower with an opaque start.
    Dim k = kFetches ? segment.offset : opaque(segment.offset);
    const Dim end = k + segment.length * kElementsIn<U>;
    if constexpr (kFetches) {
      for (; k + kLine<ElementOf<U>> <= end; k += kLine<ElementOf<U>>) {
#pragma GCC unroll 6
        for (const ElementOf<U>* row : rows) prefetch(row + k + ahead, 1);
        // Unrolled, g++ spills the sums where the products take a register.
        if constexpr (!std::is_same_v<U, Pair> && !std::is_same_v<U, SmallQuad>) {
#pragma GCC unroll 4
          for (Dim i = 0; i < kLine<ElementOf<U>>; i += kStep) add_row(k + i);
        } else {
#pragma GCC unroll 1
          for (Dim i = 0; i < kLine<ElementOf<U>>; i += kStep) add_row(k + i);
        }
      }
    }
    for (; k < end; k += kStep) add_row(k);
  }
}

/// How far A is from the strip at `top` to one that is some hundred cycles away.
template <class U>
class Lead {
 public:
  explicit Lead(const Strips<U>& strips)
      : strips_(strips), rows_(strips.height * (1 + kProductsOfARow / (strips.depth * strips.columns + 1))) {}

  [[nodiscard]] Dim from(Dim top) const {
    return top + rows_ < strips_.rows_in_sight ? strips_.row_offsets[top + rows_] - strips_.row_offsets[top]
                                               : 0;
  }

 private:
  static constexpr Dim kProductsOfARow = 2048;

  const Strips<U>& strips_;
  Dim rows_;
};

/// Calls `visit(sum, row, number in the row)` for each vector of the tile.
template <class T, int kRows, int kVectors, class Visit>
HWY_INLINE void for_each_sum(Tile<T, kRows, kVectors>& sums, const Visit& visit) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i)
    visit(sums[i / kVectors][i % kVectors], i / kVectors, i % kVectors);
}

template <class U>
HWY_INLINE bool finishes_in_registers(const Strips<U>& strips) {
  return strips.rescale == nullptr || (std::is_integral_v<SumOf<U>> && strips.rescale->gives_bytes()) ||
         (std::is_same_v<U, BrainPair> && strips.rescale->only_rounds_to_bf16);
}

/// Calls `visit` with the place of a row's vector `v`. Only the last may be partial, with `last` lanes.
template <class T, int kVectors, bool kHasTail = kHasQuickTails, class Visit>
HWY_INLINE void place_in_row(int v, Dim last, const Visit& visit) {
  kHasTail&& v == kVectors - 1 ? visit(Tail<T>{v * kLanes<T>, last}) : visit(Whole<T>{v * kLanes<T>});
}

template <class U, int kRows, int kVectors, class T = SumOf<U>>
HWY_INLINE void finish_in_registers(const Strips<U>& strips, Tile<T, kRows, kVectors>& sums, Corner corner) {
  const Dim last = std::min(kLanes<T>, strips.columns - corner.column - (kVectors - 1) * kLanes<T>);
  const auto each = [&](const auto& visit) HWY_ATTR {
    for_each_sum<T, kRows, kVectors>(sums, [&](Vector<T>& sum, int r, int v) HWY_ATTR {
      place_in_row<T, kVectors>(v, last, [&](auto at) HWY_ATTR { visit(sum, r, at); });
    });
  };
  Dim offsets[kRows];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) offsets[r] = strips.c_offsets[corner.row + r];
  T* const c = strips.c + corner.column;
  if (strips.accumulate) {
    each([&](Vector<T>& sum, int r, auto at) HWY_ATTR { sum = sum + at.load(c + offsets[r]); });
  } else if (const T* const bias = strips.bias) {
    each([&](Vector<T>& sum, int, auto at) HWY_ATTR { sum = sum + at.load(bias + corner.column); });
  }
  if constexpr (std::is_integral_v<T>) {
    if (strips.rescale != nullptr) {
      const Rescale how = *strips.rescale;
      const Rescaler rescaled(how);
      auto* const y = reinterpret_cast<uint8_t*>(how.y) + corner.column;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) {
        place_in_row<float, kVectors>(v, last, [&](auto at) HWY_ATTR {
          const Vector<float> factor = at.load(how.factors + corner.column);
          const Vector<float> offset = at.load(how.offsets + corner.column);
#pragma GCC unroll 6
          for (int r = 0; r < kRows; ++r)
            at.store(to_bytes(rescaled(sums[r][v], factor, offset)), y + offsets[r]);
        });
      }
      return;
    }
  } else {
    const Clamp limits = strips.rescale != nullptr ? strips.rescale->clamp : strips.clamp;
    if (limits.clamps())
      each([clamp = Clamper<T>(limits)](Vector<T>& sum, int, auto) HWY_ATTR { sum = clamp(sum); });
    if constexpr (std::is_same_v<U, BrainPair>) {
      if (strips.rescale != nullptr) {
        auto* const y = reinterpret_cast<uint16_t*>(strips.rescale->y) + corner.column;
        return each([&](Vector<T> sum, int r, auto at)
                        HWY_ATTR { at.store(to_brain_floats(sum), y + offsets[r]); });
      }
    }
  }
  T* rows[kRows];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) rows[r] = opaque(c + offsets[r]);
  each([&](Vector<T> sum, int r, auto at) HWY_ATTR { at.store(sum, rows[r]); });
}

/// The rows of a narrow C make one stream.
template <class U, int kRows, int kVectors, class T = SumOf<U>>
HWY_INLINE void prefetch_c(const Strips<U>& strips, Corner corner) {
  const Dim ahead = strips.columns > kPanelWidth<T> ? 0 : kStoreLeadBytes / Dim{sizeof(T)};
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    const T* const row = strips.c + strips.c_offsets[corner.row + r] + corner.column + ahead;
#pragma GCC unroll 16
    for (Dim i = 0; i < kVectors * kLanes<T>; i += kLine<T>) __builtin_prefetch(row + i);
  }
}

/// Up to this many multiply-adds for a row, the usual loop spends a tenth of its time or more on setting up.
constexpr Dim kShallowWork = 160;

/// One tile that goes straight from the bias to C.
template <int kRows, int kVectors, bool kHasTail>
HWY_INLINE void multiply_shallow_tile(const Strips<float>& strips, const float* const (&rows)[kRows],
                                      Corner corner, bool clamps) {
  const Dim last = std::min(kLanes<float>, strips.columns - corner.column - (kVectors - 1) * kLanes<float>);
  Tile<float, kRows, kVectors> sums;
  const auto each = [&](const auto& visit) HWY_ATTR {
    for_each_sum<float, kRows, kVectors>(sums, [&](Vector<float>& sum, int r, int v) HWY_ATTR {
      place_in_row<float, kVectors, kHasTail>(v, last, [&](auto at) HWY_ATTR { visit(sum, r, v, at); });
    });
  };
  each([&, bias = strips.bias](Vector<float>& sum, int r, int v, auto at) HWY_ATTR {
    sum = r > 0 ? sums[0][v] : bias != nullptr ? at.load(bias + corner.column) : hn::Zero(Tag<float>());
  });
  add_segments<float, kRows, kVectors, 1, false>(strips, rows, corner.column, 0, sums);
  if (clamps)
    each([clamp = Clamper<float>(strips.clamp)](Vector<float>& sum, int, int, auto)
             HWY_ATTR { sum = clamp(sum); });
  float* const c = strips.c + corner.column;
  const Dim* const offsets = strips.c_offsets + corner.row;
  float* row = nullptr;
  each([&](Vector<float> sum, int r, int v, auto at) HWY_ATTR {
    if (v == 0) row = opaque(c + offsets[r]);
    at.store(sum, row);
  });
}

/// As multiply_tiles, for shallow strips.
template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_shallow(const Strips<float>& strips, Dim begin, Dim end) {
  constexpr Dim kWidth = kVectors * kLanes<float>;
  // Narrower vectors move so little at a time that the hardware's own prefetching keeps up.
  const bool prefetches = kLanes<float> == kLine<float> && !strips.is_near;
  const bool clamps = strips.clamp.clamps();
  const Lead lead(strips);
  for (Dim top = 0; top < strips.rows; top += kRows) {
    const float* rows[kRows];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) rows[r] = opaque(strips.a + strips.row_offsets[top + r]);
    if (prefetches) {
      // Of a convolution's segments, only the last has pixels that no earlier row has read.
      const Segment& newest = strips.segments.back();
      for (Dim k = newest.offset + lead.from(top), stop = k + newest.length; k < stop; k += kLine<float>) {
#pragma GCC unroll 6
        for (const float* row : rows) prefetch(row + k, 1);
      }
    }
    for (Dim column = begin; column < end; column += kWidth) {
      if (prefetches) prefetch_c<float, kRows, kVectors>(strips, {top, column});
      if (kHasQuickTails || column + kWidth > strips.columns) {
        multiply_shallow_tile<kRows, kVectors, true>(strips, rows, {top, column}, clamps);
      } else {
        multiply_shallow_tile<kRows, kVectors, false>(strips, rows, {top, column}, clamps);
      }
    }
  }
}

/// Tiles of one width, from column `begin` until `end`.
template <class U, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const Strips<U>& strips, Dim begin, Dim end) {
  using T = SumOf<U>;
  constexpr Dim kWidth = kVectors * kLanes<T>;
  // Quicker ways for the other tiles would take long to compile, for little gain.
  constexpr bool kIsUsual = sizeof(T) == 4 && kRows >= kTileRows - 1;
  constexpr bool kMayUseRegisters = std::is_same_v<U, float> || kIsUsual;
  if constexpr (std::is_same_v<U, float> && kRows > 2) {
    if (strips.depth * kVectors <= kShallowWork && !strips.segments.empty() && !strips.accumulate &&
        strips.rescale == nullptr)
      return multiply_shallow<kRows, kVectors>(strips, begin, end);
  }
  const Lead lead(strips);
  const bool suits_registers = finishes_in_registers(strips);
  for (Dim top = 0; top < strips.rows; top += kRows) {
    const ElementOf<U>* rows[kRows];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) rows[r] = strips.a + strips.row_offsets[top + r];
    for (Dim column = begin; column < end; column += kWidth) {
      Tile<T, kRows, kVectors> sums;
      const auto each = [&](const auto& visit) HWY_ATTR { for_each_sum<T, kRows, kVectors>(sums, visit); };
      each([&](Vector<T>& sum, int, int) HWY_ATTR { sum = hn::Zero(Tag<T>()); });
      if (strips.rescale == nullptr || strips.accumulate)
        prefetch_c<U, kRows, kVectors>(strips, {top, column});
      if (!kIsUsual || column == 0 || strips.upcoming_step != 0) {
        add_segments<U, kRows, kVectors, 1, true>(strips, rows, column, column == 0 ? lead.from(top) : 0,
                                                  sums);
      } else {
        add_segments<U, kRows, kVectors, 1, false>(strips, rows, column, 0, sums);
      }
      if (kMayUseRegisters && suits_registers && (kHasQuickTails || column + kWidth <= strips.columns)) {
        finish_in_registers<U, kRows, kVectors>(strips, sums, {top, column});
        continue;
      }
      HWY_ALIGN T tile[kRows * kWidth];
      each([&](Vector<T> sum, int r, int v)
               HWY_ATTR { Whole<T>{v * kLanes<T>}.store(sum, tile + r * kWidth); });
      finish_tile(strips, tile, kWidth, kRows, {top, column});
    }
  }
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
/// Adds up each two neighbouring lanes of `count` vectors, into the first half of them.
template <class V, size_t kMost>
HWY_INLINE void add_neighbours(V (&vectors)[kMost], int count) {
  const hn::DFromV<V> d;
#pragma GCC unroll 12
  for (int i = 0; 2 * i < count; ++i) {
    const V low = vectors[2 * i];
    const V high = vectors[std::min(2 * i + 1, count - 1)];
    vectors[i] = hn::ConcatEven(d, high, low) + hn::ConcatOdd(d, high, low);
  }
}

/// All the columns are one tile. A low strip repeats its last row.
template <class U, int kFold, int kVectors = kTileVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_folded(const Strips<U>& strips) {
  using T = SumOf<U>;
  constexpr int kSums = kTileRows * kVectors;
  if constexpr (kVectors > 1) {
    if (strips.columns * kFold <= (kVectors - 1) * kLanes<T>)
      return multiply_folded<U, kFold, kVectors - 1>(strips);
  }
  const Lead lead(strips);
  for (Dim top = 0; top < strips.rows; top += strips.height) {
    const ElementOf<U>* rows[kTileRows];
#pragma GCC unroll 6
    for (Dim r = 0; r < kTileRows; ++r)
      rows[r] = strips.a + strips.row_offsets[top + std::min(r, strips.height - 1)];
    Tile<T, kTileRows, kVectors> sums;
    const auto each = [&](const auto& visit) HWY_ATTR { for_each_sum<T, kTileRows, kVectors>(sums, visit); };
    each([&](Vector<T>& sum, int, int) HWY_ATTR { sum = hn::Zero(Tag<T>()); });
    add_segments<U, kTileRows, kVectors, kFold, true>(strips, rows, 0, lead.from(top), sums);
    Vector<T> in_line[kSums];
    each([&](Vector<T> sum, int r, int v) HWY_ATTR { in_line[r * kVectors + v] = sum; });
    add_neighbours(in_line, kSums);
    if constexpr (kFold == 4) add_neighbours(in_line, kSums / 2);
    if constexpr (kVectors == kFold) {
      if (strips.height == kTileRows && finishes_in_registers(strips) &&
          (kHasQuickTails || strips.columns == kLanes<T>)) {
        Tile<T, kTileRows, 1> totals;
        for_each_sum<T, kTileRows, 1>(totals,
                                      [&](Vector<T>& total, int r, int) HWY_ATTR { total = in_line[r]; });
        finish_in_registers<U, kTileRows, 1>(strips, totals, {top, 0});
        continue;
      }
    }
    // The last row is read as a whole vector.
    constexpr int kStored = (kSums + kFold - 1) / kFold + 1;
    HWY_ALIGN T tile[kStored * kLanes<T>];
#pragma GCC unroll 13
    for (int i = 0; i < kStored; ++i) Whole<T>{i * kLanes<T>}.store(in_line[i], tile);
    finish_tile(strips, tile, kVectors * kLanes<T> / kFold, strips.height, {top, 0});
  }
}
#endif

/// The columns from `column` on, as one tile of no more vectors than they need.
template <class U, int kRows, int kVectors = kTileVectors - 1>
void multiply_last_tile(const Strips<U>& strips, Dim column) {
  if constexpr (kVectors > 1) {
    if (strips.columns - column <= (kVectors - 1) * kLanes<SumOf<U>>)
      return multiply_last_tile<U, kRows, kVectors - 1>(strips, column);
  }
  multiply_tiles<U, kRows, kVectors>(strips, column, strips.columns);
}

template <class U, int kRows = kTileRows>
void multiply_strips(const Strips<U>& strips) {
  if constexpr (kRows > 1) {
    if (strips.height < kRows) return multiply_strips<U, kRows - 1>(strips);
  }
  constexpr Dim kWidth = kPanelWidth<SumOf<U>>;
  // Few rows take several panels at once, to have enough sums, and enough streams from memory.
  constexpr int kPanels = kRows <= 2 ? 4 / kRows : 1;
  const Dim wide = kPanels > 1 ? strips.columns / (kPanels * kWidth) * kPanels * kWidth : 0;
  const Dim usual = (strips.columns + kLanes<SumOf<U>> - 1) / kWidth * kWidth;
  if constexpr (kRows == kTileRows && kTileVectors == 2) {
    // Half a panel has too few sums to hide their latency, so it joins the panel before it, in half the rows.
    if (strips.columns > usual && usual > 0) {
      if (usual > kWidth) multiply_tiles<U, kRows, kTileVectors>(strips, 0, usual - kWidth);
      return multiply_tiles<U, kRows / 2, kTileVectors * 3 / 2>(strips, usual - kWidth, strips.columns);
    }
  }
  if (wide > 0) multiply_tiles<U, kRows, kPanels * kTileVectors>(strips, 0, wide);
  if (usual > wide) multiply_tiles<U, kRows, kTileVectors>(strips, wide, usual);
  if (strips.columns > usual) multiply_last_tile<U, kRows>(strips, usual);
}

template <class U>
void multiply(const Strips<U>& strips) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (folds_with(kLanes<SumOf<U>>, sizeof(SumOf<U>))) {
    if (strips.fold > 1)
      return strips.fold == 2 ? multiply_folded<U, 2>(strips) : multiply_folded<U, 4>(strips);
  }
#endif
  multiply_strips(strips);
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

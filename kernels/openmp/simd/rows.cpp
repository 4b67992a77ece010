#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// Terms that one f32 accumulator takes before it is set aside. One accumulator for a whole long sum would
/// drop its small terms.
constexpr Dim kTermsPerBlock = 64;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Joins the vectors `term(at)` over [begin, end), in four chains to hide the latency of `join`.
template <class T, class Term, class Join>
HWY_INLINE Vector<T> join_vectors(Dim begin, Dim end, double identity, const Term& term, const Join& join) {
  const Vector<T> nothing = splat(hn::Zero(Tag<T>()), identity);
  Vector<T> chains[4] = {nothing, nothing, nothing, nothing};
  for (; begin + 4 * kLanes<T> <= end; begin += 4 * kLanes<T>) {
#pragma GCC unroll 4
    for (Dim i = 0; i < 4; ++i) chains[i] = join(chains[i], term(Whole<T>{begin + i * kLanes<T>}));
  }
  for_each_vector<T>(begin, end,
                     [&](auto at) HWY_ATTR { chains[0] = join(chains[0], at.or_else(term(at), nothing)); });
  return join(join(chains[0], chains[1]), join(chains[2], chains[3]));
}

template <class T, class Term>
HWY_INLINE double sum_of(Dim count, const Term& term) {
  constexpr Dim kBlock = 4 * kLanes<T> * kTermsPerBlock;
  double total = 0;
  for (Dim begin = 0; begin < count; begin += kBlock) {
    const Vector<T> sums = join_vectors<T>(begin, std::min(count, begin + kBlock), 0, term,
                                           [](Vector<T> a, Vector<T> b) HWY_ATTR { return a + b; });
    total += hn::GetLane(hn::SumOfLanes(Tag<T>(), sums));
  }
  return total;
}

template <class T, class Term>
HWY_INLINE T largest_of(Dim count, const Term& term) {
  const Vector<T> lanes = join_vectors<T>(0, count, -kInfinity, term,
                                          [](Vector<T> a, Vector<T> b) HWY_ATTR { return maximum(a, b); });
  if (!hn::AllFalse(Tag<T>(), hn::IsNaN(lanes))) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(hn::MaxOfLanes(Tag<T>(), lanes));
}

template <class T>
T fold(Fold kind, const T* x, Dim count) {
  switch (kind) {
    case Fold::sum: return static_cast<T>(sum_of<T>(count, [x](auto at) HWY_ATTR { return at.load(x); }));
    case Fold::squares:
      return static_cast<T>(sum_of<T>(count, [x](auto at) HWY_ATTR { return at.load(x) * at.load(x); }));
    case Fold::magnitudes:
      return static_cast<T>(sum_of<T>(count, [x](auto at) HWY_ATTR { return hn::Abs(at.load(x)); }));
    case Fold::max: return largest_of<T>(count, [x](auto at) HWY_ATTR { return at.load(x); });
    case Fold::min: return -largest_of<T>(count, [x](auto at) HWY_ATTR { return hn::Neg(at.load(x)); });
  }
  __builtin_unreachable();
}

template <class T>
void fold_columns(Fold kind, const T* x, Dim rows, Dim row_stride, T* y, Dim columns) {
  using V = Vector<T>;
  const auto apply = [&](double identity, const auto& term, const auto& join) HWY_ATTR {
    std::fill_n(y, columns, static_cast<T>(identity));
    for (Dim first = 0; first < rows; first += kTermsPerBlock) {
      const auto fold_block = [&]<int kVectors>(auto at) HWY_ATTR {
        V block[kVectors];
#pragma GCC unroll 8
        for (V& each : block) each = splat(hn::Zero(Tag<T>()), identity);
        for (Dim row = first; row < std::min(rows, first + kTermsPerBlock); ++row) {
#pragma GCC unroll 8
          for (int v = 0; v < kVectors; ++v)
            block[v] = join(block[v], term(at.load(x + row * row_stride + v * kLanes<T>)));
        }
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          at.store(join(at.load(y + v * kLanes<T>), block[v]), y + v * kLanes<T>);
      };
      constexpr int kVectorsAtOnce = 8;
      Dim column = 0;
      for (; column + kVectorsAtOnce * kLanes<T> <= columns; column += kVectorsAtOnce * kLanes<T>)
        fold_block.template operator()<kVectorsAtOnce>(Whole<T>{column});
      for_each_vector<T>(column, columns, [&](auto at) HWY_ATTR { fold_block.template operator()<1>(at); });
    }
  };
  const auto same = [](V v) HWY_ATTR { return v; };
  const auto add = [](V a, V b) HWY_ATTR { return a + b; };
  switch (kind) {
    case Fold::sum: return apply(0, same, add);
    case Fold::squares: return apply(0, [](V v) HWY_ATTR { return v * v; }, add);
    case Fold::magnitudes: return apply(0, [](V v) HWY_ATTR { return hn::Abs(v); }, add);
    case Fold::max: return apply(-kInfinity, same, [](V a, V b) HWY_ATTR { return maximum(a, b); });
    case Fold::min: return apply(kInfinity, same, [](V a, V b) HWY_ATTR { return minimum(a, b); });
  }
}

template <class T>
HWY_INLINE void softmax_of_few(const T* x, T* y, Dim rows, Dim count, bool logarithm) {
  using V = Vector<T>;
  T peaks[kMostRowsAtOnce];
  double totals[kMostRowsAtOnce];
  for (Dim r = 0; r < rows; ++r) {
    // Max may drop a NaN here: it reaches the sum through exp all the same.
    const V lanes = join_vectors<T>(
        0, count, -kInfinity, [row = x + r * count](auto at) HWY_ATTR { return at.load(row); },
        [](V a, V b) HWY_ATTR { return hn::Max(a, b); });
    peaks[r] = hn::GetLane(hn::MaxOfLanes(Tag<T>(), lanes));
  }
  for (Dim r = 0; r < rows; ++r) {
    totals[r] = sum_of<T>(count, [=, peak = hn::Set(Tag<T>(), peaks[r])](auto at) HWY_ATTR {
      prefetch(x + (rows + r) * count + at.first, 1);
      const V weight = exp_without_overflow(at.load(x + r * count) - peak);
      if (!logarithm) at.store(weight, y + r * count);
      return weight;
    });
  }
  for (Dim r = 0; r < rows; ++r) {
    const V peak = hn::Set(Tag<T>(), peaks[r]);
    T* const row = y + r * count;
    if (logarithm) {
      map(x + r * count, row, count,
          [=, log_total = splat(peak, std::log(totals[r]))](V v) HWY_ATTR { return v - peak - log_total; });
    } else {
      map(row, row, count, [factor = splat(peak, 1 / totals[r])](V v) HWY_ATTR { return v * factor; });
    }
  }
}

/// Of the vectors `term(row, at)` of each of `kRowsSideBySide` rows. They share the loop, hide each other's
/// latency, and have their lanes added up together.
template <class T, class Term>
HWY_INLINE void sum_side_by_side(Dim count, const Term& term, T* totals) {
  Vector<T> sums[kRowsSideBySide];
#pragma GCC unroll 4
  for (Vector<T>& sum : sums) sum = hn::Zero(Tag<T>());
  for_each_vector<T>(0, count, [&](auto at) HWY_ATTR {
#pragma GCC unroll 4
    for (Dim r = 0; r < kRowsSideBySide; ++r) sums[r] = sums[r] + at.or_else(term(r, at), hn::Zero(Tag<T>()));
  });
  store_four_totals<T>(sums, totals);
}

/// For short rows of a vector or more. They go through exp as one span, since a row's few vectors would wait
/// for each other, and its last vector overlaps the one before it, which is quicker than a tail.
template <class T>
HWY_INLINE void softmax_side_by_side(const T* x, T* y, Dim rows, Dim count) {
  using V = Vector<T>;
  const Tag<T> d;
  const auto each_vector = [count](const auto& visit) HWY_ATTR {
    for (Dim first = 0; first + kLanes<T> < count; first += kLanes<T>) visit(Whole<T>{first});
    visit(Whole<T>{count - kLanes<T>});
  };
  HWY_ALIGN T weights[kElementsOfRowsAtOnce];
  for (Dim top = 0; top < rows * count; top += kRowsSideBySide * count) {
    V peaks[kRowsSideBySide];
    const auto each_row = [&](const auto& visit) HWY_ATTR {
#pragma GCC unroll 4
      for (Dim r = 0; r < kRowsSideBySide; ++r) visit(peaks[r], top + r * count);
    };
    each_row([&](V& peak, Dim row) HWY_ATTR { peak = hn::LoadU(d, x + row); });
    each_vector([&](auto at) HWY_ATTR {
      each_row([&](V& peak, Dim row) HWY_ATTR { peak = hn::Max(peak, at.load(x + row)); });
    });
    each_row([&](V& peak, Dim) HWY_ATTR { peak = hn::MaxOfLanes(d, peak); });
    each_vector([&](auto at) HWY_ATTR {
      each_row([&](V peak, Dim row) HWY_ATTR { at.store(at.load(x + row) - peak, weights + row); });
    });
  }
  for_each_vector<T>(0, rows * count, [&](auto at) HWY_ATTR {
    prefetch(x + rows * count + at.first, 1);
    __builtin_prefetch(y + at.first);
    at.store(exp_without_overflow(at.load(weights)), weights);
  });
  T totals[kMostRowsAtOnce];
  for (Dim top = 0; top < rows; top += kRowsSideBySide) {
    sum_side_by_side(
        count, [&](Dim r, auto at) HWY_ATTR { return at.load(weights + (top + r) * count); }, totals + top);
  }
  for (Dim r = 0; r < rows; ++r) {
    each_vector([&, factor = hn::Set(d, 1 / totals[r])](auto at)
                    HWY_ATTR { at.store(at.load(weights + r * count) * factor, y + r * count); });
  }
}

template <class T>
void softmax(const T* x, T* y, Dim rows, Dim count, bool logarithm) {
  const Dim at_once = rows_at_once(count);
  const bool are_short = !logarithm && count >= kLanes<T> && count <= kLanes<T> * kTermsPerBlock;
  for (Dim row = 0, taken = 0; row < rows; row += taken) {
    taken = std::min(at_once, rows - row);
    if (are_short && taken >= kRowsSideBySide) {
      taken -= taken % kRowsSideBySide;
      softmax_side_by_side(x + row * count, y + row * count, taken, count);
    } else {
      softmax_of_few(x + row * count, y + row * count, taken, count, logarithm);
    }
  }
}

/// Two passes: the one-pass formula for the variance cancels when the mean is large.
template <class T>
void statistics(const T* x, Dim count, float epsilon, bool centred, std::span<Statistics<T>> rows) {
  const double share = 1 / static_cast<double>(count);
  const auto mean_of = [&](double sum) { return static_cast<T>(sum * share); };
  const auto square = [](Vector<T> v, T mean) HWY_ATTR {
    const Vector<T> deviation = v - hn::Set(Tag<T>(), mean);
    return deviation * deviation;
  };
  const auto inverse_deviation = [&](double squares) {
    return static_cast<T>(1 / std::sqrt(squares * share + epsilon));
  };
  const Dim all = std::ssize(rows);
  const Dim together = count <= kLanes<T> * kTermsPerBlock ? all - all % kRowsSideBySide : 0;
  for (Dim first = 0; first < together; first += kRowsSideBySide) {
    const T* const top = x + first * count;
    T means[kRowsSideBySide] = {};
    T squares[kRowsSideBySide];
    if (centred) {
      sum_side_by_side(count, [&](Dim r, auto at) HWY_ATTR { return at.load(top + r * count); }, means);
      for (T& mean : means) mean = mean_of(mean);
    }
    sum_side_by_side(
        count, [&](Dim r, auto at) HWY_ATTR { return square(at.load(top + r * count), means[r]); }, squares);
    for (Dim r = 0; r < kRowsSideBySide; ++r) rows[first + r] = {means[r], inverse_deviation(squares[r])};
  }
  for (Dim r = together; r < all; ++r) {
    const auto load = [row = x + r * count](auto at) HWY_ATTR { return at.load(row); };
    const T mean = centred ? mean_of(sum_of<T>(count, load)) : T{0};
    rows[r] = {mean,
               inverse_deviation(sum_of<T>(count, [&](auto at) HWY_ATTR { return square(load(at), mean); }))};
  }
}

template <class T>
HWY_INLINE Vector<T> standardized(Vector<T> x, Statistics<T> row) {
  return (x - hn::Set(Tag<T>(), row.mean)) * hn::Set(Tag<T>(), row.inverse_deviation);
}

template <class T>
void normalize(const T* x, std::span<const Statistics<T>> rows, const T* scale, const T* shift, T* y,
               Dim count) {
  const Dim ahead = std::max(std::ssize(rows) * count, kStoreLeadBytes / Dim{sizeof(T)});
  for (const Statistics<T> row : rows) {
    for_each_vector<T>(0, count, [=](auto at) HWY_ATTR {
      __builtin_prefetch(x + ahead + at.first);
      __builtin_prefetch(y + ahead + at.first);
      const Vector<T> offset = shift != nullptr ? at.load(shift) : hn::Zero(Tag<T>());
      at.store(hn::MulAdd(standardized(at.load(x), row), at.load(scale), offset), y);
    });
    x += count;
    y += count;
  }
}

template <class T>
void normalize_channel(const T* x, Statistics<T> row, T scale, T shift, T* y, Dim count) {
  map(x, y, count, [=](Vector<T> v) HWY_ATTR {
    return hn::MulAdd(standardized(v, row), hn::Set(Tag<T>(), scale), hn::Set(Tag<T>(), shift));
  });
}

template <class T>
void rotate(const T* x, const T* cos, const T* sin, T* y, Dim pairs) {
  for_each_vector<T>(0, pairs, [=](auto at) HWY_ATTR {
    const Vector<T> first = at.load(x);
    const Vector<T> second = at.load(x + pairs);
    at.store(at.load(cos) * first - at.load(sin) * second, y);
    at.store(at.load(sin) * first + at.load(cos) * second, y + pairs);
  });
}

template <class T>
constexpr RowRoutines<T> kRowRoutines = {fold<T>,      fold_columns<T>,      softmax<T>, statistics<T>,
                                         normalize<T>, normalize_channel<T>, rotate<T>};

void fill_rows(ForBothTypes<RowRoutines>* tables) { *tables = {kRowRoutines<float>, kRowRoutines<double>}; }

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_rows);

const ForBothTypes<RowRoutines>& row_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_rows));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

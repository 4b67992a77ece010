// The vector code, on plain spans. Each table is filled on first use for the best target that the CPU has
// and --isa allows. No routine touches memory beyond its spans, and all follow IEEE on NaN and infinity.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <tuple>

#include "reference/layers/elementwise.h"
#include "reference/tensor/dtype.h"

namespace ulpbench::openmp::simd {

template <template <class> class Routines>
using ForBothTypes = std::tuple<Routines<float>, Routines<double>>;

template <class Tables>
Tables filled_by(void (*fill)(Tables*)) {
  Tables tables;
  fill(&tables);
  return tables;
}

/// The elements in a cache line.
template <class T>
constexpr Dim kLine = 64 / sizeof(T);

/// How far ahead to fetch an output that is written in order. Some CPUs do not see a stream of stores coming.
constexpr Dim kStoreLeadBytes = 4096;

/// Types that scratch memory has, and no tensor.
enum class OwnType : uint8_t { f64, s16 };
using ElementType = std::variant<DType, OwnType>;

/// Narrow operands that are neighbours along a sum share a 32-bit lane, whose products one instruction adds
/// up.
struct Pair {};
struct Quad {};
/// A Quad whose B is at most kLargestSmallWeight in size, so that any two products add up within 16 bits.
struct SmallQuad {};
struct BrainPair {};

constexpr int kLargestSmallWeight = INT16_MAX / (2 * UINT8_MAX);

/// The types of a product whose lanes hold U.
template <class U>
struct Lane {
  using A = U;
  using B = U;
  using Sum = U;
};
template <>
struct Lane<Pair> {
  using A = int16_t;
  using B = int16_t;
  using Sum = int32_t;
};
template <>
struct Lane<Quad> {
  using A = uint8_t;
  using B = int8_t;
  using Sum = int32_t;
};
template <>
struct Lane<SmallQuad> : Lane<Quad> {};
template <>
struct Lane<BrainPair> {
  using A = uint16_t;
  using B = uint16_t;
  using Sum = float;
};

template <class U>
using ElementOf = typename Lane<U>::A;
/// It also stands for the bits of a whole lane of B.
template <class U>
using SumOf = typename Lane<U>::Sum;
template <class U>
constexpr Dim kElementsIn = sizeof(SumOf<U>) / sizeof(ElementOf<U>);  // NOLINT(bugprone-sizeof-expression)

/// Some rows of a matrix that stands for (stored - zero_points) * scales. Each row starts on a whole byte.
struct CodedRows {
  ElementType type;
  const std::byte* data;
  Dim first;
  Dim row_stride;
  Dim rows;
  Dim columns;
  const float* zero_points;  ///< For each column, like the scales.
  const float* scales;
};

/// Between T and consecutive elements, from number `first` on, that fill whole bytes.
template <class T>
struct ConversionRoutines {
  void (*decode)(ElementType type, const std::byte* data, Dim first, Dim count, T* values);
  void (*encode)(const T* values, ElementType type, std::byte* data, Dim first, Dim count);
  /// y += x B, decoding in registers, and prefetching as many rows again. Only for float.
  void (*add_coded_rows)(const CodedRows& b, const float* x, float* y);
};

/// A relu or a clip, which a routine applies before it stores. NaN stays.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  [[nodiscard]] bool clamps() const { return low != Clamp{}.low || high != Clamp{}.high; }
};

/// From sums to a row-major output: y = clamp((sum * factor + offset) * inverse_scale + zero_point), rounded
/// to f32, bf16, s8 or u8.
struct Rescale {
  const float* factors;  ///< For each column, like the offsets.
  const float* offsets;
  float inverse_scale;
  float zero_point;
  Clamp clamp;  ///< Within an integer type's range.
  DType type;
  std::byte* y;
  Dim columns;
  bool only_rounds_to_bf16;  ///< After the clamp: the other steps change nothing.

  [[nodiscard]] bool gives_bytes() const { return type == DType::s8 || type == DType::u8; }
  /// For the sums from that element of the output on.
  [[nodiscard]] Rescale from(Dim element) const {
    Rescale rest = *this;
    rest.factors += element % columns;
    rest.offsets += element % columns;
    rest.y += element * (traits(type).bits / 8);
    return rest;
  }
};

/// Some sums, and where in an output they belong.
template <class Sum>
struct Block {
  const Sum* sums;
  Dim row_stride;
  Dim rows;
  Dim columns;
  const Dim* y_offsets;  ///< Of each row.
  Dim first_column;
};

template <class T>
struct Second {
  const T* values;
  bool repeats;  ///< There is one value for each row.
  Dim rows = 1;  ///< Those of the first operand follow each other.
  Dim row_step = 0;
};

/// `y` may be an input.
template <class T>
struct ElementwiseRoutines {
  void (*unary)(const Unary& unary, const T* x, T* y, Dim count);
  void (*combine)(Binary binary, const T* a, Second<T> b, Clamp clamp, T* y, Dim count);

  void binary(Binary::Op op, const T* a, const T* b, T* y, Dim count) const {
    combine(op, a, {b, false}, {}, y, count);
  }
};

enum class Fold : uint8_t { sum, squares, magnitudes, max, min };

template <class T>
struct Statistics {
  T mean;
  T inverse_deviation;
};

/// Each pass goes over several short rows, so that none waits for its own result. They must stay in L1.
constexpr Dim kMostRowsAtOnce = 16;
constexpr Dim kRowsSideBySide = 4;
constexpr Dim kElementsOfRowsAtOnce = 2048;
constexpr Dim rows_at_once(Dim length) {
  const Dim rows = std::clamp<Dim>(kElementsOfRowsAtOnce / std::max<Dim>(length, 1), 1, kMostRowsAtOnce);
  return rows > kRowsSideBySide ? rows - rows % kRowsSideBySide : rows;
}

/// `y` may be `x`.
template <class T>
struct RowRoutines {
  T (*fold)(Fold fold, const T* x, Dim count);
  void (*fold_columns)(Fold fold, const T* x, Dim rows, Dim row_stride, T* y, Dim columns);
  /// Of consecutive rows of `count`.
  void (*softmax)(const T* x, T* y, Dim rows, Dim count, bool logarithm);
  /// Of consecutive rows of `count`. The mean is taken to be 0 unless `centred`.
  void (*statistics)(const T* x, Dim count, float epsilon, bool centred, std::span<Statistics<T>> rows);
  /// Of consecutive rows of `count`. `shift` may be null.
  void (*normalize)(const T* x, std::span<const Statistics<T>> rows, const T* scale, const T* shift, T* y,
                    Dim count);
  void (*normalize_channel)(const T* x, Statistics<T> statistics, T scale, T shift, T* y, Dim count);
  /// Turns element i and element i + pairs through angle i.
  void (*rotate)(const T* x, const T* cos, const T* sin, T* y, Dim pairs);
};

/// Contiguous elements of a row of A.
struct Segment {
  Dim offset;
  Dim length;       ///< In lanes.
  Dim skipped = 0;  ///< The rows of B before those that it meets, and after the last segment's.
};

/// B as panels of panel_width columns, which are read in whole vectors.
template <class T>
struct Panels {
  const T* first;
  Dim row_step;
  Dim panel_step;
};

/// A narrow matrix is packed only as wide as its vectors.
inline Dim packed_row_step(Dim columns, Dim lanes, Dim panel_width) {
  return std::min(panel_width, ceil_div(columns, lanes) * lanes);
}

/// The microkernel's contract: C = clamp((accumulate ? C : bias) + A B), for some strips of one height.
template <class U, class T = SumOf<U>>
struct Strips {
  const ElementOf<U>* a;
  const Dim* row_offsets;
  Dim height;  ///< From 1 to strip_height.
  Dim rows;
  Dim rows_in_sight;  ///< These, and any after them to prefetch.
  std::span<const Segment> segments;
  Panels<T> b;
  Dim columns;
  T* c;
  const Dim* c_offsets;
  const T* bias;  ///< May be null.
  bool accumulate;
  Clamp clamp;
  Dim depth;
  /// A part of the next block of B to prefetch: one step further for each row of each panel.
  const T* upcoming;
  Dim upcoming_step;
  const Rescale* rescale;  ///< If not null, the sums go through it and not to C.
  /// With 2 or 4, a row of B holds that many rows of a narrow matrix, column by column, to fill its vectors.
  Dim fold = 1;
  bool is_near = false;  ///< Whether shallow strips leave out their prefetches.
};

/// Whether the microkernel takes a `fold`.
constexpr bool folds_with(Dim lanes, size_t lane_bytes) { return lanes >= 8 && lane_bytes == 4; }

constexpr Dim kDotsAtOnce = 4;

template <class T>
struct Dots {
  std::array<const T*, kDotsAtOnce> rows;
  Dim count;
  Dim depth;
  bool accumulate;
  Dim times = 1;  ///< Each time the rows lie `step` further, and their results follow the last ones.
  Dim step = 0;
};

template <class U, class T = SumOf<U>>
struct GemmRoutines {
  Dim strip_height;
  Dim panel_width;
  Dim lanes;
  void (*multiply)(const Strips<U>& strips);  ///< Null if the CPU cannot.
  void (*rescale)(const Rescale& rescale, const Block<T>& block);
  /// y[i] = rows[i] . x; only for float and double.
  void (*dots)(const Dots<T>& dots, const T* x, T* y);
  /// Writes [panels, depth, row_step(columns)], with zeros to the end of the last column's vector.
  void (*pack)(const T* b, Dim row_stride, Dim column_stride, Dim depth, Dim columns, T* panels);
  /// y[j * y_stride + i] = x[i * x_stride + j]
  void (*transpose)(const T* x, Dim x_stride, Dim rows, Dim columns, T* y, Dim y_stride);

  [[nodiscard]] Dim row_step(Dim columns) const { return packed_row_step(columns, lanes, panel_width); }
};

enum class WindowOp : uint8_t { max, mean, weighted_sum };

/// Consecutive output pixels of a channels-last image.
template <class T>
struct WindowRun {
  WindowOp op;
  std::span<const T* const> taps;  ///< Of the first pixel's window.
  Dim channels;
  Dim pixels;
  Dim input_step;  ///< From one pixel's taps to the next one's.
  /// A power of two that fits a vector. A weighted sum passes so many neighbouring channels: in turn t, each
  /// adds to the sum of the one t places after it in its group.
  Dim group;
  const T* weights;  ///< [turns, taps, channels]
  const T* bias;     ///< May be null.
  T divisor;
  Clamp clamp;
  T* y;
};

/// Consecutive whole output rows of a channels-last image.
struct WindowBand {
  const void* const* inputs;  ///< For each row in turn, those that its windows cover, of padding too.
  float zero;                 ///< The byte that stands for 0, where they are bytes.
  Dim width;
  Dim pad_left;
  Dim dilation;
  Dim channels;
  Dim rows;
  Dim columns;
  const float* weights;        ///< [taps, channels]
  const float* bias;           ///< May be null.
  const float* const* shares;  ///< For a mean: of each row, 1 over each window's count.
  Clamp clamp;
  float* y;
  const Rescale* rescale;  ///< If not null, it gives elements of the inputs' width in place of `y`.
  const void* upcoming;    ///< The next band's new inputs, to prefetch. May be null.
};

/// Returns false if a maximum may have lost a NaN.
using Roll = bool (*)(const WindowBand& band);

/// For windows over f32, bf16 or u8 that take `size` columns of each of `rows` rows, with a stride along a
/// row or a dilation. Null unless they are of a common kind.
Roll roll_for(WindowOp op, DType type, Dim rows, Dim size, Dim stride, Dim channels);

/// The inputs along one axis that an output takes a share of.
struct Neighbours {
  std::array<Dim, 2> offsets;
  std::array<float, 2> weights;  ///< The second input is not read if its weight is 0.
};

/// Consecutive output pixels of a resized channels-last image.
template <class T>
struct Interpolation {
  Dim lines;  ///< Of the input, that it lies between: 1, 2 or 4.
  std::array<const T*, 4> starts;
  std::array<T, 4> weights;
  std::span<const Neighbours> pixels;
  Dim channels;
  T* y;
};

constexpr Dim kWinogradPoints = 16;

template <class T>
struct WindowRoutines {
  void (*slide)(const WindowRun<T>& run);
  void (*interpolate)(const Interpolation<T>& run);
  /// From a tile's 4x4 pixels to [16, channels].
  void (*winograd_input)(const T* const* pixels, Dim channels, T* points);
  /// From [16, channels] to a tile's 2x2 pixels. `bias` may be null.
  void (*winograd_output)(const T* points, Dim channels, const T* bias, Clamp clamp, T* const* pixels);
};

/// Rows of x and of g, whose columns are channels. Either each channel has a number of its own in the arrays
/// that go with them, or there is one row, which is all one channel. Where g is null, it stands for x - mean.
struct ChannelRows {
  const float* x;
  const float* g;
  Dim rows;
  Dim columns;
  bool is_one_channel;
  const float* mean;
  Dim x_stride = columns;
};

/// Values that add to a gradient: times a weight, or where `winners` holds that number.
struct Share {
  const float* values;
  float weight = 1;
  const float* winners = nullptr;
};

/// Contiguous elements of a row of B, and their place in a row of the packed panels.
struct Piece {
  Dim offset;
  Dim length;
  Dim place;
};

/// For training, which is all in f32.
struct GradientRoutines {
  /// dx = dy times the layer's slope at x. `dx` may be `dy`.
  void (*slope)(const Unary& unary, const float* x, const float* dy, float* dx, Dim count);
  /// Adds each channel's sums of g, and of g (x - mean).
  void (*add_moments)(const ChannelRows& rows, float* sums, float* products);
  /// y = a g + b (x - mean) + c. Without `a` it leaves g out, and without `b` both other terms.
  void (*blend)(const ChannelRows& rows, const float* a, const float* b, const float* c, float* y);
  /// y = the sum of the shares.
  void (*collect)(std::span<const Share> shares, float* y, Dim count);
  /// Packs the rows of B that begin at these offsets.
  void (*pack_pieces)(const float* b, std::span<const Dim> rows, std::span<const Piece> pieces,
                      Dim panel_width, float* panels);
};

const GradientRoutines& gradients();

/// For measuring the machine.
struct ProbeRoutines {
  /// Returns the operations done, all in registers.
  double (*multiply_add)(Dim rounds);
  /// `x` is whole pages.
  void (*read)(const float* x, Dim count, Dim times);
};

/// Whether some bf16 is not 0, but so small that a sum of its products could be subnormal; or, if they
/// `must_be_finite`, whether one is not.
bool has_unfit_brain_floats(const uint16_t* values, Dim count, bool must_be_finite);

/// Makes each lane of two rows' elements. A null `second` stands for zeros.
void pair_rows(const uint16_t* first, const uint16_t* second, Dim count, uint32_t* lanes);

const ProbeRoutines& probes();
const ForBothTypes<ElementwiseRoutines>& elementwise_tables();
const ForBothTypes<RowRoutines>& row_tables();
const ForBothTypes<ConversionRoutines>& conversion_tables();
using GemmTables = std::tuple<GemmRoutines<float>, GemmRoutines<double>, GemmRoutines<Pair>,
                              GemmRoutines<Quad>, GemmRoutines<SmallQuad>, GemmRoutines<BrainPair>>;
const GemmTables& gemm_tables();
const ForBothTypes<WindowRoutines>& window_tables();

template <class T>
const ElementwiseRoutines<T>& elementwise() {
  return std::get<ElementwiseRoutines<T>>(elementwise_tables());
}
template <class T>
const ConversionRoutines<T>& conversions() {
  return std::get<ConversionRoutines<T>>(conversion_tables());
}
template <class T>
const RowRoutines<T>& rows() {
  return std::get<RowRoutines<T>>(row_tables());
}
template <class T>
const GemmRoutines<T>& gemm() {
  return std::get<GemmRoutines<T>>(gemm_tables());
}
template <class T>
const WindowRoutines<T>& window() {
  return std::get<WindowRoutines<T>>(window_tables());
}

}  // namespace ulpbench::openmp::simd

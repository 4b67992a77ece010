// The vector code, on plain spans. Each table is filled on first use for the best target that the CPU has
// and --isa allows. No routine touches memory beyond its spans, and all follow IEEE on NaN and infinity.
#pragma once

#include <span>
#include <tuple>

#include "reference/layers/elementwise.h"

namespace ulpbench::openmp::simd {

template <template <class> class Routines>
using ForBothTypes = std::tuple<Routines<float>, Routines<double>>;

template <class Tables>
Tables filled_by(void (*fill)(Tables*)) {
  Tables tables;
  fill(&tables);
  return tables;
}

/// `y` may be an input.
template <class T>
struct ElementwiseRoutines {
  void (*unary)(const Unary& unary, const T* x, T* y, Dim count);
  void (*binary)(Binary::Op op, const T* a, const T* b, T* y, Dim count);
};

enum class Fold : uint8_t { sum, squares, magnitudes, max, min };

template <class T>
struct Statistics {
  T mean;
  T inverse_deviation;
};

/// `y` may be `x`.
template <class T>
struct RowRoutines {
  T (*fold)(Fold fold, const T* x, Dim count);
  void (*fold_columns)(Fold fold, const T* x, Dim rows, Dim row_stride, T* y, Dim columns);
  void (*softmax)(const T* x, T* y, Dim count, bool logarithm);
  /// The mean is taken to be 0 unless `centred`.
  Statistics<T> (*statistics)(const T* x, Dim count, float epsilon, bool centred);
  /// `shift` may be null.
  void (*normalize)(const T* x, Statistics<T> statistics, const T* scale, const T* shift, T* y, Dim count);
  void (*normalize_channel)(const T* x, Statistics<T> statistics, T scale, T shift, T* y, Dim count);
};

/// Contiguous elements of a row of A.
struct Segment {
  Dim offset;
  Dim length;
};

/// The microkernel's contract: C = (accumulate ? C : 0) + A B + bias, for 1 to strip_height rows.
template <class T>
struct Strip {
  const T* a;
  const Dim* row_offsets;
  Dim rows;
  std::span<const Segment> segments;
  Dim depth;   ///< The segments' total length.
  const T* b;  ///< As `pack` leaves it.
  Dim columns;
  T* c;
  Dim c_row_stride;
  const T* bias;  ///< May be null.
  bool accumulate;
};

template <class T>
struct GemmRoutines {
  Dim strip_height;
  Dim panel_width;
  void (*multiply)(const Strip<T>& strip);
  /// Writes [panels, depth, panel_width], with zeros after the last column.
  void (*pack)(const T* b, Dim row_stride, Dim column_stride, Dim depth, Dim columns, T* panels);
  /// y[j * y_stride + i] = x[i * x_stride + j]
  void (*transpose)(const T* x, Dim x_stride, Dim rows, Dim columns, T* y, Dim y_stride);
};

enum class WindowOp : uint8_t { max, mean, weighted_sum };

/// Consecutive output pixels of a channels-last image.
template <class T>
struct WindowRun {
  WindowOp op;
  std::span<const T* const> taps;  ///< Of the first pixel's window.
  Dim channels;
  Dim pixels;
  Dim input_step;    ///< From one pixel's taps to the next one's.
  const T* weights;  ///< [taps, channels]
  const T* bias;     ///< May be null.
  T divisor;
  T* y;
};

constexpr Dim kWinogradPoints = 16;

template <class T>
struct WindowRoutines {
  void (*slide)(const WindowRun<T>& run);
  /// From a tile's 4x4 pixels to [16, channels].
  void (*winograd_input)(const T* const* pixels, Dim channels, T* points);
  /// From [16, channels] to a tile's 2x2 pixels. `bias` may be null.
  void (*winograd_output)(const T* points, Dim channels, const T* bias, T* const* pixels);
};

/// For measuring the machine.
struct ProbeRoutines {
  /// Returns the operations done, all in registers.
  double (*multiply_add)(Dim rounds);
  /// `x` is whole pages.
  void (*read)(const float* x, Dim count, Dim times);
};

const ProbeRoutines& probes();
const ForBothTypes<ElementwiseRoutines>& elementwise_tables();
const ForBothTypes<RowRoutines>& row_tables();
const ForBothTypes<GemmRoutines>& gemm_tables();
const ForBothTypes<WindowRoutines>& window_tables();

template <class T>
const ElementwiseRoutines<T>& elementwise() {
  return std::get<ElementwiseRoutines<T>>(elementwise_tables());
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

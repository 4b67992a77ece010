#include <limits>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/window.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// Pixels done together: they share each weight's load and hide each other's latency.
constexpr int kPixelsAtOnce = 6;

template <class T, WindowOp kOp, int kPixels>
HWY_INLINE void slide_pixels(const WindowRun<T> run, Dim first) {
  const Tag<T> d;
  for_each_vector<T>(0, run.channels, [&](auto at) HWY_ATTR {
    Vector<T> start = hn::Set(d, kOp == WindowOp::max ? -std::numeric_limits<T>::infinity() : T{0});
    if (run.bias != nullptr) start = at.load(run.bias);
    Vector<T> results[kPixels];
#pragma GCC unroll 8
    for (int p = 0; p < kPixels; ++p) results[p] = start;
    for (Dim tap = 0; tap < std::ssize(run.taps); ++tap) {
      const T* const x = run.taps[tap] + first * run.input_step;
      const Vector<T> weight =
          kOp == WindowOp::weighted_sum ? at.load(run.weights + tap * run.channels) : start;
#pragma GCC unroll 8
      for (int p = 0; p < kPixels; ++p) {
        const Vector<T> value = at.load(x + p * run.input_step);
        if constexpr (kOp == WindowOp::max) results[p] = maximum(value, results[p]);
        if constexpr (kOp == WindowOp::mean) results[p] = results[p] + value;
        if constexpr (kOp == WindowOp::weighted_sum) results[p] = hn::MulAdd(value, weight, results[p]);
      }
    }
#pragma GCC unroll 8
    for (int p = 0; p < kPixels; ++p) {
      at.store(kOp == WindowOp::mean ? results[p] / hn::Set(d, run.divisor) : results[p],
               run.y + (first + p) * run.channels);
    }
  });
}

template <class T, WindowOp kOp>
void slide_as(const WindowRun<T>& run) {
  Dim pixel = 0;
  for (; pixel + kPixelsAtOnce <= run.pixels; pixel += kPixelsAtOnce)
    slide_pixels<T, kOp, kPixelsAtOnce>(run, pixel);
  for (; pixel < run.pixels; ++pixel) slide_pixels<T, kOp, 1>(run, pixel);
}

template <class T>
void slide(const WindowRun<T>& run) {
  switch (run.op) {
    case WindowOp::max: return slide_as<T, WindowOp::max>(run);
    case WindowOp::mean: return slide_as<T, WindowOp::mean>(run);
    case WindowOp::weighted_sum: return slide_as<T, WindowOp::weighted_sum>(run);
  }
}

/// B' d B, down the columns and then along the rows.
template <class T>
void winograd_input(const T* const* pixels, Dim channels, T* points) {
  for_each_vector<T>(0, channels, [=](auto at) HWY_ATTR {
    Vector<T> rows[4][4];
    for (int j = 0; j < 4; ++j) {
      const auto pixel = [&](int i) HWY_ATTR { return at.load(pixels[4 * i + j]); };
      rows[0][j] = pixel(0) - pixel(2);
      rows[1][j] = pixel(1) + pixel(2);
      rows[2][j] = pixel(2) - pixel(1);
      rows[3][j] = pixel(1) - pixel(3);
    }
    for (Dim i = 0; i < 4; ++i) {
      T* const row = points + 4 * i * channels;
      at.store(rows[i][0] - rows[i][2], row);
      at.store(rows[i][1] + rows[i][2], row + channels);
      at.store(rows[i][2] - rows[i][1], row + 2 * channels);
      at.store(rows[i][1] - rows[i][3], row + 3 * channels);
    }
  });
}

/// A' m A, likewise.
template <class T>
void winograd_output(const T* points, Dim channels, const T* bias, T* const* pixels) {
  for_each_vector<T>(0, channels, [=](auto at) HWY_ATTR {
    Vector<T> rows[2][4];
    for (Dim j = 0; j < 4; ++j) {
      const auto point = [&](Dim i) HWY_ATTR { return at.load(points + (4 * i + j) * channels); };
      rows[0][j] = point(0) + point(1) + point(2);
      rows[1][j] = point(1) - point(2) - point(3);
    }
    const Vector<T> offset = bias != nullptr ? at.load(bias) : hn::Zero(Tag<T>());
    for (Dim i = 0; i < 2; ++i) {
      at.store(rows[i][0] + rows[i][1] + rows[i][2] + offset, pixels[2 * i]);
      at.store(rows[i][1] - rows[i][2] - rows[i][3] + offset, pixels[2 * i + 1]);
    }
  });
}

template <class T>
constexpr WindowRoutines<T> kWindowRoutines = {slide<T>, winograd_input<T>, winograd_output<T>};

void fill_window(ForBothTypes<WindowRoutines>* tables) {
  *tables = {kWindowRoutines<float>, kWindowRoutines<double>};
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_window);

const ForBothTypes<WindowRoutines>& window_tables() {
  static const auto tables = filled_by(HWY_DYNAMIC_DISPATCH(fill_window));
  return tables;
}

}  // namespace ulpbench::openmp::simd
#endif

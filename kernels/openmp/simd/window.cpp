#include <cmath>
#include <limits>
#include <utility>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/window.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// Makes NaN of each maximum whose window holds one.
template <class T>
HWY_NOINLINE void restore_nans(const WindowRun<T>& run, Dim first_pixel, Dim pixels, Dim first_channel,
                               Dim channels) {
  for (const T* tap : run.taps) {
    for (Dim pixel = first_pixel; pixel < first_pixel + pixels; ++pixel) {
      for (Dim c = first_channel; c < std::min(run.channels, first_channel + channels); ++c) {
        if (std::isnan(tap[pixel * run.input_step + c]))
          run.y[pixel * run.channels + c] = std::numeric_limits<T>::quiet_NaN();
      }
    }
  }
}

/// A tile of outputs: some vectors of channels from `at` on, in consecutive pixels. Its pixels share each
/// weight's load, and all its results hide each other's latency.
template <class T, WindowOp kOp, int kPixels, int kVectors, class At>
HWY_INLINE void slide_tile(const WindowRun<T>& run, Dim first, At at) {
  constexpr int kResults = kPixels * kVectors;
  const Tag<T> d;
  const Dim step = run.input_step;
  Vector<T> results[kResults];
  // Max may drop a NaN, but a sum keeps it, and runs on other units. One sum serves two maxima.
  constexpr int kSums = kOp == WindowOp::max ? (kResults + 1) / 2 : kResults;
  Vector<T> sums[kSums];
#pragma GCC unroll 12
  for (int i = 0; i < kResults; ++i) {
    const bool has_bias = kOp == WindowOp::weighted_sum && run.bias != nullptr;
    sums[i % kSums] = has_bias ? at.load(run.bias + i % kVectors * kLanes<T>) : hn::Zero(d);
    results[i] = hn::Set(d, -std::numeric_limits<T>::infinity());
  }
  // The next tile's last tap, which no window has read yet.
  if (kPixels > 2 && !run.taps.empty()) {
#pragma GCC unroll 12
    for (int i = 0; i < kResults; ++i)
      __builtin_prefetch(run.taps.back() + (first + kPixels + i / kVectors) * step + at.first +
                         i % kVectors * kLanes<T>);
  }
  const T* weights = run.weights;
  for (const T* tap : run.taps) {
    [[maybe_unused]] Vector<T> previous = hn::Zero(d);
#pragma GCC unroll 12
    for (int i = 0; i < kResults; ++i) {
      const Dim channel = i % kVectors * kLanes<T>;
      const Vector<T> value = at.load(tap + (first + i / kVectors) * step + channel);
      if constexpr (kOp == WindowOp::max) {
        results[i] = hn::Max(value, results[i]);
        if (i % 2 == 1 || i + 1 == kResults) sums[i / 2] = sums[i / 2] + (previous + value);
        previous = value;
      } else if constexpr (kOp == WindowOp::weighted_sum) {
        sums[i] = hn::MulAdd(value, at.load(weights + channel), sums[i]);
      } else {
        sums[i] = sums[i] + value;
      }
    }
    if constexpr (kOp == WindowOp::weighted_sum) weights += run.channels;
  }
  const Clamper<T> clamp(run.clamp);
  const Vector<T> divisor = hn::Set(d, run.divisor);
  const Dim channels = run.channels;
  T* const y = run.y + first * channels;
  Vector<T> all = hn::Zero(d);
#pragma GCC unroll 12
  for (int i = 0; i < kResults; ++i) {
    if constexpr (kOp != WindowOp::max) results[i] = kOp == WindowOp::mean ? sums[i] / divisor : sums[i];
    at.store(clamp(results[i]), y + i / kVectors * channels + i % kVectors * kLanes<T>);
    if (i < kSums) all = all + sums[i % kSums];
  }
  if (kOp == WindowOp::max && !hn::AllFalse(d, hn::IsNaN(all))) [[unlikely]]
    restore_nans(run, first, kPixels, at.first, kVectors * kLanes<T>);
}

/// The channels of some pixels from `channel` on, in ever narrower tiles.
template <class T, WindowOp kOp, int kPixels, int kVectors>
HWY_NOINLINE void slide_pixels(const WindowRun<T>& run, Dim first, Dim channel = 0) {
  constexpr Dim kWidth = kVectors * kLanes<T>;
  for (; channel + kWidth <= run.channels; channel += kWidth)
    slide_tile<T, kOp, kPixels, kVectors>(run, first, Whole<T>{channel});
  if (channel == run.channels) return;
  if constexpr (kVectors > 1) {
    slide_pixels<T, kOp, kPixels, kVectors / 2>(run, first, channel);
  } else if (run.channels > kWidth) {
    // Overlapping the vector before it is quicker than a tail.
    slide_pixels<T, kOp, kPixels, 1>(run, first, run.channels - kWidth);
  } else if constexpr (kPixels > 1) {
    for (Dim p = 0; p < kPixels; ++p) slide_pixels<T, kOp, 1, 1>(run, first + p);
  } else {
    slide_tile<T, kOp, 1, 1>(run, first, Tail<T>{0, run.channels});
  }
}

template <class T, WindowOp kOp>
void slide_as(const WindowRun<T>& run) {
  Dim pixel = 0;
  if constexpr (kRegisters == 32) {
    for (; pixel + 6 <= run.pixels; pixel += 6) slide_pixels<T, kOp, 6, 2>(run, pixel);
  } else if (run.channels >= 4 * kLanes<T>) {
    // Longer runs of each pixel, which the hardware sees coming.
    for (; pixel + 2 <= run.pixels; pixel += 2) slide_pixels<T, kOp, 2, 4>(run, pixel);
  }
  for (; pixel + 4 <= run.pixels; pixel += 4) slide_pixels<T, kOp, 4, 2>(run, pixel);
  for (; pixel < run.pixels; ++pixel) slide_pixels<T, kOp, 1, 4>(run, pixel);
}

/// For each lane, the one after it in its group, which wraps around.
template <class T>
HWY_INLINE auto next_in_group(Dim group) {
  const hn::RebindToSigned<Tag<T>> d;
  const auto lanes = hn::Iota(d, 0);
  const auto within = hn::Set(d, static_cast<hn::TFromD<decltype(d)>>(group - 1));
  return hn::IndicesFromVec(Tag<T>(), hn::AndNot(within, lanes) | ((lanes + hn::Set(d, 1)) & within));
}

/// One vector of groups in consecutive pixels. The inputs keep their lanes, and the sums move on by one after
/// each turn. Several turns share each input's load.
template <class T, int kPixels, int kTurns, class At>
HWY_INLINE void mix_tile(const WindowRun<T>& run, Dim first, At at) {
  const Tag<T> d;
  const auto next = next_in_group<T>(run.group);
  const Dim step = run.input_step;
  const Dim channels = run.channels;
  const Dim turn_size = std::ssize(run.taps) * channels;
  Vector<T> sums[kPixels][kTurns];
#pragma GCC unroll 24
  for (int i = 0; i < kPixels * kTurns; ++i)
    sums[i / kTurns][i % kTurns] = i % kTurns == 0 && run.bias != nullptr ? at.load(run.bias) : hn::Zero(d);
  for (Dim turn = 0; turn < run.group; turn += kTurns) {
    const T* weights = run.weights + turn * turn_size;
    for (const T* tap : run.taps) {
      Vector<T> factors[kTurns];
#pragma GCC unroll 4
      for (int t = 0; t < kTurns; ++t) factors[t] = at.load(weights + t * turn_size);
#pragma GCC unroll 6
      for (int p = 0; p < kPixels; ++p) {
        const Vector<T> value = at.load(tap + (first + p) * step);
#pragma GCC unroll 4
        for (int t = 0; t < kTurns; ++t) sums[p][t] = hn::MulAdd(value, factors[t], sums[p][t]);
      }
      weights += channels;
    }
#pragma GCC unroll 24
    for (int i = 0; i < kPixels * kTurns; ++i) {
      Vector<T>& total = sums[i / kTurns][0];
      if (i % kTurns > 0) total = total + std::exchange(sums[i / kTurns][i % kTurns], hn::Zero(d));
      total = hn::TableLookupLanes(total, next);
    }
  }
  const Clamper<T> clamp(run.clamp);
  T* const y = run.y + first * channels;
#pragma GCC unroll 6
  for (int p = 0; p < kPixels; ++p) at.store(clamp(sums[p][0]), y + p * channels);
}

/// The pixels from `pixel` on, in ever lower tiles.
template <class T, int kTurns, int kPixels = 6>
HWY_NOINLINE void mix_pixels(const WindowRun<T>& run, Dim pixel = 0) {
  for (; pixel + kPixels <= run.pixels; pixel += kPixels)
    for_each_vector<T>(0, run.channels,
                       [&](auto at) HWY_ATTR { mix_tile<T, kPixels, kTurns>(run, pixel, at); });
  if constexpr (kPixels > 1) {
    if (pixel < run.pixels) mix_pixels<T, kTurns, (kPixels + 1) / 2>(run, pixel);
  }
}

template <class T>
void slide(const WindowRun<T>& run) {
  if constexpr (kLanes<T> > 1) {
    if (run.group > 1) return run.group > 2 ? mix_pixels<T, kRegisters / 8>(run) : mix_pixels<T, 2>(run);
  }
  switch (run.op) {
    case WindowOp::max: return slide_as<T, WindowOp::max>(run);
    case WindowOp::mean: return slide_as<T, WindowOp::mean>(run);
    case WindowOp::weighted_sum: return slide_as<T, WindowOp::weighted_sum>(run);
  }
}

template <class T, int kLines, int kSides>
HWY_INLINE void interpolate_pixel(const Interpolation<T>& run, Neighbours pixel, T* y) {
  constexpr int kInputs = kLines * kSides;
  constexpr Dim kLead = kStoreLeadBytes / sizeof(T);
  const T* inputs[kInputs];
  Vector<T> weights[kInputs];
#pragma GCC unroll 8
  for (int i = 0; i < kInputs; ++i) {
    inputs[i] = run.starts[i / kSides] + pixel.offsets[i % kSides];
    weights[i] = hn::Set(Tag<T>(), run.weights[i / kSides] * pixel.weights[i % kSides]);
  }
  for_each_vector<T>(0, run.channels, [&](auto at) HWY_ATTR {
    Vector<T> sum = at.load(inputs[0]) * weights[0];
#pragma GCC unroll 8
    for (int i = 1; i < kInputs; ++i) sum = hn::MulAdd(at.load(inputs[i]), weights[i], sum);
    __builtin_prefetch(y + at.first + kLead);
    at.store(sum, y);
  });
}

template <class T, int kLines = 4>
void interpolate(const Interpolation<T>& run) {
  if constexpr (kLines > 1) {
    if (run.lines < kLines) return interpolate<T, kLines / 2>(run);
  }
  T* y = run.y;
  for (const Neighbours& pixel : run.pixels) {
    pixel.weights[1] == 0 ? interpolate_pixel<T, kLines, 1>(run, pixel, y)
                          : interpolate_pixel<T, kLines, 2>(run, pixel, y);
    y += run.channels;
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
void winograd_output(const T* points, Dim channels, const T* bias, Clamp limits, T* const* pixels) {
  const Clamper<T> clamp(limits);
  for_each_vector<T>(0, channels, [=](auto at) HWY_ATTR {
    Vector<T> rows[2][4];
    for (Dim j = 0; j < 4; ++j) {
      const auto point = [&](Dim i) HWY_ATTR { return at.load(points + (4 * i + j) * channels); };
      rows[0][j] = point(0) + point(1) + point(2);
      rows[1][j] = point(1) - point(2) - point(3);
    }
    const Vector<T> offset = bias != nullptr ? at.load(bias) : hn::Zero(Tag<T>());
    for (Dim i = 0; i < 2; ++i) {
      at.store(clamp(rows[i][0] + rows[i][1] + rows[i][2] + offset), pixels[2 * i]);
      at.store(clamp(rows[i][1] - rows[i][2] - rows[i][3] + offset), pixels[2 * i + 1]);
    }
  });
}

template <class T>
constexpr WindowRoutines<T> kWindowRoutines = {slide<T>, interpolate<T>, winograd_input<T>,
                                               winograd_output<T>};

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

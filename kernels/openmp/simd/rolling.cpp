// Small square windows, rolled along a row for one vector of channels. Each column of inputs is loaded once
// and joins every window that is open over it, and the weights stay in registers.
#include <limits>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/rolling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

template <int kSize, int kStride>
class OpenSums {
 public:
  static constexpr float kPadding = 0;

  HWY_INLINE OpenSums(const WindowBand& band, Whole<float> at)
      : start_(band.bias != nullptr ? at.load(band.bias) : hn::Zero(Tag<float>())) {
#pragma GCC unroll 25
    for (int i = 0; i < kSize * kSize; ++i)
      weights_[i / kSize][i % kSize] = at.load(band.weights + i * band.channels);
  }

  [[nodiscard]] HWY_INLINE Vector<float> start() const { return start_; }

  /// `tap` is the column's place in the oldest window.
  template <class Load, size_t kOpen>
  HWY_INLINE void add_column(const Load& load, int tap, Vector<float> (&open)[kOpen]) {
#pragma GCC unroll 5
    for (int row = 0; row < kSize; ++row) {
      const Vector<float> value = load(row);
#pragma GCC unroll 5
      for (int i = 0; i * kStride <= tap; ++i)
        open[i] = hn::MulAdd(value, weights_[row][tap - i * kStride], open[i]);
    }
  }

  [[nodiscard]] HWY_INLINE bool is_sound() const { return true; }

 private:
  Vector<float> start_;
  Vector<float> weights_[kSize][kSize];
};

template <int kSize, int kStride>
class OpenMaxima {
 public:
  static constexpr float kPadding = -std::numeric_limits<float>::infinity();

  HWY_INLINE OpenMaxima(const WindowBand& /*band*/, Whole<float> /*at*/) {}

  [[nodiscard]] HWY_INLINE Vector<float> start() const { return hn::Set(Tag<float>(), kPadding); }

  template <class Load, size_t kOpen>
  HWY_INLINE void add_column(const Load& load, int tap, Vector<float> (&open)[kOpen]) {
    Vector<float> largest = load(0);
    Vector<float> sum = largest;
#pragma GCC unroll 5
    for (int row = 1; row < kSize; ++row) {
      const Vector<float> value = load(row);
      largest = hn::Max(largest, value);
      sum = sum + value;
    }
    all_ = all_ + sum;
#pragma GCC unroll 5
    for (int i = 0; i * kStride <= tap; ++i) open[i] = hn::Max(open[i], largest);
  }

  /// Max may drop a NaN, but a sum keeps it.
  [[nodiscard]] HWY_INLINE bool is_sound() const { return hn::AllFalse(Tag<float>(), hn::IsNaN(all_)); }

 private:
  Vector<float> all_ = hn::Zero(Tag<float>());
};

template <template <int, int> class Windows, int kSize, int kStride>
HWY_NOINLINE HWY_FLATTEN bool roll_channels(const WindowBand& band, Whole<float> at, const float*& upcoming) {
  constexpr int kOpen = (kSize + kStride - 1) / kStride;
  constexpr Dim kInputsPerOutput = kLanes<float> * kStride * kStride;
  Windows<kSize, kStride> windows(band, at);
  const Clamper<float> clamp(band.clamp);
  const Vector<float> padding = hn::Set(Tag<float>(), Windows<kSize, kStride>::kPadding);
  const Dim channels = band.channels;
  const Dim row_size = band.width * channels;
  const float* ahead = upcoming;
  float* y = band.y;
  for (Dim row = 0; row < band.rows; ++row) {
    const float* rows[kSize];
#pragma GCC unroll 5
    for (int i = 0; i < kSize; ++i) rows[i] = band.inputs[row * kStride + i] + at.first;
    Vector<float> open[kOpen];
#pragma GCC unroll 5
    for (int i = 0; i < kOpen; ++i) open[i] = windows.start();
    Dim column = -band.pad_left * channels;
    const auto add_column = [&](int tap) HWY_ATTR {
      if (column >= 0 && column < row_size) [[likely]] {
        windows.add_column([&](int i) HWY_ATTR { return hn::LoadU(Tag<float>(), rows[i] + column); }, tap,
                           open);
      } else {
        windows.add_column([&](int) HWY_ATTR { return padding; }, tap, open);
      }
      column += channels;
    };
#pragma GCC unroll 5
    for (int tap = 0; tap < kSize - kStride; ++tap) add_column(tap);
    for (Dim left = band.columns; left > 0; --left, y += channels) {
      prefetch(ahead, kInputsPerOutput);
      ahead += kInputsPerOutput;
#pragma GCC unroll 2
      for (int tap = kSize - kStride; tap < kSize; ++tap) add_column(tap);
      at.store(clamp(open[0]), y);
#pragma GCC unroll 5
      for (int i = 0; i < kOpen; ++i) open[i] = i + 1 < kOpen ? open[(i + 1) % kOpen] : windows.start();
    }
  }
  upcoming = ahead;
  return windows.is_sound();
}

template <template <int, int> class Windows, int kSize, int kStride>
bool roll(const WindowBand& band) {
  const float* upcoming = band.upcoming;
  bool sound = true;
  // The last vector overlaps the one before it.
  for (Dim channel = 0; channel < band.channels && sound; channel += kLanes<float>) {
    const Whole<float> at{std::min(channel, band.channels - kLanes<float>)};
    sound = roll_channels<Windows, kSize, kStride>(band, at, upcoming);
  }
  return sound;
}

Roll find_roll(WindowOp op, Dim size, Dim stride, Dim channels) {
  if (channels < kLanes<float> || stride > 2) return nullptr;
  const bool sums = op == WindowOp::weighted_sum;
  if (sums && size == 3) return stride == 1 ? roll<OpenSums, 3, 1> : roll<OpenSums, 3, 2>;
  if (sums && size == 5) return stride == 1 ? roll<OpenSums, 5, 1> : roll<OpenSums, 5, 2>;
  if (op == WindowOp::max && size == 3) return stride == 1 ? roll<OpenMaxima, 3, 1> : roll<OpenMaxima, 3, 2>;
  return nullptr;
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(find_roll);

Roll roll_for(WindowOp op, Dim size, Dim stride, Dim channels) {
  return HWY_DYNAMIC_DISPATCH(find_roll)(op, size, stride, channels);
}

}  // namespace ulpbench::openmp::simd
#endif

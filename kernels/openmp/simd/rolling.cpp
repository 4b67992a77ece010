// Small windows, rolled along a row for a few vectors of channels. Each column of inputs is loaded once
// and joins every window that is open over it, and the weights stay in registers.
#include <bit>
#include <limits>
#include <utility>

#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"
#include "kernels/openmp/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/rolling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/rescale-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

template <int kRows, int kSize, int kStride>
class OpenSums {
 public:
  static constexpr float kPadding = 0;
  static constexpr int kRegistersTaken = kRows * kSize + kSize + 1;

  HWY_INLINE OpenSums(const WindowBand& band, Whole<float> at)
      : start_(band.bias != nullptr ? at.load(band.bias) : hn::Zero(Tag<float>())) {
#pragma GCC unroll 49
    for (int i = 0; i < kRows * kSize; ++i)
      weights_[i / kSize][i % kSize] = at.load(band.weights + i * band.channels);
    for (int i = 0; i < kRows * kSize && band.zero != 0; ++i)
      start_ =
          hn::NegMulAdd(hn::Set(Tag<float>(), band.zero), at.load(band.weights + i * band.channels), start_);
  }

  [[nodiscard]] HWY_INLINE Vector<float> start() const { return start_; }

  /// `tap` is the column's place in the oldest window.
  template <class Load, size_t kOpen>
  HWY_INLINE void add_column(const Load& load, int tap, Vector<float> (&open)[kOpen]) {
#pragma GCC unroll 9
    for (int row = 0; row < kRows; ++row) {
      const Vector<float> value = load(row);
#pragma GCC unroll 9
      for (int i = 0; i * kStride <= tap; ++i)
        open[i] = hn::MulAdd(value, weights_[row][tap - i * kStride], open[i]);
    }
  }

  [[nodiscard]] HWY_INLINE bool is_sound() const { return true; }

 private:
  Vector<float> start_;
  Vector<float> weights_[kRows][kSize];
};

template <int kRows, int kSize, int kStride>
class OpenMeans {
 public:
  static constexpr float kPadding = 0;
  static constexpr int kRegistersTaken = kSize;

  HWY_INLINE OpenMeans(const WindowBand& /*band*/, Whole<float> /*at*/) {}

  [[nodiscard]] HWY_INLINE Vector<float> start() const { return hn::Zero(Tag<float>()); }

  template <class Load, size_t kOpen>
  HWY_INLINE void add_column(const Load& load, int tap, Vector<float> (&open)[kOpen]) {
    Vector<float> sum = load(0);
#pragma GCC unroll 9
    for (int row = 1; row < kRows; ++row) sum = sum + load(row);
#pragma GCC unroll 9
    for (int i = 0; i * kStride <= tap; ++i) open[i] = open[i] + sum;
  }

  [[nodiscard]] HWY_INLINE bool is_sound() const { return true; }
};

template <int kRows, int kSize, int kStride>
class OpenMaxima {
 public:
  static constexpr float kPadding = -std::numeric_limits<float>::infinity();
  static constexpr int kRegistersTaken = kSize + 1;

  HWY_INLINE OpenMaxima(const WindowBand& /*band*/, Whole<float> /*at*/) {}

  [[nodiscard]] HWY_INLINE Vector<float> start() const { return hn::Set(Tag<float>(), kPadding); }

  template <class Load, size_t kOpen>
  HWY_INLINE void add_column(const Load& load, int tap, Vector<float> (&open)[kOpen]) {
    Vector<float> largest = load(0);
    Vector<float> sum = largest;
#pragma GCC unroll 9
    for (int row = 1; row < kRows; ++row) {
      const Vector<float> value = load(row);
      largest = hn::Max(largest, value);
      sum = sum + value;
    }
    all_ = all_ + sum;
#pragma GCC unroll 9
    for (int i = 0; i * kStride <= tap; ++i) open[i] = hn::Max(open[i], largest);
  }

  /// Max may drop a NaN, but a sum keeps it.
  [[nodiscard]] HWY_INLINE bool is_sound() const { return hn::AllFalse(Tag<float>(), hn::IsNaN(all_)); }

 private:
  Vector<float> all_ = hn::Zero(Tag<float>());
};

HWY_INLINE Vector<float> load_floats(const float* x) { return hn::LoadU(Tag<float>(), x); }
HWY_INLINE Vector<float> load_floats(const uint16_t* x) {
  const hn::Rebind<hwy::bfloat16_t, Tag<float>> narrow;
  return hn::PromoteTo(Tag<float>(), hn::LoadU(narrow, reinterpret_cast<const hwy::bfloat16_t*>(x)));
}
HWY_INLINE Vector<float> load_floats(const uint8_t* x) {
  const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Tag<float>>(), x);
  return hn::ConvertTo(Tag<float>(), hn::PromoteTo(Tag<int32_t>(), bytes));
}

/// With a dilation, the windows that share columns make one run along the row.
template <class Input, template <int, int, int> class Windows, int kRows, int kSize, int kStride,
          int... kVectors>
HWY_NOINLINE HWY_FLATTEN bool roll_channels(const WindowBand& stated, Dim channel, const Input*& upcoming,
                                            std::integer_sequence<int, kVectors...> /*numbers*/) {
  using Open = Windows<kRows, kSize, kStride>;
  constexpr int kOpen = (kSize + kStride - 1) / kStride;
  constexpr int kCount = sizeof...(kVectors);
  constexpr Dim kInputsPerOutput = kCount * kLanes<float> * kStride * kStride;
  constexpr bool kNarrow = std::is_integral_v<Input>;
  const WindowBand band = stated;  // A store of bytes could change anything else.
  const auto at = [channel](int v) { return Whole<float>{channel + v * kLanes<float>}; };
  Open windows[] = {Open(band, at(kVectors))...};
  const Clamper<float> clamp(band.clamp);
  const Vector<float> padding = hn::Set(Tag<float>(), kNarrow ? band.zero : Open::kPadding);
  Input* const narrow =
      kNarrow && band.rescale != nullptr ? reinterpret_cast<Input*>(band.rescale->y) : nullptr;
  const Vector<float> factors[] = {narrow != nullptr ? at(kVectors).load(band.rescale->factors) : padding...};
  const Vector<float> offsets[] = {narrow != nullptr ? at(kVectors).load(band.rescale->offsets) : padding...};
  const Rescaler rescaled(narrow != nullptr ? *band.rescale : Rescale{});
  const Dim step = band.channels * band.dilation;
  const auto row_size = static_cast<size_t>(band.width * band.channels);
  const Input* ahead = upcoming;
  for (Dim row = 0; row < band.rows; ++row) {
    const Input* rows[kRows];
#pragma GCC unroll 9
    for (int i = 0; i < kRows; ++i)
      rows[i] = static_cast<const Input*>(band.inputs[row * kRows + i]) + channel;
    const Dim end = (row + 1) * band.columns * band.channels;
    for (Dim first = 0; first < std::min(band.dilation, band.columns); ++first) {
      Vector<float> open[kCount][kOpen];
#pragma GCC unroll 9
      for (int i = 0; i < kOpen; ++i) ((open[kVectors][i] = windows[kVectors].start()), ...);
      Dim column = (first - band.pad_left) * band.channels;
      const auto add_column = [&](int tap) HWY_ATTR {
        if (static_cast<size_t>(column) < row_size) [[likely]] {
          (windows[kVectors].add_column(
               [&](int i) HWY_ATTR { return load_floats(rows[i] + column + kVectors * kLanes<float>); }, tap,
               open[kVectors]),
           ...);
        } else {
          (windows[kVectors].add_column([&](int) HWY_ATTR { return padding; }, tap, open[kVectors]), ...);
        }
        column += step;
      };
#pragma GCC unroll 9
      for (int tap = 0; tap < kSize - kStride; ++tap) add_column(tap);
      Dim window = first;
      for (Dim y = (row * band.columns + first) * band.channels; y < end;
           y += step, window += band.dilation) {
        if (ahead != nullptr) {
          prefetch(ahead, kInputsPerOutput);
          ahead += kInputsPerOutput;
        }
#pragma GCC unroll 2
        for (int tap = kSize - kStride; tap < kSize; ++tap) add_column(tap);
        const auto close_oldest = [&]<int kVector>(Vector<float>(&own)[kOpen]) HWY_ATTR {
          if constexpr (std::is_same_v<Open, OpenMeans<kRows, kSize, kStride>>)
            own[0] = own[0] * hn::Set(Tag<float>(), band.shares[row][window]);
          if (narrow == nullptr) {
            at(kVector).store(clamp(own[0]), band.y + y);
          } else if constexpr (sizeof(Input) == 1) {
            at(kVector).store(to_bytes(rescaled(own[0], factors[kVector], offsets[kVector])), narrow + y);
          } else if constexpr (sizeof(Input) == 2) {
            at(kVector).store(to_brain_floats(rescaled(own[0], factors[kVector], offsets[kVector])),
                              narrow + y);
          }
#pragma GCC unroll 9
          for (int i = 0; i < kOpen; ++i)
            own[i] = i + 1 < kOpen ? own[(i + 1) % kOpen] : windows[kVector].start();
        };
        (close_oldest.template operator()<kVectors>(open[kVectors]), ...);
      }
    }
  }
  upcoming = ahead;
  return (windows[kVectors].is_sound() && ...);
}

template <class Input, template <int, int, int> class Windows, int kRows, int kSize, int kStride>
bool roll(const WindowBand& band) {
  // As many as the registers hold: a single cache line of each pixel is slow to fetch.
  constexpr int kMost =
      std::is_integral_v<Input>
          ? 1
          : std::clamp((kRegisters - 4) / Windows<kRows, kSize, kStride>::kRegistersTaken, 1, 8);
  constexpr int kWidest = std::bit_floor(unsigned{kMost});
  const auto* upcoming = static_cast<const Input*>(band.upcoming);
  bool sound = true;
  Dim channel = 0;
  const auto roll_from = [&]<int kVectors>(Dim first) HWY_ATTR {
    sound = sound && roll_channels<Input, Windows, kRows, kSize, kStride>(
                         band, first, upcoming, std::make_integer_sequence<int, kVectors>());
  };
  const auto roll_while_left = [&]<int kVectors>() HWY_ATTR {
    for (; channel + kVectors * kLanes<float> <= band.channels; channel += kVectors * kLanes<float>)
      roll_from.template operator()<kVectors>(channel);
  };
  if constexpr (std::is_same_v<Input, float> && kWidest == 1 && 2 * kLanes<float> == kLine<float> &&
                kRows == 3 && kSize == 3) {
    // Whole lines repay keeping the weights in memory where the image is far, or where its pixels lie so that
    // they crowd into a few sets of the cache.
    constexpr Dim kCrowdingChannels = 128;
    const bool is_crowded = band.channels % kCrowdingChannels == 0;
    if (is_crowded && band.dilation == 1) roll_while_left.template operator()<4>();
    if (is_crowded || upcoming != nullptr) roll_while_left.template operator()<2>();
  }
  roll_while_left.template operator()<kWidest>();
  roll_while_left.template operator()<std::max(kWidest / 2, 1)>();
  roll_while_left.template operator()<1>();
  // The last vector overlaps the one before it.
  if (channel < band.channels) roll_from.template operator()<1>(band.channels - kLanes<float>);
  return sound;
}

template <class Input, template <int, int, int> class Windows>
Roll roll_of_size(Dim rows, Dim size, Dim stride) {
  constexpr bool kWeighs = std::is_same_v<Windows<3, 3, 1>, OpenSums<3, 3, 1>>;
  const auto is = [&](Dim height, Dim width) { return rows == height && size == width; };
  if (is(3, 3)) return stride == 1 ? roll<Input, Windows, 3, 3, 1> : roll<Input, Windows, 3, 3, 2>;
  if (is(5, 5) && stride == 1) return roll<Input, Windows, 5, 5, 1>;
  if constexpr (!kWeighs) {
    if (is(2, 2) && stride == 2) return roll<Input, Windows, 2, 2, 2>;
  } else {
    if (is(5, 5)) return roll<Input, Windows, 5, 5, 2>;
    if (is(7, 7) && stride == 1) return roll<Input, Windows, 7, 7, 1>;
    if (is(3, 1) && stride == 1) return roll<Input, Windows, 3, 1, 1>;
    if (is(5, 1) && stride == 1) return roll<Input, Windows, 5, 1, 1>;
    if (is(9, 3)) return stride == 1 ? roll<Input, Windows, 9, 3, 1> : roll<Input, Windows, 9, 3, 2>;
  }
  return nullptr;
}

Roll find_roll(WindowOp op, DType type, Dim rows, Dim size, Dim stride, Dim channels) {
  if (channels < kLanes<float> || stride > 2) return nullptr;
  if (type != DType::f32 && op != WindowOp::weighted_sum) return nullptr;
  if (type == DType::u8) return roll_of_size<uint8_t, OpenSums>(rows, size, stride);
  if (type == DType::bf16) return roll_of_size<uint16_t, OpenSums>(rows, size, stride);
  switch (op) {
    case WindowOp::max: return roll_of_size<float, OpenMaxima>(rows, size, stride);
    case WindowOp::mean: return roll_of_size<float, OpenMeans>(rows, size, stride);
    default: return roll_of_size<float, OpenSums>(rows, size, stride);
  }
}

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(find_roll);

Roll roll_for(WindowOp op, DType type, Dim rows, Dim size, Dim stride, Dim channels) {
  Roll roll = HWY_DYNAMIC_DISPATCH(find_roll)(op, type, rows, size, stride, channels);
#if HWY_TARGETS & HWY_AVX2
  // Too few channels for a vector may fill a narrower one.
  if (roll == nullptr && target_name() == "avx512")
    roll = N_AVX2::find_roll(op, type, rows, size, stride, channels);
#endif
  return roll;
}

}  // namespace ulpbench::openmp::simd
#endif

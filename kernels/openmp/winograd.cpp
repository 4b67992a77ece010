#include "kernels/openmp/winograd.h"

#include <cmath>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

constexpr Dim kPoints = simd::kWinogradPoints;
constexpr Dim kTaps = 9;

/// With fewer, the transforms' own roundings outweigh what the direct sum is allowed.
constexpr Dim kFewestChannels = 16;

/// Limits on the data, where a row is one pixel's or one tap's channels. The rows' norms may differ by this
/// factor at most...
constexpr double kWidestSpread = 4;
/// ...no few channels may carry a row, measured as mean |x| / rms, which is 0.8 for normal data...
constexpr double kLeastEvenness = 0.45;
/// ...and no product may come near overflow or underflow.
constexpr double kLargestNorm = 1e15;

template <class T>
bool is_narrow(const T* data, Dim rows, Dim length) {
  double least = kLargestNorm;
  double most = 0;
  bool even = true;
#pragma omp parallel for reduction(min : least) reduction(max : most) reduction(&& : even)
  for (Dim row = 0; row < rows; ++row) {
    const double norm = std::sqrt(simd::rows<T>().fold(simd::Fold::squares, data + row * length, length));
    const double magnitudes = simd::rows<T>().fold(simd::Fold::magnitudes, data + row * length, length);
    even = even && magnitudes >= kLeastEvenness * norm * std::sqrt(length);
    least = std::min(least, norm);
    most = std::max(most, norm);
  }
  return even && most <= kWidestSpread * least && most < kLargestNorm && least > 1 / kLargestNorm;
}

/// u [16, filters, channels] = G w G'
template <class T>
void transform_filters(const WinogradConv<T>& conv, T* u) {
  const auto stretch = [](T a, T b, T c) { return std::array<T, 4>{a, (a + b + c) / 2, (a - b + c) / 2, c}; };
  for_each_item(conv.filters, kPoints * conv.channels, [&](Dim filter) {
    for (Dim c = 0; c < conv.channels; ++c) {
      const auto tap = [&](Dim i) { return conv.w[(filter * kTaps + i) * conv.channels + c]; };
      const std::array columns = {stretch(tap(0), tap(3), tap(6)), stretch(tap(1), tap(4), tap(7)),
                                  stretch(tap(2), tap(5), tap(8))};
      for (Dim i = 0; i < 4; ++i) {
        const std::array row = stretch(columns[0][i], columns[1][i], columns[2][i]);
        for (Dim j = 0; j < 4; ++j) u[((4 * i + j) * conv.filters + filter) * conv.channels + c] = row[j];
      }
    }
  });
}

template <class T>
class Winograd {
 public:
  Winograd(const WinogradConv<T>& conv, const Result<T>& result, Plan<T>& plan)
      : conv_(conv),
        result_(result),
        tiles_down_(ceil_div(conv.height.output, 2)),
        tiles_across_(ceil_div(conv.width.output, 2)),
        tiles_(conv.batch * tiles_down_ * tiles_across_),
        zeros_(plan.allocate(conv.channels)),
        discarded_(plan.allocate(thread_count() * conv.filters)),
        u_(plan.allocate(kPoints * conv.filters * conv.channels)),
        v_(plan.allocate(tiles_ * kPoints * conv.channels)),
        m_(plan.allocate(tiles_ * kPoints * conv.filters)),
        prepacked_(plan.may_prepack(1)),
        products_({evenly_spaced(tiles_, kPoints * conv.channels),
                   {{0, conv.channels}},
                   conv.filters,
                   1,
                   conv.channels,
                   kPoints * conv.filters},
                  batch(), prepacked_ ? Packing::ahead : Packing::by_block, plan) {
    std::fill_n(zeros_, conv.channels, T{0});
    if (!prepacked_) return;
    filters_suit_ = prepare_filters();
    if (filters_suit_) products_.pack();
  }

  /// Returns false, and writes nothing, if the data does not suit.
  [[nodiscard]] bool run() const {
    if (!is_narrow(conv_.x, conv_.batch * conv_.height.input * conv_.width.input, conv_.channels) ||
        !(prepacked_ ? filters_suit_ : prepare_filters())) {
      return false;
    }
    for_each_item(tiles_, kPoints * conv_.channels, [&](Dim tile) { transform_input(tile); });
    products_.run();
    for_each_item(tiles_, kPoints * conv_.filters, [&](Dim tile) { transform_output(tile); });
    return true;
  }

 private:
  [[nodiscard]] std::vector<Product<T>> batch() const {
    std::vector<Product<T>> products;
    for (Dim point = 0; point < kPoints; ++point) {
      products.push_back({v_ + point * conv_.channels, u_ + point * conv_.filters * conv_.channels,
                          m_ + point * conv_.filters});
    }
    return products;
  }

  [[nodiscard]] bool prepare_filters() const {
    if (!is_narrow(conv_.w, conv_.filters * kTaps, conv_.channels)) return false;
    transform_filters(conv_, u_);
    return true;
  }

  /// The pixel at (down, across) from a tile's corner in an image of that size, if the image has it.
  [[nodiscard]] std::optional<Dim> pixel(Dim tile, Dim down, Dim across, Dim height, Dim width) const {
    const Dim row = tile / tiles_across_ % tiles_down_ * 2 + down;
    const Dim column = tile % tiles_across_ * 2 + across;
    if (row < 0 || row >= height || column < 0 || column >= width) return std::nullopt;
    return (tile / (tiles_across_ * tiles_down_) * height + row) * width + column;
  }

  void transform_input(Dim tile) const {
    std::array<const T*, kPoints> pixels;
    for (Dim i = 0; i < kPoints; ++i) {
      const auto at = pixel(tile, i / 4 - conv_.height.pad_begin, i % 4 - conv_.width.pad_begin,
                            conv_.height.input, conv_.width.input);
      pixels[i] = at ? conv_.x + *at * conv_.channels : zeros_;
    }
    simd::window<T>().winograd_input(pixels.data(), conv_.channels, v_ + tile * kPoints * conv_.channels);
  }

  void transform_output(Dim tile) const {
    T* const discarded = discarded_ + thread_index() * conv_.filters;
    std::array<T*, 4> pixels;
    for (Dim i = 0; i < 4; ++i) {
      const auto at = pixel(tile, i / 2, i % 2, conv_.height.output, conv_.width.output);
      pixels[i] = at ? result_.data + *at * conv_.filters : discarded;
    }
    simd::window<T>().winograd_output(m_ + tile * kPoints * conv_.filters, conv_.filters, conv_.bias,
                                      pixels.data());
    for (const T* done : pixels) {
      if (done != discarded) result_.finish(done, conv_.filters);
    }
  }

  WinogradConv<T> conv_;
  Result<T> result_;
  Dim tiles_down_;
  Dim tiles_across_;
  Dim tiles_;
  T* zeros_;
  T* discarded_;
  T* u_;  ///< Transformed filters.
  T* v_;  ///< Transformed tiles, [tiles, 16, channels].
  T* m_;  ///< Their products, [tiles, 16, filters].
  bool prepacked_;
  bool filters_suit_ = false;
  Products<T> products_;
};

}  // namespace

bool suits_winograd(const Conv& conv, const Problem& problem) {
  const Shape& x = problem.input(0).shape;
  const Shape& w = problem.input(1).shape;
  if (conv.algorithm != Conv::Algorithm::winograd || conv.group != 1 || rank(x) != 4) return false;
  // With more padding than this, some windows hold too few pixels to bear their tile's error.
  const auto fits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad_begin <= 1 &&
           axis.pad_end <= 1 && axis.input >= 2;
  };
  return x[1] >= kFewestChannels && !multiplies_integers(problem) &&
         std::ranges::all_of(conv.axes(x, w), fits);
}

template <class T>
void add_winograd(const WinogradConv<T>& conv, const Result<T>& result,
                  const std::function<void()>& add_direct, Plan<T>& plan) {
  plan.add([winograd = Winograd<T>(conv, result, plan), direct = plan.set_aside(add_direct),
            direct_core = plan.core, &plan] {
    const bool suited = winograd.run();
    if (!suited) direct();
    plan.core = suited ? "winograd_2x3" : direct_core;
  });
}

template void add_winograd(const WinogradConv<float>&, const Result<float>&, const std::function<void()>&,
                           Plan<float>&);
template void add_winograd(const WinogradConv<double>&, const Result<double>&, const std::function<void()>&,
                           Plan<double>&);

}  // namespace ulpbench::openmp

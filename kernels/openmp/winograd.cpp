#include "kernels/openmp/winograd.h"

#include <cmath>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/lanes.h"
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

/// Tiles that a thread takes through all three steps at once: enough strips to repay fetching the filters.
constexpr Dim kFewestTilesAtOnce = 24;
/// Keeps the rows of a strip out of each other's cache sets.
constexpr Dim kRowPadding = 16;

template <class T>
bool is_narrow(const T* data, Dim rows, Dim length) {
  double least = kLargestNorm * kLargestNorm;
  double most = 0;
  bool even = true;
  const auto fold = simd::rows<T>().fold;
#pragma omp parallel for reduction(min : least) reduction(max : most) reduction(&& : even)
  for (Dim row = 0; row < rows; ++row) {
    if (!even) continue;
    const double squares = fold(simd::Fold::squares, data + row * length, length);
    const double magnitudes = fold(simd::Fold::magnitudes, data + row * length, length);
    even = magnitudes * magnitudes >= kLeastEvenness * kLeastEvenness * squares * static_cast<double>(length);
    least = std::min(least, squares);
    most = std::max(most, squares);
  }
  return even && std::sqrt(most / least) <= kWidestSpread && std::sqrt(most) < kLargestNorm &&
         std::sqrt(least) > 1 / kLargestNorm;
}

/// Sparse filters could miss just the channels that a sparse pixel has, where their neighbours do not.
template <class T>
bool has_few_zeros(const T* data, Dim rows, Dim length) {
  constexpr T kNegligible = 0x1p-10;
  bool few = true;
#pragma omp parallel for reduction(&& : few)
  for (Dim row = 0; row < rows; ++row) {
    const T* const first = data + row * length;
    const T small =
        kNegligible * simd::rows<T>().fold(simd::Fold::magnitudes, first, length) / static_cast<T>(length);
    few = few && std::count_if(first, first + length, [&](T w) { return std::abs(w) < small; }) <= length / 8;
  }
  return few;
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

/// With few tiles, all of them: then the threads share out each step, and each reads only its share of the
/// filters.
Dim tiles_at_once(Dim tiles, Dim bytes_per_tile) {
  const Dim fitting = std::max(kFewestTilesAtOnce, block_bytes() / bytes_per_tile / 6 * 6);
  if (tiles < 2 * kFewestTilesAtOnce * thread_count()) return tiles;
  return ceil_div(tiles, ceil_div(tiles, fitting * thread_count()) * thread_count());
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
        v_stride_(kPoints * conv.channels + kRowPadding),
        m_stride_(kPoints * conv.filters + kRowPadding),
        block_(tiles_at_once(tiles_, (v_stride_ + m_stride_) * Dim{sizeof(T)})),
        zeros_(plan.allocate(conv.channels)),
        discarded_(plan.allocate(thread_count() * conv.filters)),
        u_(plan.allocate(kPoints * conv.filters * conv.channels)),
        v_(plan.allocate((block_ < tiles_ ? block_ * thread_count() : tiles_) * v_stride_)),
        m_(plan.allocate((block_ < tiles_ ? block_ * thread_count() : tiles_) * m_stride_)),
        prepacked_(plan.may_prepack(1)),
        products_({evenly_spaced(block_, v_stride_),
                   {{0, conv.channels}},
                   conv.filters,
                   1,
                   conv.channels,
                   m_stride_},
                  batch(), Packing::ahead, plan.arena) {
    std::fill_n(zeros_, conv.channels, T{0});
    filters_suit_ = prepacked_ && prepare_filters();
  }

  /// Returns false, and writes nothing, if the data does not suit.
  [[nodiscard]] bool run() const {
    if ((prepacked_ && !filters_suit_) ||
        !is_narrow(conv_.x, conv_.batch * conv_.height.input * conv_.width.input, conv_.channels) ||
        (!prepacked_ && !prepare_filters())) {
      return false;
    }
    if (block_ < tiles_) {
      for_each_item(ceil_div(tiles_, block_), block_ * v_stride_,
                    [&](Dim block) { run_block(block * block_); });
      return true;
    }
    for_each_item(tiles_, v_stride_, [&](Dim tile) { transform_input(tile, v_ + tile * v_stride_); });
    products_.run();
    for_each_item(tiles_, m_stride_, [&](Dim tile) { transform_output(m_ + tile * m_stride_, tile); });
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
    if (!is_narrow(conv_.w, conv_.filters * kTaps, conv_.channels) ||
        !has_few_zeros(conv_.w, conv_.filters * kTaps, conv_.channels))
      return false;
    transform_filters(conv_, u_);
    products_.pack();
    return true;
  }

  void run_block(Dim first) const {
    const Dim count = std::min(block_, tiles_ - first);
    T* const v = v_ + thread_index() * block_ * v_stride_;
    T* const m = m_ + thread_index() * block_ * m_stride_;
    for (Dim i = 0; i < count; ++i) transform_input(first + i, v + i * v_stride_);
    for (Dim point = 0; point < kPoints; ++point)
      products_.run_rows(point, v + point * conv_.channels, 0, count, m + point * conv_.filters);
    for (Dim i = 0; i < count; ++i) transform_output(m + i * m_stride_, first + i);
  }

  /// For each pixel of the square of kSide that starts `up` and `left` of the tile: its channels in `image`,
  /// or else `outside`.
  template <Dim kSide, class Pointer>
  std::array<Pointer, kSide * kSide> pixels_of(Dim tile, Dim up, Dim left, Pointer image,
                                               const std::array<Dim, 3>& size, Pointer outside) const {
    const auto [height, width, channels] = size;
    const Dim top = tile / tiles_across_ % tiles_down_ * 2 - up;
    const Dim first = tile % tiles_across_ * 2 - left;
    const Dim image_row = tile / (tiles_across_ * tiles_down_) * height;
    std::array<Pointer, kSide * kSide> pixels;
    for (Dim i = 0; i < kSide * kSide; ++i) {
      const Dim row = top + i / kSide;
      const Dim column = first + i % kSide;
      const bool inside = row >= 0 && row < height && column >= 0 && column < width;
      pixels[i] = inside ? image + ((image_row + row) * width + column) * channels : outside;
    }
    return pixels;
  }

  void transform_input(Dim tile, T* points) const {
    const auto pixels =
        pixels_of<4, const T*>(tile, conv_.height.pad_begin, conv_.width.pad_begin, conv_.x,
                               {conv_.height.input, conv_.width.input, conv_.channels}, zeros_);
    simd::window<T>().winograd_input(pixels.data(), conv_.channels, points);
  }

  void transform_output(const T* points, Dim tile) const {
    T* const discarded = discarded_ + thread_index() * conv_.filters;
    const auto pixels = pixels_of<2>(tile, 0, 0, result_.data,
                                     {conv_.height.output, conv_.width.output, conv_.filters}, discarded);
    simd::window<T>().winograd_output(points, conv_.filters, conv_.bias,
                                      result_.clamp.value_or(simd::Clamp{}), pixels.data());
    for (const T* done : pixels) {
      if (done != discarded && !result_.clamp) result_.finish(done, conv_.filters);
    }
  }

  WinogradConv<T> conv_;
  Result<T> result_;
  Dim tiles_down_;
  Dim tiles_across_;
  Dim tiles_;
  Dim v_stride_;
  Dim m_stride_;
  Dim block_;
  T* zeros_;
  T* discarded_;
  T* u_;  ///< Transformed filters.
  T* v_;  ///< Transformed tiles, [tiles, 16, channels].
  T* m_;  ///< Their products, [tiles, 16, filters].
  bool prepacked_;
  bool filters_suit_ = false;
  Products<T> products_;
};

/// Counts in multiply-adds for each channel and filter.
bool saves_work(const Shape& y, Dim channels, bool prepacked) {
  constexpr double kTransformCost = 16;  // For each point and channel, or point and filter.
  constexpr double kFilterCost =
      100;  // Of a point of a filter: fetching it, and in each run testing and transforming it.
  constexpr double kFetchCost = 4;
  const auto tiles = static_cast<double>(y[0] * ceil_div(y[2], 2) * ceil_div(y[3], 2));
  const double transforms =
      kTransformCost / static_cast<double>(channels) + kTransformCost / static_cast<double>(y[1]);
  return kPoints * (tiles * (1 + transforms) + (prepacked ? kFetchCost : kFilterCost)) <
         static_cast<double>(kTaps * y[0] * y[2] * y[3]);
}

}  // namespace

bool suits_winograd(const Conv& conv, const WindowAxes& axes, const Problem& problem) {
  const Shape& x = problem.input(0).shape;
  if (conv.algorithm == Conv::Algorithm::direct || conv.group != 1 || rank(x) != 4) return false;
  // With more padding than this, some windows hold too few pixels to bear their tile's error.
  const auto fits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad_begin <= 1 &&
           axis.pad_end <= 1 && axis.input >= 2;
  };
  return x[1] >= kFewestChannels && !multiplies_integers(problem) && std::ranges::all_of(axes, fits) &&
         (conv.algorithm == Conv::Algorithm::winograd ||
          saves_work(problem.output().shape, x[1], problem.input(1).layout.any));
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

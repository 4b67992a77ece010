#include "reference/naive/tile.h"

#include <cstring>
#include <functional>
#include <memory>

namespace ulpbench::naive {
namespace {

// A block of B stays in the second cache, and a strip of A in the first.
constexpr size_t kBlockDepth = 256;
constexpr size_t kBlockWidth = 128;
constexpr size_t kStripHeight = 6;
constexpr size_t kInCacheLine = 8;
/// A multiple of every width of a panel.
constexpr size_t kWidestPanel = 32;

size_t rounded_up(size_t count, size_t step) { return (count + step - 1) / step * step; }

struct Buffers {
  alignas(64) double block[kBlockDepth * kBlockWidth];
  alignas(64) double strip[kStripHeight][kBlockDepth];
};

/// Adds f(a) f(b) to `sums`, whose rows are `stride` long and fill whole strips.
struct Work {
  ProductTile::Lines a;
  ProductTile::Lines b;
  size_t depth;
  double* sums;
  size_t stride;
};

/// Meanwhile it prefetches the sums, and a line of the next strip.
template <class Vector, size_t kVectors>
[[gnu::always_inline]] inline void add_panel(const Buffers& buffers, const double* panel, size_t depth,
                                             double* sums, size_t stride, const double* upcoming) {
  constexpr size_t kLanes = sizeof(Vector) / sizeof(double);
  Vector totals[kStripHeight][kVectors] = {};
  for (size_t i = 0; i < kStripHeight; ++i) {
    for (size_t j = 0; j < kVectors * kLanes; j += kInCacheLine) __builtin_prefetch(sums + i * stride + j);
  }
  for (size_t k = 0; k < depth; ++k) {
    __builtin_prefetch(upcoming + k);
#pragma GCC unroll 24
    for (size_t i = 0; i < kStripHeight * kVectors; ++i) {
      Vector b;
      std::memcpy(&b, panel + (k * kVectors + i % kVectors) * kLanes, sizeof(b));
      totals[i / kVectors][i % kVectors] += buffers.strip[i / kVectors][k] * b;
    }
  }
#pragma GCC unroll 24
  for (size_t i = 0; i < kStripHeight * kVectors; ++i) {
    double* const place = sums + i / kVectors * stride + i % kVectors * kLanes;
    Vector sum;
    std::memcpy(&sum, place, sizeof(sum));
    sum += totals[i / kVectors][i % kVectors];
    std::memcpy(place, &sum, sizeof(sum));
  }
}

/// Lays `width` lines side by side. Past the last line, that one stands in.
template <class Function>
[[gnu::always_inline]] inline void fill_panel(ProductTile::Lines lines, size_t first_line, size_t width,
                                              size_t first, size_t depth, const Function& f, double* panel) {
  for (size_t j = 0; j < width; ++j) {
    const double* const line = lines[std::min(first_line + j, lines.size() - 1)] + first;
    for (size_t k = 0; k < depth; ++k) panel[k * width + j] = f(line[k]);
  }
}

template <class Vector, size_t kVectors, class Function>
[[gnu::always_inline]] inline void add_all(const Work& work, const Function& f, Buffers& buffers) {
  constexpr size_t kWidth = kVectors * sizeof(Vector) / sizeof(double);
  for (size_t column = 0; column < work.b.size(); column += kBlockWidth) {
    const size_t columns = std::min(kBlockWidth, work.b.size() - column);
    for (size_t first = 0; first < work.depth; first += kBlockDepth) {
      const size_t depth = std::min(kBlockDepth, work.depth - first);
      for (size_t j = 0; j < columns; j += kWidth)
        fill_panel(work.b, column + j, kWidth, first, depth, f, buffers.block + j * depth);
      for (size_t row = 0; row < work.a.size(); row += kStripHeight) {
        for (size_t i = 0; i < kStripHeight; ++i)
          fill_panel(work.a, row + i, 1, first, depth, f, buffers.strip[i]);
        for (size_t j = 0; j < columns; j += kWidth) {
          const size_t upcoming = std::min(row + kStripHeight + j / kWidth % kStripHeight, work.a.size() - 1);
          add_panel<Vector, kVectors>(buffers, buffers.block + j * depth, depth,
                                      work.sums + row * work.stride + column + j, work.stride,
                                      work.a[upcoming] + first);
        }
      }
    }
  }
}

using Two = double __attribute__((vector_size(16)));

#if defined(__x86_64__)
using Four = double __attribute__((vector_size(32)));
using Eight = double __attribute__((vector_size(64)));

template <class Function>
[[gnu::target("avx512f")]] void add_with_avx512(const Work& work, const Function& f, Buffers& buffers) {
  add_all<Eight, 4>(work, f, buffers);
}

template <class Function>
[[gnu::target("avx2,fma")]] void add_with_avx2(const Work& work, const Function& f, Buffers& buffers) {
  add_all<Four, 2>(work, f, buffers);
}
#endif

template <class Function>
void add_with_widest(const Work& work, const Function& f, Buffers& buffers) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return add_with_avx512(work, f, buffers);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return add_with_avx2(work, f, buffers);
#endif
  add_all<Two, 2>(work, f, buffers);
}

}  // namespace

ProductTile::ProductTile(Lines a, Lines b, size_t depth, bool with_magnitudes)
    : stride_(rounded_up(b.size(), kWidestPanel)), depth_(static_cast<double>(depth)) {
  const auto buffers = std::make_unique_for_overwrite<Buffers>();
  const auto total = [&](std::vector<double>& sums, const auto& f) {
    sums.resize(rounded_up(a.size(), kStripHeight) * stride_);
    add_with_widest({a, b, depth, sums.data(), stride_}, f, *buffers);
  };
  total(sums_, std::identity());
  total(squares_, [](double x) { return x * x; });
  if (with_magnitudes) total(magnitudes_, [](double x) { return std::abs(x); });
}

}  // namespace ulpbench::naive

#include "harness/suite/fill.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "reference/support/clones.h"
#include "reference/support/pages.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

/// SplitMix64's output function.
uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The random numbers of one element.
class Draws {
 public:
  Draws() = default;
  Draws(uint64_t key, Dim index) : state_(mix(key + static_cast<uint64_t>(index) * kGoldenGamma)) {}

  uint64_t bits() { return mix(state_ += kGoldenGamma); }
  /// In [0, 1): the top 53 bits. They are put in place as bits, since few CPUs convert vectors of int64_t.
  double unit() {
    const uint64_t drawn = bits();
    const uint64_t last = -(drawn >> 11 & 1) & std::bit_cast<uint64_t>(0x1p-53);
    return std::bit_cast<double>(std::bit_cast<uint64_t>(1.0) | drawn >> 12) - 1 +
           std::bit_cast<double>(last);
  }

 private:
  uint64_t state_;
};

/// For normal x > 0, to about 12 digits: 2 atanh((m - 1) / (m + 1)) with m near 1.
inline double portable_log(double x) {
  const auto bits = std::bit_cast<uint64_t>(x);
  const auto exponent =
      static_cast<int32_t>((bits - std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2)) >> 32) >> 20;
  const auto m = std::bit_cast<double>(bits - (static_cast<uint64_t>(exponent) << 52));
  const double s = (m - 1) / (m + 1);
  double series = 0;
  for (const double term : {2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2.0})
    series = series * (s * s) + term;
  return static_cast<double>(exponent) * std::numbers::ln2 + s * series;
}

double portable_exp(double x) {
  const double exponent = std::floor(x / std::numbers::ln2 + 0.5);
  const double rest = x - exponent * std::numbers::ln2;
  double series = 1;
  for (int n = 12; n > 0; --n) series = 1 + series * rest / n;
  return std::ldexp(series, static_cast<int>(exponent));
}

/// Elements are drawn a batch at a time, so that no loop has a branch that depends on chance.
constexpr Dim kBatch = 256;
template <class Item>
using Batch = std::array<Item, kBatch>;

ULPBENCH_ALSO_FOR_WIDE_VECTORS void start_draws(uint64_t key, Dim first, std::span<Draws> draws) {
  for (Dim i = 0; i < std::ssize(draws); ++i) draws[i] = Draws(key, first + i);
}

ULPBENCH_ALSO_FOR_WIDE_VECTORS void draw_units(std::span<Draws> draws, double* units) {
  for (size_t i = 0; i < draws.size(); ++i) units[i] = draws[i].unit();
}

/// Of a point in a square around the origin: one coordinate, and its squared distance.
inline void draw_point(Draws& draws, double& x, double& radius) {
  x = 2 * draws.unit() - 1;
  const double y = 2 * draws.unit() - 1;
  radius = x * x + y * y;
}

ULPBENCH_ALSO_FOR_WIDE_VECTORS void draw_points(std::span<Draws> draws, double* xs, double* radii) {
  for (size_t i = 0; i < draws.size(); ++i) draw_point(draws[i], xs[i], radii[i]);
}

ULPBENCH_ALSO_FOR_WIDE_VECTORS void stretch_by_radius(const double* radii, double* values, Dim count) {
  for (Dim i = 0; i < count; ++i) values[i] *= std::sqrt(-2 * portable_log(radii[i]) / radii[i]);
}

/// The usual fill, in a loop of its own.
ULPBENCH_ALSO_FOR_WIDE_VECTORS void scale_to_f32(const double* normals, double mean, double deviation,
                                                 std::span<Code> codes) {
  constexpr double kLargest = traits(DType::f32).highest;
  for (size_t i = 0; i < codes.size(); ++i)
    codes[i] = encode(DType::f32, std::min(std::max(mean + deviation * normals[i], -kLargest), kLargest));
}

/// The usual fill of narrow integer types, likewise. `mask` has the bits of a code.
ULPBENCH_ALSO_FOR_WIDE_VECTORS void choose_integers(const double* units, double choices, int32_t least,
                                                    int32_t step, Code mask, std::span<Code> codes) {
  for (size_t i = 0; i < codes.size(); ++i)
    codes[i] = static_cast<Code>(least + step * static_cast<int32_t>(choices * units[i])) & mask;
}

/// A bit for each of 64 points that is outside the unit circle, or at its centre.
ULPBENCH_ALSO_FOR_WIDE_VECTORS uint64_t rejected_among(const double* radii) {
  uint64_t rejected = 0;
  for (uint64_t i = 0; i < 64; ++i) {
    // As whole numbers, so that one comparison serves.
    const bool is_inside = std::bit_cast<uint64_t>(radii[i]) - 1 < std::bit_cast<uint64_t>(1.0) - 1;
    rejected |= static_cast<uint64_t>(!is_inside) << i;
  }
  return rejected;
}

/// Marsaglia's polar method: rejected points are drawn again, together.
void draw_until_inside(std::span<Draws> draws, Batch<double>& xs, Batch<double>& radii) {
  static_assert(kBatch % 64 == 0 && kBatch - 1 <= UINT8_MAX);
  const size_t count = draws.size();
  draw_points(draws, xs.data(), radii.data());
  std::fill(radii.begin() + count, radii.begin() + ceil_div(std::ssize(draws), 64) * 64, 0.5);
  Batch<uint8_t> places;
  Batch<Draws> again;
  size_t rejected = 0;
  for (size_t first = 0; first < count; first += 64) {
    for (uint64_t bits = rejected_among(&radii[first]); bits != 0; bits &= bits - 1) {
      const size_t place = first + std::countr_zero(bits);
      places[rejected] = static_cast<uint8_t>(place);
      again[rejected++] = draws[place];
    }
  }
  if (rejected == 0) return;
  Batch<double> new_xs;
  Batch<double> new_radii;
  draw_until_inside(std::span(again).first(rejected), new_xs, new_radii);
  for (size_t i = 0; i < rejected; ++i) {
    draws[places[i]] = again[i];
    xs[places[i]] = new_xs[i];
    radii[places[i]] = new_radii[i];
  }
}

void draw_standard_normals(std::span<Draws> draws, Batch<double>& values) {
  Batch<double> radii;
  draw_until_inside(draws, values, radii);
  stretch_by_radius(radii.data(), values.data(), std::ssize(draws));
}

/// For x >= 0. Unlike floor, it is no library call on the oldest x86-64.
double whole_part(double x) { return x < 0x1p52 ? static_cast<double>(static_cast<int64_t>(x)) : x; }

std::array<double, Fill::kSpecialValues> special_values(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  std::array<double, Fill::kSpecialValues> values{};
  if (is_integer(dtype)) {
    const std::array edges = {type.lowest, type.highest, type.lowest + 1, type.highest - 1, 0.0,
                              1.0,         -1.0,         0x1p24 + 1};
    for (size_t i = 0; i < values.size(); ++i) values[i] = edges[i % edges.size()];
    return values;
  }
  const double least_normal = std::ldexp(1, type.min_exponent);
  const double least = ulp_at(dtype, 0);
  const double step = ulp_at(dtype, 1);
  // Around 87 and 88.7 exp leaves the normal range of f32, and from 104 on it is 0.
  const std::array magnitudes = {std::numeric_limits<double>::infinity(),
                                 0.0,
                                 least,
                                 least_normal - least,
                                 least_normal,
                                 type.highest,
                                 1.0,
                                 1 + step,
                                 1 - step / 2,
                                 20.0,
                                 87.0,
                                 88.75,
                                 104.0,
                                 std::min(1e30, type.highest / 2)};
  values[0] = std::numeric_limits<double>::quiet_NaN();
  for (size_t i = 1; i < values.size(); ++i) values[i] = (i % 2 == 1 ? 1 : -1) * magnitudes.at((i - 1) / 2);
  return values;
}

class Generator {
 public:
  Generator(const Fill& fill, const Tensor& tensor, uint64_t seed)
      : fill_(fill),
        dtype_(tensor.dtype),
        key_(mix(seed + kGoldenGamma)),
        special_(special_values(dtype_)),
        choices_(whole_part((fill.max - fill.min) / fill.step) + 1) {
    for (const char letter : tensor.name) key_ = mix(key_ ^ static_cast<unsigned char>(letter));
  }

  /// The elements from `first` on: at most a batch.
  void fill(Dim first, std::span<Code> codes) const {
    const Dim count = std::ssize(codes);
    Batch<Draws> draws;
    Batch<double> normals;
    start_draws(key_, first, std::span(draws).first(count));
    const bool is_normal = fill_.kind == Fill::Kind::normal || fill_.kind == Fill::Kind::special;
    if (is_normal) draw_standard_normals(std::span(draws).first(count), normals);
    if (fill_.kind == Fill::Kind::normal && fill_.sign == Fill::Sign::as_drawn && dtype_ == DType::f32)
      return scale_to_f32(normals.data(), fill_.mean, fill_.deviation, codes);
    if (draws_narrow_integers()) {
      Batch<double> units;
      draw_units(std::span(draws).first(count), units.data());
      return choose_integers(units.data(), choices_, static_cast<int32_t>(fill_.min),
                             static_cast<int32_t>(fill_.step), (Code{1} << traits(dtype_).code_bits()) - 1,
                             codes);
    }
    for (Dim i = 0; i < count; ++i)
      codes[i] = finish(draw(draws[i], first + i, is_normal ? normals[i] : 0), draws[i]);
  }

 private:
  /// The default fill of a zero point has its operand's range, which its own type may not hold.
  [[nodiscard]] bool draws_narrow_integers() const {
    const DTypeTraits& type = traits(dtype_);
    return fill_.kind == Fill::Kind::integers && fill_.sign == Fill::Sign::as_drawn && is_integer(dtype_) &&
           type.bits <= 8 && choices_ > 1 && fill_.min >= type.lowest && fill_.max <= type.highest;
  }

  Code finish(double value, Draws& draws) const {
    if (fill_.sign == Fill::Sign::positive) value = std::abs(value);
    if (fill_.sign == Fill::Sign::random && (draws.bits() & 1) != 0) value = -value;
    if (fill_.sign == Fill::Sign::nonzero && round_to(dtype_, value) == 0) value = 1;
    // A random value that is too large for the type stays finite.
    if (fill_.random()) value = std::clamp(value, traits(dtype_).lowest, traits(dtype_).highest);
    return encode(dtype_, value);
  }

  double draw(Draws& draws, Dim index, double normal) const {
    switch (fill_.kind) {
      case Fill::Kind::normal: return fill_.mean + fill_.deviation * normal;
      case Fill::Kind::uniform: return fill_.min + (fill_.max - fill_.min) * draws.unit();
      case Fill::Kind::log_uniform:
        return fill_.min * portable_exp(portable_log(fill_.max / fill_.min) * draws.unit());
      case Fill::Kind::integers: return fill_.min + fill_.step * whole_part(choices_ * draws.unit());
      case Fill::Kind::constant: return fill_.value;
      case Fill::Kind::special: return special(index, normal);
    }
    __builtin_unreachable();
  }

  /// Each stretch after the first is rotated at random, so that every value comes to every vector lane.
  [[nodiscard]] double special(Dim index, double normal) const {
    const Dim stretch = index / fill_.every;
    const Dim rotation = stretch == 0 ? 0 : static_cast<Dim>(Draws(~key_, stretch).bits() >> 1) % fill_.every;
    const Dim slot = (index + rotation) % fill_.every;
    const Dim spacing = fill_.every / Fill::kSpecialValues;
    if (slot % spacing == 0 && slot / spacing < Fill::kSpecialValues) return special_[slot / spacing];
    return normal;
  }

  Fill fill_;
  DType dtype_;
  uint64_t key_;
  std::array<double, Fill::kSpecialValues> special_;
  double choices_;  ///< Of `integers`.
};

}  // namespace

std::vector<std::string_view> Fill::keys() const {
  switch (kind) {
    case Kind::normal: return {"kind", "mean", "std", "sign"};
    case Kind::constant: return {"kind", "value"};
    case Kind::special: return {"kind", "every"};
    case Kind::integers: return {"kind", "min", "max", "step", "sign"};
    default: return {"kind", "min", "max", "sign"};
  }
}

Fill Fill::of(Kind kind, DType dtype) {
  const bool whole_range = is_integer(dtype);
  switch (kind) {
    case Kind::log_uniform: return {.kind = kind, .min = 1e-3, .max = 1e3};
    case Kind::uniform:
    case Kind::integers: {
      const double reach = kind == Kind::uniform ? 1 : 8;
      // Products of these stay within what an s64 may hold here.
      if (dtype == DType::s64) return {.kind = kind, .min = INT16_MIN, .max = INT16_MAX};
      return {.kind = kind,
              .min = whole_range ? traits(dtype).lowest : -reach,
              .max = whole_range ? traits(dtype).highest : reach};
    }
    default: return {.kind = kind};
  }
}

Values generate(const Fill& fill, const Tensor& tensor, uint64_t seed) {
  constexpr Dim kNanosecondsPerElement = 6;
  const Generator generator(fill, tensor, seed);
  Values values{tensor.dtype, large_list<std::vector<Code>>(element_count(tensor.shape))};
  parallel_for(ceil_div(values.size(), kBatch), kBatch * kNanosecondsPerElement, [&](Dim batch) {
    const std::span<Code> rest = std::span(values.codes).subspan(batch * kBatch);
    generator.fill(batch * kBatch, rest.first(std::min(kBatch, std::ssize(rest))));
  });
  return values;
}

}  // namespace ulpbench

#include "kernels/openmp/lanes.h"

#include <atomic>
#include <cmath>

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// Of an operand's integers, less their zero points.
struct IntegerRange {
  double lowest;
  double highest;

  [[nodiscard]] double magnitude() const { return std::max(-lowest, highest); }
};

IntegerRange range_of(const Operand& operand) {
  const DTypeTraits& type = traits(operand.dtype);
  if (!operand.zero_point) return {type.lowest, type.highest};
  const Plane zero_points{operand.zero_point->data, operand.zero_point->dtype, {{1}}};
  IntegerRange range{0, 0};
  for (Dim i = 0; i < element_count(operand.zero_point->shape); ++i) {
    double buffer = 0;
    const double zero = *load(zero_points, {0, i, 1}, &buffer);
    range = {std::min(range.lowest, type.lowest - zero), std::max(range.highest, type.highest - zero)};
  }
  return range;
}

/// Whether a scale has one value over the taps and channels of a sum; its `channel_axis` spans `groups` sums.
bool is_constant_over_windows(const Operand& operand, Dim channel_axis, Dim groups) {
  const std::optional<Tensor>& scale = operand.scale;
  if (!scale) return true;
  if (element_count(spatial_shape(scale->shape)) != 1) return false;
  return scale->shape[channel_axis] == 1 ||
         operand.block_extent(*scale, channel_axis) % (operand.shape[channel_axis] / groups) == 0;
}

/// For a matmul or a gemm, the axis of each operand that is summed over.
std::optional<std::array<Dim, 2>> summed_axes(const Problem& problem) {
  if (const auto* gemm = std::get_if<Gemm>(&problem.layer))
    return std::array<Dim, 2>{gemm->trans_a ? 0 : 1, gemm->trans_b ? 1 : 0};
  if (!std::holds_alternative<MatMul>(problem.layer)) return std::nullopt;
  return std::array{rank(problem.input(0).shape) - 1, std::max<Dim>(0, rank(problem.input(1).shape) - 2)};
}

/// The terms in each sum of a conv or a matrix product; 0 for other layers.
Dim terms_per_sum(const Problem& problem) {
  const Shape& weights = problem.input(1).shape;
  if (const auto axes = summed_axes(problem)) return weights[axes->back()];
  return std::holds_alternative<Conv>(problem.layer) ? element_count(sub_shape(weights, 1, rank(weights)))
                                                     : 0;
}

double largest_sum(const Problem& problem) {
  return range_of(problem.input(0)).magnitude() * range_of(problem.input(1)).magnitude() *
         static_cast<double>(terms_per_sum(problem));
}

/// By their type, or by their values if those are constant. Models for AVX2 are often quantized so.
bool has_small_weights(const Operand& b) {
  const auto is_small = [](double value) { return std::abs(value) <= simd::kLargestSmallWeight; };
  if (is_small(range_of(b).magnitude())) return true;
  // Any zero point but 0 takes s8 out of the range of quads.
  return b.layout.any && b.dtype == DType::s8 &&
         std::ranges::all_of(std::span(reinterpret_cast<const int8_t*>(b.data), b.bytes()), is_small);
}

bool has_unfit_values(const Tensor& tensor, bool must_be_finite = false) {
  const auto* const values = reinterpret_cast<const uint16_t*>(tensor.data);
  std::atomic<bool> found = false;
  constexpr Dim kBlock = 64;
  const Dim count = tensor.bytes() / Dim{sizeof(uint16_t)};
  share_out(ceil_div(count, kBlock), kBlock / 4, [&](Dim begin, Dim end) {
    if (simd::has_unfit_brain_floats(values + begin * kBlock, std::min(count, end * kBlock) - begin * kBlock,
                                     must_be_finite))
      found = true;
  });
  return found;
}

}  // namespace

bool postpones_scales(const Problem& problem) {
  if (!multiplies_integers(problem)) return false;
  const Operand& a = problem.input(0);
  const Operand& b = problem.input(1);
  if (const auto axes = summed_axes(problem))
    return (!a.scale || a.scale->shape[axes->front()] == 1) &&
           (!b.scale || b.scale->shape[axes->back()] == 1);
  if (const auto* conv = std::get_if<Conv>(&problem.layer))
    return is_constant_over_windows(a, 1, conv->group) && is_constant_over_windows(b, 1, 1);
  const auto* conv = std::get_if<ConvTranspose>(&problem.layer);
  return conv != nullptr && is_constant_over_windows(a, 1, conv->group) &&
         is_constant_over_windows(b, 0, conv->group);
}

bool fits_quads(const Problem& problem) {
  const Operand& a = problem.input(0);
  if (!postpones_scales(problem) || (a.zero_point && element_count(a.zero_point->shape) != 1)) return false;
  const IntegerRange left = range_of(a);
  const IntegerRange right = range_of(problem.input(1));
  const DTypeTraits& type = traits(a.dtype);
  // A keeps its zero point, which its padding holds too, so that must be within its type.
  return type.bits <= 8 && left.highest - left.lowest == type.highest - type.lowest &&
         right.lowest >= INT8_MIN && right.highest <= INT8_MAX;
}

Lanes lanes_for(const Problem& problem) {
  const Operand& a = problem.input(0);
  const Operand& b = problem.input(1);
  const auto* conv = std::get_if<Conv>(&problem.layer);
  if (terms_per_sum(problem) == 0 || (conv != nullptr && is_depthwise(conv->group, b.shape)))
    return Lanes::plain;
  if (!postpones_scales(problem) || largest_sum(problem) > INT32_MAX) return Lanes::plain;
  if (fits_quads(problem)) {
    if (simd::gemm<simd::Quad>().multiply != nullptr) return Lanes::quads;
    if (simd::gemm<simd::SmallQuad>().multiply != nullptr && has_small_weights(b)) return Lanes::small_quads;
  }
  return std::max(range_of(a).magnitude(), range_of(b).magnitude()) <= INT16_MAX ? Lanes::pairs
                                                                                 : Lanes::plain;
}

bool sums_exactly_without_f64(const Problem& problem) {
  constexpr double kExactInF32 = 1 << 24;
  if (terms_per_sum(problem) == 0 || !postpones_scales(problem)) return false;
  // A scale rounds a sum anyway. Without one, a bias may cancel all but its last bits.
  const bool is_scaled = problem.input(0).scale || problem.input(1).scale;
  return largest_sum(problem) <= kExactInF32 || (is_scaled && lanes_for(problem) != Lanes::plain);
}

bool fits_brain_pairs(const Problem& problem) {
  const auto fits = [](const Operand& each) { return each.dtype == DType::bf16 && !each.quantized(); };
  return simd::gemm<simd::BrainPair>().multiply != nullptr && fits(problem.input(0)) &&
         fits(problem.input(1));
}

void add_brain_pairs(Dim run, const std::function<void()>& in_pairs, const std::function<void()>& in_f32,
                     Plan<float>& plan) {
  const Tensor& a = plan.problem.input(0);
  const Tensor& b = plan.problem.input(1);
  if (b.layout.any && has_unfit_values(b)) return in_f32();
  const std::string pair_core = plan.core + "_bf16";
  const Plan<float>::Step quick = plan.set_aside(in_pairs);
  const Plan<float>::Step careful = plan.set_aside(in_f32);
  plan.add([=, &plan, &a, &b, f32_core = std::exchange(plan.core, pair_core)] {
    // Half a pair reads a neighbour in A, and 0 times that must be 0.
    const bool is_unfit = has_unfit_values(a, run % 2 != 0) || (!b.layout.any && has_unfit_values(b));
    plan.core = is_unfit ? f32_core : pair_core;
    is_unfit ? careful() : quick();
  });
}

int32_t only_zero_point(const Operand& operand) {
  return static_cast<int32_t>(traits(operand.dtype).lowest - range_of(operand).lowest);
}

}  // namespace ulpbench::openmp

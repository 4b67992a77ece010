#include "reference/judge/clear_passes.h"

#include "reference/support/clones.h"

namespace ulpbench {
namespace {

using Block = std::array<double, ClearPasses::kCount>;

ULPBENCH_ALSO_FOR_WIDE_VECTORS Dim count_above(const Block& numbers, double limit) {
  Dim count = 0;
  for (const double number : numbers) count += number > limit ? 1 : 0;
  return count;
}

UlpHistogram histogram_of(const Block& ulps) {
  UlpHistogram histogram{ClearPasses::kCount};
  for (size_t bin = 0; bin < kUlpBins.size() && histogram[bin] > 0; ++bin) {
    histogram[bin + 1] = count_above(ulps, kUlpBins[bin]);
    histogram[bin] -= histogram[bin + 1];
  }
  return histogram;
}

/// Returns how many are no clear passes.
ULPBENCH_ALSO_FOR_WIDE_VECTORS Dim measure(const naive::Reals::Wide* expected, const Code* actual,
                                           double factor, double widest_share, ClearPasses& passes,
                                           Block& ulps) {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  Dim others = 0;
  double max_ulp = 0;
  double used = 0;
  double squared_values = 0;
  double squared_reaches = 0;
  double errors = 0;
  double outward_errors = 0;
  double squared_errors = 0;
  double squared_roundings = 0;
#pragma omp simd reduction(max : max_ulp, used)                                                    \
    reduction(+ : others, squared_values, squared_reaches, errors, outward_errors, squared_errors, \
                  squared_roundings)
  for (Dim i = 0; i < ClearPasses::kCount; ++i) {
    const double value = expected[i].value;
    const double reach = factor * expected[i].error;
    const double result = decode(DType::f32, actual[i]);
    const double error = result - value;
    const double distance = std::abs(error);
    const double nearest = round_to(DType::f32, value);
    const double rounding = std::abs(nearest - value);
    const bool is_accepted = distance <= reach || result == nearest;
    const bool is_sharp = reach <= std::abs(value) * widest_share;
    others += is_accepted && is_sharp && std::abs(value) <= naive::kLargestF32 ? 0 : 1;

    const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponent);
    const double apart = distance / (binade > naive::kFlush ? binade : naive::kFlush) * 0x1p23;
    const double tolerance = reach > rounding ? reach : rounding;
    const double share = distance / (distance == 0 ? 1 : tolerance);
    ulps[i] = apart;
    max_ulp = apart > max_ulp ? apart : max_ulp;
    used = share > used ? share : used;
    squared_values += value * value;
    squared_reaches += reach * reach;
    errors += error;
    outward_errors += value < 0 ? -error : error;
    squared_errors += error * error;
    squared_roundings += rounding * rounding;
  }
  passes = {max_ulp,
            used,
            squared_values,
            squared_reaches,
            {errors, outward_errors, squared_errors, squared_roundings}};
  return others;
}

}  // namespace

std::optional<ClearPasses> find_clear_passes(const naive::Reals::Wide* expected, const Code* actual,
                                             double factor, double widest_share) {
  ClearPasses passes;
  Block ulps;
  if (measure(expected, actual, factor, widest_share, passes, ulps) > 0) return std::nullopt;
  passes.histogram = histogram_of(ulps);
  return passes;
}

}  // namespace ulpbench

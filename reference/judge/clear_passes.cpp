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

inline double ulp_of_f32(double value) {
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponent);
  return (binade > naive::kFlush ? binade : naive::kFlush) * 0x1p-23;
}

ULPBENCH_ALSO_FOR_WIDE_VECTORS void find_reaches(const naive::Reals::Wide* expected,
                                                 const Tolerance tolerance, Block& reaches) {
  for (Dim i = 0; i < ClearPasses::kCount; ++i) {
    const double size = std::abs(expected[i].value);
    if (tolerance.rule == Tolerance::Rule::derived) {
      reaches[i] = tolerance.factor * expected[i].error;
    } else if (tolerance.rule == Tolerance::Rule::ulp) {
      reaches[i] = tolerance.ulp * ulp_of_f32(size > tolerance.floor ? size : tolerance.floor);
    } else {
      reaches[i] = tolerance.atol + tolerance.rtol * size;
    }
  }
}

/// Returns how many are no clear passes.
ULPBENCH_ALSO_FOR_WIDE_VECTORS Dim measure(const naive::Reals::Wide* expected, const Code* actual,
                                           const Block& reaches, double widest_share, bool may_be_loose,
                                           ClearPasses& passes, Block& ulps) {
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
    const double reach = reaches[i];
    const double result = decode(DType::f32, actual[i]);
    const double error = result - value;
    const double distance = std::abs(error);
    const double nearest = round_to(DType::f32, value);
    const double rounding = std::abs(nearest - value);
    const bool is_accepted = distance <= reach || result == nearest;
    const bool is_sharp = reach <= (may_be_loose ? std::abs(value) * widest_share : naive::kLargestF32);
    others += is_accepted && is_sharp && std::abs(value) <= naive::kLargestF32 ? 0 : 1;

    const double apart = distance / ulp_of_f32(value);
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
                                             const Tolerance& tolerance, double widest_share) {
  Block reaches;
  find_reaches(expected, tolerance, reaches);
  const bool may_be_loose = tolerance.rule == Tolerance::Rule::derived;
  ClearPasses passes;
  Block ulps;
  if (measure(expected, actual, reaches, widest_share, may_be_loose, passes, ulps) > 0) return std::nullopt;
  passes.histogram = histogram_of(ulps);
  return passes;
}

}  // namespace ulpbench

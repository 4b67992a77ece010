#include "reference/judge/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "reference/judge/clear_passes.h"
#include "reference/judge/element.h"
#include "reference/judge/whole_tensor.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// Below this a check could hardly fail, unless every element is within kCloseUlp anyway.
constexpr double kFewestVerifiedBits = 4;
constexpr double kCloseUlp = 4;
constexpr double kMostDegenerate = 0.9;  ///< The share of outputs that may be saturated, or not finite.
constexpr double kMostLoose = 2.0 / 3;
constexpr Dim kFewestForAShare = 16;
constexpr Dim kNanosecondsPerElement = 15;

/// Then a few ULP are much of its range.
bool is_coarse(DType dtype) { return is_integer(dtype) || traits(dtype).bits <= 8; }

/// Whether the element's own tolerance leaves fewer bits than kFewestVerifiedBits.
bool is_loose(DType dtype, const Expectation& expectation, double reach) {
  constexpr double kFlushed = 0x1p-100;
  return reach > std::abs(expectation.value()) * std::exp2(-kFewestVerifiedBits) && reach > kFlushed &&
         reach >= expectation.ulp() * (is_coarse(dtype) ? 1 : kCloseUlp);
}

/// Sums for the ErrorFigures.
struct Moments {
  double count = 0;
  double squared_values = 0;
  ErrorFigures sums;

  void add(DType dtype, double value, double actual) {
    const double error = actual - value;
    const double ideal_error = round_to(dtype, value) - value;
    if (!std::isfinite(error + ideal_error)) return;
    const double outward = std::array{error, -error}[value < 0 ? 1 : 0];  // A branch could not be predicted.
    merge({1, value * value, {error, outward, error * error, ideal_error * ideal_error}});
  }

  void merge(const Moments& other) {
    count += other.count;
    squared_values += other.squared_values;
    sums.mean += other.sums.mean;
    sums.outward_mean += other.sums.outward_mean;
    sums.rms += other.sums.rms;
    sums.ideal_rms += other.sums.ideal_rms;
  }

  [[nodiscard]] std::optional<ErrorFigures> figures() const {
    if (!(squared_values > 0)) return std::nullopt;
    const double size = std::sqrt(squared_values * count);
    return ErrorFigures{sums.mean / size, sums.outward_mean / size, std::sqrt(sums.rms / squared_values),
                        std::sqrt(sums.ideal_rms / squared_values)};
  }
};

/// Sums and extremes over some of one output's elements.
struct Tally {
  Dim mismatches = 0;
  Dim special_mismatches = 0;
  Dim not_judged = 0;
  Dim saturated = 0;
  Dim finite = 0;
  Dim underflowed = 0;
  Dim loose = 0;  ///< Counted beside the rms, which a few large elements may own.
  bool all_close = true;
  double squared_values = 0;
  double squared_saturated_values = 0;
  double squared_reaches = 0;
  double largest_miss = 0;
  double largest_gross_miss = 0;
  double max_ulp = 0;
  double tolerance_used = -1;
  double finite_tolerance_used = 0;
  double error_used = 0;
  Moments moments;
  WorstElement worst;
  UlpHistogram histogram{};
  MissMap map;

  void mark_miss(Dim position) {
    map.misses.resize(map.cells_down() * map.cells_across());
    ++map.misses[position / map.columns * map.cells_down() / map.rows * map.cells_across() +
                 position % map.columns * map.cells_across() / map.columns];
  }

  /// `reach` is that of the sharper test.
  void add(DType dtype, Dim position, naive::Real reference, const Expectation& expectation, double reach,
           double actual) {
    const double value = expectation.value();
    const bool out_of_range =
        reference.value > traits(dtype).highest || reference.value < traits(dtype).lowest;
    if (out_of_range && std::isfinite(value)) ++saturated;
    if (std::abs(value) <= ulp_at(dtype, 0) / 2 && value != 0 && dtype != DType::f32) ++underflowed;
    if (std::abs(value) <= naive::kLargestF32 && !std::isnan(expectation.reach())) {
      ++finite;
      squared_values += reference.value * reference.value;
      squared_saturated_values += value * value;
      squared_reaches += reach * reach;
    }
    const double distance = expectation.distance(actual);
    const double ulps = std::isinf(distance) ? distance : distance / expectation.ulp();
    if (!expectation.judged()) {
      ++not_judged;
      if (!std::isnan(expectation.reach()) && !(std::abs(actual - value) <= kCloseUlp * expectation.ulp()))
        all_close = false;
      return;
    }
    all_close = all_close && ulps <= kCloseUlp;
    max_ulp = std::max(max_ulp, ulps);
    ++histogram[ulp_bin_of(ulps)];
    const double used = expectation.share_used(distance, expectation.accepts(actual));
    error_used = std::max(error_used, used > 1 ? used : expectation.share_of_reach(actual, distance));
    moments.add(dtype, value, actual);
    if (used > 1) {
      ++mismatches;
      mark_miss(position);
      largest_miss = std::max(largest_miss, distance);
      if (!std::isfinite(value) || !std::isfinite(actual)) ++special_mismatches;
      if (ulps > 1 && !(distance < kSmallMiss * std::abs(value)))
        largest_gross_miss = std::max(largest_gross_miss, distance);
    }
    if (std::isfinite(distance)) finite_tolerance_used = std::max(finite_tolerance_used, used);
    if (used <= tolerance_used) return;
    tolerance_used = used;
    worst = {.position = position,
             .expected = value,
             .actual = actual,
             .ulp = ulps,
             .tolerance_ulp = expectation.tolerance() / expectation.ulp()};
  }

  /// None of them may be the worst so far.
  void add(const ClearPasses& passes) {
    merge({.finite = ClearPasses::kCount,
           .all_close = passes.max_ulp <= kCloseUlp,
           .squared_values = passes.squared_values,
           .squared_saturated_values = passes.squared_values,
           .squared_reaches = passes.squared_reaches,
           .max_ulp = passes.max_ulp,
           .finite_tolerance_used = passes.tolerance_used,
           .error_used = passes.tolerance_used,
           .moments = {ClearPasses::kCount, passes.squared_values, passes.sums},
           .histogram = passes.histogram,
           .map = {map.rows, map.columns}});
  }

  void merge(const Tally& other) {
    mismatches += other.mismatches;
    special_mismatches += other.special_mismatches;
    not_judged += other.not_judged;
    saturated += other.saturated;
    finite += other.finite;
    underflowed += other.underflowed;
    loose += other.loose;
    all_close = all_close && other.all_close;
    squared_values += other.squared_values;
    squared_saturated_values += other.squared_saturated_values;
    squared_reaches += other.squared_reaches;
    largest_miss = std::max(largest_miss, other.largest_miss);
    largest_gross_miss = std::max(largest_gross_miss, other.largest_gross_miss);
    finite_tolerance_used = std::max(finite_tolerance_used, other.finite_tolerance_used);
    error_used = std::max(error_used, other.error_used);
    moments.merge(other.moments);
    max_ulp = std::max(max_ulp, other.max_ulp);
    std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
    if (map.misses.empty()) {
      map = other.map;
    } else {
      std::ranges::transform(other.map.misses, map.misses, map.misses.begin(), std::plus());
    }
    if (other.tolerance_used <= tolerance_used) return;
    tolerance_used = other.tolerance_used;
    worst = other.worst;
  }

  [[nodiscard]] double verified_bits() const {
    if (squared_reaches == 0) return kMostVerifiedBits;
    return std::min(kMostVerifiedBits, std::log2(squared_values / squared_reaches) / 2);
  }

  [[nodiscard]] Fault fault() const {
    if (special_mismatches == mismatches) return Fault::special_value;
    const double rms = std::sqrt(squared_saturated_values / static_cast<double>(finite));
    return largest_gross_miss <= kSmallMiss * rms ? Fault::precision : Fault::wrong_value;
  }

  [[nodiscard]] bool is_hardly_finite(Dim elements) const {
    return static_cast<double>(elements - finite) > kMostDegenerate * static_cast<double>(elements);
  }

  [[nodiscard]] std::optional<std::string> weakness(Dim elements, DType dtype, bool stated) const {
    if (elements > 0 && not_judged == elements && finite == 0) return "no element could be judged";
    if (!stated && is_hardly_finite(elements)) {
      return fmt::format(
          "{} of {} expected values are NaN or infinite, so the check says little of the arithmetic",
          elements - finite, elements);
    }
    if (verified_bits() < kFewestVerifiedBits && !all_close) {
      if (std::isinf(squared_reaches))
        return "the tolerance has no bound, as where a type may overflow on the way, or errors grow through "
               "many nodes";
      return fmt::format("the tolerance is so wide that it verifies only {:.1f} bits{}",
                         std::max(0.0, verified_bits()),
                         loose > 0 && 2 * loose < elements
                             ? fmt::format(", though only {} of {} elements are that loose", loose, elements)
                             : "");
    }
    if (!stated && static_cast<double>(saturated) > kMostDegenerate * static_cast<double>(elements)) {
      return fmt::format("{} of {} outputs are saturated, so the check could hardly fail", saturated,
                         elements);
    }
    if (!stated && static_cast<double>(underflowed) > kMostDegenerate * static_cast<double>(elements) &&
        elements >= kFewestForAShare)
      return fmt::format("{} of {} outputs round to 0, so the check could hardly fail", underflowed,
                         elements);
    if (static_cast<double>(loose) > kMostLoose * static_cast<double>(elements) &&
        (is_coarse(dtype) || !all_close))
      return fmt::format("for {} of {} elements the tolerance is so wide that it verifies next to nothing",
                         loose, elements);
    return std::nullopt;
  }
};

void tally_each(const naive::Array& expected, const Values& actual, const Tolerance& tolerance,
                double rms_limit, Dim begin, Dim end, Tally& tally) {
  const DType dtype = actual.dtype;
  const naive::Format format = naive::Format::of(dtype);
  for (Dim i = begin; i < end; ++i) {
    const naive::Real reference =
        expected.alternatives.empty() ? expected[i] : reference_for(expected, i, actual, tolerance);
    const Expectation expectation(dtype, reference, tolerance);
    const double spread = std::isfinite(rms_limit) ? spread_of(expected, i, format) : 0;
    const double reach = spread > 0 ? std::min(expectation.reach(),
                                               rms_limit * spread + tolerance.factor * reference.wide_error())
                                    : expectation.reach();
    tally.add(dtype, i, reference, expectation, reach, decode(dtype, actual.codes[i]));
    const bool is_tied = expected.alternatives.come_of_errors && expected.alternatives.at(i).size() > 1;
    if (tolerance.rule == Tolerance::Rule::derived && (is_tied || is_loose(dtype, expectation, reach)))
      ++tally.loose;
  }
}

[[gnu::flatten]] Tally tally_piece(const naive::Array& expected, const Values& actual,
                                   const Tolerance& tolerance, double rms_limit, Dim begin, Dim end) {
  const Dim columns = expected.shape.empty() ? 1 : expected.shape.back();
  Tally piece{.map = {expected.size() / std::max<Dim>(columns, 1), columns}};
  const bool may_pass_clearly =
      actual.dtype == DType::f32 && expected.alternatives.empty() && !std::isfinite(rms_limit);
  for (Dim first = begin; first < end; first += ClearPasses::kCount) {
    const auto passes = may_pass_clearly && first + ClearPasses::kCount <= end
                            ? find_clear_passes(&expected.data.without_shares()[first], &actual.codes[first],
                                                tolerance, std::exp2(-kFewestVerifiedBits))
                            : std::nullopt;
    if (passes && passes->tolerance_used <= piece.tolerance_used) {
      piece.add(*passes);
    } else {
      tally_each(expected, actual, tolerance, rms_limit, first, std::min(end, first + ClearPasses::kCount),
                 piece);
    }
  }
  return piece;
}

Tally tally_output(const naive::Array& expected, const Values& actual, const Tolerance& tolerance,
                   double rms_limit) {
  // Merged in order of position, so that the figures do not depend on the threads.
  std::map<Dim, Tally> pieces;
  std::mutex mutex;
  parallel_ranges(expected.size(), kNanosecondsPerElement, [&](Dim begin, Dim end) {
    const Tally piece = tally_piece(expected, actual, tolerance, rms_limit, begin, end);
    const std::scoped_lock lock(mutex);
    pieces[begin] = piece;
  });
  Tally total;
  for (const auto& [begin, piece] : pieces) total.merge(piece);
  return total;
}

}  // namespace

Comparison compare(const naive::Arrays& expected, const std::vector<Values>& actual,
                   const Tolerance& tolerance, bool stated, std::span<const double> rms_limits) {
  Comparison comparison;
  Accuracy& accuracy = comparison.accuracy;
  accuracy.finite_tolerance_used = 0;
  for (size_t output = 0; output < expected.size(); ++output) {
    const DType dtype = actual.at(output).dtype;
    Tally tally =
        tally_output(expected[output], actual[output], tolerance_for(expected[output], dtype, tolerance),
                     rms_limits.empty() ? naive::kInfinity : rms_limits[output]);
    accuracy.elements += expected[output].size();
    // A kind describes every miss, so outputs that fail in different ways are plainly wrong.
    const Fault fault = is_quantity(expected[output], dtype) ? tally.fault() : Fault::wrong_value;
    if (tally.mismatches > 0)
      comparison.fault = accuracy.mismatches == 0 || comparison.fault == fault ? fault : Fault::wrong_value;
    accuracy.mismatches += tally.mismatches;
    accuracy.not_judged += tally.not_judged;
    accuracy.largest_miss = std::max(accuracy.largest_miss, tally.largest_miss);
    accuracy.finite_tolerance_used = std::max(accuracy.finite_tolerance_used, tally.finite_tolerance_used);
    accuracy.used_by_output.push_back(std::max(0.0, tally.tolerance_used));
    accuracy.error_used = std::max(accuracy.error_used.value_or(0), tally.error_used);
    accuracy.max_ulp = std::max(accuracy.max_ulp, tally.max_ulp);
    const bool says_little = !stated && tally.is_hardly_finite(expected[output].size());
    accuracy.verified_bits =
        std::min(accuracy.verified_bits, says_little ? 0 : std::max(tally.verified_bits(), 0.0));
    std::ranges::transform(accuracy.histogram, tally.histogram, accuracy.histogram.begin(), std::plus());
    if (const auto weakness = tally.weakness(expected[output].size(), dtype, stated);
        weakness && !comparison.weakness)
      comparison.weakness =
          expected.size() > 1 ? fmt::format("in output {}, {}", output, *weakness) : weakness;
    if (tally.tolerance_used < 0 || (accuracy.worst && tally.tolerance_used <= accuracy.tolerance_used))
      continue;

    const Shape& shape = expected[output].shape;
    const naive::Index index = naive::index_of(tally.worst.position, shape);
    tally.worst.output = output;
    tally.worst.index.assign(index.begin(), index.begin() + rank(shape));
    accuracy.worst = tally.worst;
    accuracy.map = tally.map;
    accuracy.errors = is_quantity(expected[output], dtype) ? tally.moments.figures() : std::nullopt;
    accuracy.tolerance_used = tally.tolerance_used;
  }
  return comparison;
}

}  // namespace ulpbench

#pragma once

#include "reference/judge/status.h"
#include "reference/judge/tolerance.h"
#include "reference/judge/ulp_bins.h"
#include "reference/naive/array.h"

namespace ulpbench {

/// A miss below this share of the value or of the output's rms, or within one ULP, is a loss of precision.
constexpr double kSmallMiss = 1.0 / 64;

constexpr double kMostVerifiedBits = 24;

/// The element that uses the largest share of its tolerance.
struct WorstElement {
  size_t output = 0;
  Dim position = 0;  ///< Row-major.
  Dims index;
  double expected = 0;
  double actual = 0;
  double ulp = 0;
  double tolerance_ulp = 0;
};

/// Where an output is wrong. It is seen as a matrix whose columns are its last axis, and cut into even cells.
struct MissMap {
  Dim rows = 0;
  Dim columns = 0;
  Dims misses;  ///< In each cell, row by row; empty if there are none.

  static constexpr Dim kMostCells = 32;
  [[nodiscard]] Dim cells_down() const { return std::min(rows, kMostCells); }
  [[nodiscard]] Dim cells_across() const { return std::min(columns, kMostCells); }
};

/// Of one output's finite elements, each as a share of the rms of their values.
struct ErrorFigures {
  double mean = 0;
  double outward_mean = 0;  ///< Negative if the results lean toward zero.
  double rms = 0;
  double ideal_rms = 0;  ///< Of the correctly rounded result.
};

struct Accuracy {
  Dim elements = 0;
  Dim mismatches = 0;
  Dim not_judged = 0;
  double max_ulp = 0;
  double tolerance_used = 0;
  /// The same without the rounding of the output, which may use nearly all of a narrow type's tolerance.
  std::optional<double> error_used;
  std::vector<double> used_by_output;  ///< The share of the tolerance, for each.
  double largest_miss = 0;             ///< The absolute error, among the mismatches.
  /// Among the elements that are finite and should be. An older results file does not say.
  double finite_tolerance_used = naive::kInfinity;
  double verified_bits = kMostVerifiedBits;  ///< NaN in a sweep, which spans too many binades for an rms.
  std::optional<WorstElement> worst;
  UlpHistogram histogram{};
  MissMap map;                         ///< Of the worst element's output.
  std::optional<ErrorFigures> errors;  ///< Likewise.

  [[nodiscard]] double wrong_share() const {
    return static_cast<double>(mismatches) / static_cast<double>(std::max<Dim>(elements, 1));
  }
};

/// Whether a share of the tolerance has grown by more than another order of summation would explain.
constexpr bool has_drifted(double before, double after) {
  return after > 2 * before && after - before > 0.05;
}

struct Comparison {
  Accuracy accuracy;
  Fault fault = Fault::wrong_value;  ///< Meaningful if there are mismatches.
  /// Set if a pass would say little, with the reason.
  std::optional<std::string> weakness;
  /// Set if every element is within its tolerance, but an output is wrong as a whole.
  std::optional<std::string> excess;
  Dim misses_as_whole = 0;  ///< Of the mismatches, where there are others too.
};

/// Compares every output with the reference. Where the data is `stated` value by value, outputs that are all
/// NaN or saturated are what the case is about, and no weakness. `rms_limits` are those of the whole-tensor
/// test, for each output. They only make the check count as sharper.
Comparison compare(const naive::Arrays& expected, const std::vector<Values>& actual,
                   const Tolerance& tolerance, bool stated, std::span<const double> rms_limits = {});

}  // namespace ulpbench

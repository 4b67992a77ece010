// What changed between an old and a new side, whether from stored runs or from one alternating run.
#pragma once

#include "harness/compare/statistics.h"
#include "harness/results/differences.h"

namespace ulpbench {

/// One side's view of a case on a back end.
struct Summary {
  std::string case_name;
  Verdict verdict;
  std::string implementation;
  std::optional<Cut> cut;
  std::vector<std::string> warnings;
  std::optional<double> median_ns;
  std::optional<double> roofline_share;
  std::string backend;
  std::vector<Summary> nodes;
  bool is_intermittent = false;
  bool is_fused_whole = false;

  static Summary of(const Row& row);

  [[nodiscard]] bool failed() const { return is_failure(verdict.status, false); }
  [[nodiscard]] std::optional<double> tolerance_used() const {
    return verdict.accuracy ? std::optional(verdict.accuracy->tolerance_used) : std::nullopt;
  }
};

struct ContrastRow {
  std::string backend;
  int threads = 0;  ///< Only where rows are matched by it.
  std::optional<Summary> before;
  std::optional<Summary> after;
  bool definition_changed = false;
  bool other_hardware = false;
  std::optional<Ratio> ratio;

  [[nodiscard]] const std::string& case_name() const { return (after ? after : before)->case_name; }
  [[nodiscard]] bool is_new_failure() const;
  /// It failed before too, but now it crashes or misses by much more.
  [[nodiscard]] bool is_worse_failure() const;
  [[nodiscard]] bool lost_verification() const;
  [[nodiscard]] bool is_slowdown() const {
    return ratio && ratio->change == Change::slower && !other_hardware;
  }
  [[nodiscard]] bool accuracy_drifted() const;
  [[nodiscard]] bool implementation_changed() const;
  [[nodiscard]] bool is_regression(bool strict) const;
  /// Whether both sides are right on the same problem, and their times have a verdict.
  [[nodiscard]] bool is_settled() const;
};

struct Contrast {
  std::string old_side;
  std::string new_side;
  double threshold = 0;
  bool strict = false;
  Differences differences;
  std::vector<std::string> warnings;
  std::vector<std::string> objections;  ///< To the new side as a whole. Each counts as a regression.
  std::vector<ContrastRow> rows;

  /// Objects if no row of the new side is verified.
  void require_verification();
  /// Objects if no row has kept its definition.
  void require_comparison();
  [[nodiscard]] bool has_regression() const;
};

}  // namespace ulpbench

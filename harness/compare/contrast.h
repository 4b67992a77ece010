// What changed between an old and a new side, whether from stored runs or from one alternating run.
#pragma once

#include "harness/compare/statistics.h"
#include "harness/results/differences.h"

namespace ulpbench {

/// One side's view of a case on a back end.
struct Summary {
  std::string case_name;
  Status status = Status::pass;
  std::string message;
  std::string implementation;
  std::optional<double> tolerance_used;
  std::optional<double> median_ns;
  std::optional<double> roofline_share;

  static Summary of(const Row& row);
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
  [[nodiscard]] bool is_slowdown() const {
    return ratio && ratio->change == Change::slower && !other_hardware;
  }
  [[nodiscard]] bool accuracy_drifted() const;
  [[nodiscard]] bool implementation_changed() const;
};

struct Contrast {
  std::string old_side;
  std::string new_side;
  double threshold = 0;
  Differences differences;
  std::vector<std::string> warnings;
  std::vector<ContrastRow> rows;

  [[nodiscard]] bool has_regression() const;
};

}  // namespace ulpbench

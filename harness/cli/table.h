#pragma once

#include "harness/results/results.h"

namespace ulpbench::cli {

/// A line for each case as it finishes, with the back ends side by side.
class Table {
 public:
  /// Prints the heading.
  Table(const Results& results, const std::vector<Case>& cases);

  void print_case(const std::vector<Row>& rows) const;

 private:
  [[nodiscard]] std::string cell(const Row& row) const;

  size_t name_width_ = 4;
  bool timed_;
};

/// What went wrong and how to repeat it, the known issues seen, and the counts.
void print_summary(const Results& results);

std::string describe(const BackendInfo& backend);

}  // namespace ulpbench::cli

#pragma once

#include "harness/results/results.h"

namespace ulpbench::cli {

/// A line for each case as it finishes, with the back ends side by side.
class Table {
 public:
  /// Prints the heading.
  Table(const Results& results, const std::vector<Case>& cases);

  void print_case(std::span<const Row> rows) const;

 private:
  [[nodiscard]] std::string cell(const Row& row) const;

  void print_nodes(std::span<const Row> rows) const;

  size_t name_width_ = 4;
  bool timed_;
};

/// What went wrong and how to repeat it, the known issues seen, and the counts.
void print_summary(const Results& results);

/// One row's status and all that is known about it.
void print_details(const Row& row);

std::string describe(const BackendInfo& backend);
/// The layer, its tensors and its post-ops, on one line.
std::string describe(const Problem& problem);
/// As "63 pass, 1 xfail".
std::string describe_counts(const std::function<size_t(Status)>& count_of);

}  // namespace ulpbench::cli

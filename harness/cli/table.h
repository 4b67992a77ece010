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

}  // namespace ulpbench::cli

#include "harness/compare/contrast.h"

#include <algorithm>
#include <set>

#include "reference/support/error.h"

namespace ulpbench {

Summary Summary::of(const Row& row) {
  Summary summary{row.case_name, row.verdict.status, row.verdict.message, row.implementation};
  std::set<std::string> of_nodes;
  for (const Row& node : row.nodes) of_nodes.insert(node.implementation);
  if (!of_nodes.empty()) summary.implementation += fmt::format(": {}", fmt::join(of_nodes, ", "));
  if (row.verdict.accuracy) summary.tolerance_used = row.verdict.accuracy->tolerance_used;
  if (row.timing) summary.median_ns = row.timing->median_ns();
  return summary;
}

bool ContrastRow::is_new_failure() const {
  return after && is_failure(after->status, false) && !(before && is_failure(before->status, false));
}

bool ContrastRow::accuracy_drifted() const {
  // Another order of summation moves the share by less than this.
  constexpr double kFactor = 2;
  constexpr double kLeastShare = 0.05;
  if (!before || !after || definition_changed || !before->tolerance_used || !after->tolerance_used)
    return false;
  const auto [least, most] = std::minmax(*before->tolerance_used, *after->tolerance_used);
  return most > kFactor * least && most - least > kLeastShare;
}

bool ContrastRow::implementation_changed() const {
  return before && after && !before->implementation.empty() && !after->implementation.empty() &&
         before->implementation != after->implementation;
}

bool Contrast::has_regression() const {
  return std::ranges::any_of(
      rows, [](const ContrastRow& row) { return row.is_new_failure() || row.is_slowdown(); });
}

}  // namespace ulpbench

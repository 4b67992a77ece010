#include "harness/compare/contrast.h"

#include <algorithm>
#include <set>

#include "reference/support/error.h"

namespace ulpbench {

Summary Summary::of(const Row& row) {
  Summary summary{row.case_name, row.verdict, row.implementation, row.cut, row.warnings};
  std::set<std::string> of_nodes;
  for (const Row& node : row.nodes) of_nodes.insert(node.implementation);
  if (!of_nodes.empty()) summary.implementation += fmt::format(": {}", fmt::join(of_nodes, ", "));
  if (row.timing) summary.median_ns = row.timing->median_ns();
  return summary;
}

bool ContrastRow::is_new_failure() const { return after && after->failed() && !(before && before->failed()); }

bool ContrastRow::is_worse_failure() const {
  if (!before || !after || !before->failed() || !after->failed()) return false;
  if (after->verdict.status != Status::fail) return after->verdict.status != before->verdict.status;
  return !definition_changed && after->verdict.is_grosser_than(before->verdict);
}

bool ContrastRow::lost_verification() const {
  if (!before || !after || after->failed() || is_verified(after->verdict.status)) return false;
  // Declining a case is no way to mend it.
  return is_verified(before->verdict.status) ||
         (before->failed() && after->verdict.status == Status::unsupported);
}

bool ContrastRow::accuracy_drifted() const {
  if (!before || !after || definition_changed || !before->tolerance_used() || !after->tolerance_used())
    return false;
  return has_drifted(*before->tolerance_used(), *after->tolerance_used()) ||
         has_drifted(*after->tolerance_used(), *before->tolerance_used());
}

bool ContrastRow::is_regression(bool strict) const {
  if (is_new_failure() || is_worse_failure() || is_slowdown()) return true;
  return strict && (!after || lost_verification() ||
                    (accuracy_drifted() && after->tolerance_used() > before->tolerance_used()));
}

bool ContrastRow::is_settled() const {
  return ratio && ratio->change != Change::too_noisy && !other_hardware && is_verified(after->verdict.status);
}

bool ContrastRow::implementation_changed() const {
  return before && after && !before->implementation.empty() && !after->implementation.empty() &&
         before->implementation != after->implementation;
}

bool Contrast::has_regression() const {
  return !objections.empty() ||
         std::ranges::any_of(rows, [&](const ContrastRow& row) { return row.is_regression(strict); });
}

}  // namespace ulpbench

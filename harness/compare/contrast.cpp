#include "harness/compare/contrast.h"

#include <algorithm>
#include <set>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// How a kernel gave no result, if it gave none. An excuse hides the status, but not the kind.
std::optional<Status> abrupt_end_of(const Verdict& verdict) {
  if (verdict.status != Status::xfail)
    return is_failure(verdict.status, false) && verdict.status != Status::fail ? std::optional(verdict.status) : std::nullopt;
  if (verdict.fault == Fault::timeout) return Status::timeout;
  if (verdict.fault == Fault::error) return Status::error;
  const bool crashed = verdict.fault == Fault::crash || (verdict.fault == Fault::out_of_bounds && !verdict.accuracy);
  return crashed ? std::optional(Status::crash) : std::nullopt;
}

}  // namespace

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
  if (!before || !after || !before->verdict.is_faulty() || !after->verdict.is_faulty() || is_new_failure()) return false;
  if (const auto ending = abrupt_end_of(after->verdict)) return ending != abrupt_end_of(before->verdict);
  // An excused miss is held to its manifest's bound.
  return after->failed() && !definition_changed && after->verdict.is_grosser_than(before->verdict);
}

bool ContrastRow::lost_verification() const { return before && after && after->verdict.verifies_less_than(before->verdict); }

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

void Contrast::require_verification() {
  const auto verifies = [](const ContrastRow& row) { return row.after && is_verified(row.after->verdict.status); };
  if (std::ranges::none_of(rows, verifies)) objections.emplace_back("nothing on the new side is verified");
}

bool Contrast::has_regression() const {
  return !objections.empty() ||
         std::ranges::any_of(rows, [&](const ContrastRow& row) { return row.is_regression(strict); });
}

}  // namespace ulpbench

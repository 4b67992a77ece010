#include "harness/compare/contrast.h"

#include <algorithm>
#include <set>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// How a kernel gave no result, if it gave none. An excuse hides the status, but not the kind.
std::optional<Status> abrupt_end_of(const Verdict& verdict) {
  if (verdict.status != Status::xfail)
    return is_failure(verdict.status, false) && verdict.status != Status::fail ? std::optional(verdict.status)
                                                                               : std::nullopt;
  if (verdict.fault == Fault::timeout) return Status::timeout;
  if (verdict.fault == Fault::error) return Status::error;
  const bool crashed =
      verdict.fault == Fault::crash || (verdict.fault == Fault::out_of_bounds && !verdict.accuracy);
  return crashed ? std::optional(Status::crash) : std::nullopt;
}

/// Whether it holds for some node of a graph, as a row of its own.
template <class Holds>
bool any_node(const ContrastRow& graph, const Holds& holds) {
  std::map<std::string_view, const Summary*> earlier;
  for (const Summary& node : graph.before->nodes) earlier[node.case_name] = &node;
  return std::ranges::any_of(graph.after->nodes, [&](const Summary& node) {
    const auto found = earlier.find(node.case_name);
    return found != earlier.end() &&
           holds(ContrastRow{
               .before = *found->second, .after = node, .definition_changed = graph.definition_changed});
  });
}

/// Nodes that have been renamed can only be counted.
bool falls_back_more(const Summary& before, const Summary& after) {
  const auto fallbacks = [](const Summary& graph) {
    return std::ssize(graph.nodes) - std::ranges::count(graph.nodes, graph.backend, &Summary::backend);
  };
  return after.nodes.size() <= before.nodes.size() && fallbacks(after) > fallbacks(before);
}

}  // namespace

Summary Summary::of(const Row& row) {
  Summary summary{row.case_name, row.verdict, row.implementation, row.cut, row.warnings};
  summary.backend = row.backend;
  summary.is_intermittent = row.is_intermittent;
  summary.is_fused_whole = !row.fused.empty() && !row.ran_by_nodes();
  std::ranges::transform(row.nodes, std::back_inserter(summary.nodes), of);
  std::set<std::string> of_nodes;
  for (const Row& node : row.nodes) of_nodes.insert(node.implementation);
  if (!of_nodes.empty()) summary.implementation += fmt::format(": {}", fmt::join(of_nodes, ", "));
  if (row.timing) summary.median_ns = row.timing->median_ns();
  return summary;
}

bool ContrastRow::is_new_failure() const { return after && after->failed() && !(before && before->failed()); }

bool ContrastRow::is_worse_failure() const {
  if (!before || !after || !before->verdict.is_faulty() || !after->verdict.is_faulty() || is_new_failure())
    return false;
  if (any_node(*this,
               [](const ContrastRow& node) { return node.is_new_failure() || node.is_worse_failure(); }))
    return true;
  const Verdict& now = after->verdict;
  const Verdict& earlier = before->verdict;
  // The crash may have come to hide a wrong first result.
  const bool has_new_first_fault =
      now.first_fault && !(earlier.first_fault && earlier.first_fault->covers(*now.first_fault));
  if (const auto ending = abrupt_end_of(now)) return ending != abrupt_end_of(earlier) || has_new_first_fault;
  // An excused miss is held to its manifest's bound, and any result is better than none.
  if (!after->failed() || definition_changed || abrupt_end_of(earlier)) return false;
  return now.is_grosser_than(earlier) || has_new_first_fault ||
         (now.fault && now.fault != earlier.fault &&
          (now.fault == Fault::wrong_value || !shows_in_values(*now.fault)));
}

bool ContrastRow::lost_verification() const {
  if (!before || !after) return false;
  const bool is_newly_excused = !before->verdict.is_faulty() && before->verdict.verifies() &&
                                after->verdict.status == Status::xfail && !after->is_intermittent;
  return is_newly_excused ||
         (before->is_fused_whole && !after->is_fused_whole && before->verdict.verifies()) ||
         falls_back_more(*before, *after) || is_cut_shorter(before->cut, after->cut) ||
         after->verdict.verifies_less_than(before->verdict) || any_node(*this, [&](const ContrastRow& node) {
           return node.lost_verification() ||
                  (node.before->backend == before->backend && node.after->backend != after->backend);
         });
}

bool ContrastRow::accuracy_drifted() const {
  if (!before || !after || definition_changed || !before->tolerance_used() || !after->tolerance_used())
    return false;
  if (before->is_intermittent || after->is_intermittent) return false;
  return has_drifted(*before->tolerance_used(), *after->tolerance_used()) ||
         has_drifted(*after->tolerance_used(), *before->tolerance_used());
}

bool ContrastRow::is_regression(bool strict) const {
  if (is_new_failure() || is_worse_failure() || is_slowdown()) return true;
  return strict && (!after || lost_verification() || (definition_changed && after->failed()) ||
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
  const auto verifies = [](const ContrastRow& row) { return row.after && row.after->verdict.verifies(); };
  if (std::ranges::none_of(rows, verifies)) objections.emplace_back("nothing on the new side is verified");
}

void Contrast::require_comparison() {
  const auto is_comparable = [](const ContrastRow& row) {
    return row.before && row.after && !row.definition_changed;
  };
  if (std::ranges::any_of(rows, &ContrastRow::definition_changed) &&
      std::ranges::none_of(rows, is_comparable))
    objections.emplace_back(
        "every case that both sides have is defined otherwise now, so none could be compared");
}

bool Contrast::has_regression() const {
  return !objections.empty() ||
         std::ranges::any_of(rows, [&](const ContrastRow& row) { return row.is_regression(strict); });
}

}  // namespace ulpbench

#include "harness/run/baseline.h"

#include <fmt/format.h>

#include "harness/suite/case_writer.h"
#include "harness/support/json_node.h"

namespace ulpbench {
namespace {

std::string outcome_text(const Verdict& verdict) {
  return verdict.fault ? fmt::format("a failure of kind {}", name_of(*verdict.fault))
                       : std::string(name_of(verdict.status));
}

std::string shares_text(const Accuracy& before, const Accuracy& now) {
  if (!has_drifted(before.tolerance_used, now.tolerance_used))
    return fmt::format("{} elements are wrong, and {} were in the baseline", now.mismatches,
                       before.mismatches);
  return fmt::format("it uses {:.3g} of its tolerance, and used {:.3g} in the baseline", now.tolerance_used,
                     before.tolerance_used);
}

ptrdiff_t fallbacks_in(const Row& graph) {
  return std::ranges::count_if(graph.nodes, [&](const Row& node) { return node.backend != graph.backend; });
}

}  // namespace

Baseline::Precedent Baseline::Precedent::of_node(const std::string& name) const {
  if (row == nullptr) return {};
  const auto node = std::ranges::find(row->nodes, valid_utf8(name), &Row::case_name);
  return {node != row->nodes.end() ? &*node : nullptr, same_definition};
}

bool Baseline::Precedent::binds() const {
  return row != nullptr && same_definition && (row->verdict.fault || is_verified(row->verdict.status));
}

bool Baseline::Precedent::accounts_for(const Verdict& verdict) const {
  if (!binds() || !verdict.fault) return false;
  const std::optional<FirstFault>& first = row->verdict.first_fault;
  // The fault that came on top of this one may yet show, in timing.
  if (!verdict.first_fault && first && first->covers(verdict.as_first_fault().value())) return true;
  return verdict.fault == row->verdict.fault && !verdict.is_grosser_than(row->verdict) &&
         (!verdict.first_fault || (first && first->covers(*verdict.first_fault)));
}

std::string Baseline::Precedent::shortfall_of(const Row& now, bool strict) const {
  if (row == nullptr) return "";
  const Verdict& before = row->verdict;
  const Verdict& verdict = now.verdict;
  if (now.failed()) {
    if (!same_definition) return "the case's definition is not the one in the baseline";
    if (verdict.fault != before.fault) return "in the baseline it was " + outcome_text(before);
    return verdict.is_grosser_than(before) ? shares_text(*before.accuracy, *verdict.accuracy)
                                           : "it has a fault that it did not have in the baseline";
  }
  // A graph that has a wrong node, and after it one that the back end lacks, is unsupported once that is
  // excused.
  const bool ran_as_far = !row->wrong_node.empty() && now.nodes.size() >= row->nodes.size();
  if (verdict.verifies_less_than(before) && !ran_as_far)
    return "it is no longer verified; in the baseline it was " + outcome_text(before);
  if (is_verified(before.status) && !row->fused.empty() && !row->ran_by_nodes() && now.ran_by_nodes())
    return "it ran as one kernel in the baseline, and now node by node";
  if (strict && is_cut_shorter(row->cut, now.cut)) return "more of the model is cut off than in the baseline";
  for (const Row& node : now.nodes) {
    const Precedent own = of_node(node.case_name);
    std::string shortfall = own.shortfall_of(node, strict);
    if (own.binds() && own.row->backend == now.backend && node.backend != now.backend)
      shortfall =
          fmt::format("it ran on {} in the baseline, and now falls back on {}", now.backend, node.backend);
    if (!shortfall.empty()) return fmt::format("node \"{}\": {}", node.case_name, shortfall);
  }
  // Once the graph has been edited, if only by renaming, no node has a precedent that binds.
  if (is_verified(before.status) && now.nodes.size() <= row->nodes.size() &&
      fallbacks_in(now) > fallbacks_in(*row)) {
    return fmt::format("{} node(s) fall back on another back end, and {} did in the baseline",
                       fallbacks_in(now), fallbacks_in(*row));
  }
  const bool drifts = strict && same_definition && !before.fault && !verdict.fault && before.accuracy &&
                      verdict.accuracy &&
                      has_drifted(before.accuracy->tolerance_used, verdict.accuracy->tolerance_used);
  return drifts ? "accuracy drift: " + shares_text(*before.accuracy, *verdict.accuracy) : "";
}

Baseline::Baseline(std::vector<Row> rows, const std::vector<Case>& cases) : rows_(std::move(rows)) {
  std::map<std::string, std::vector<size_t>> by_name;
  std::multimap<std::string, std::string> names_by_definition;
  for (size_t i = 0; i < rows_.size(); ++i) {
    std::vector<size_t>& alike = by_name[rows_[i].case_name];
    if (alike.empty()) names_by_definition.emplace(rows_[i].definition, rows_[i].case_name);
    alike.push_back(i);
  }
  const auto take = [&](const Case& test, const std::string& stored, bool same_definition) {
    if (!matches_.contains(test.name) && by_name.contains(stored) && taken_.insert(stored).second)
      matches_[test.name] = {by_name.at(stored), same_definition};
  };
  std::vector<std::string> definitions;
  for (const Case& test : cases) {
    const std::string& definition = definitions.emplace_back(definition_of(test));
    const auto named = by_name.find(valid_utf8(test.name));
    if (named != by_name.end() && rows_[named->second.front()].definition == definition)
      take(test, named->first, true);
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto [first, last] = names_by_definition.equal_range(definitions[i]);
    for (auto each = first; each != last && !matches_.contains(cases[i].name); ++each)
      take(cases[i], each->second, true);
  }
  for (const Case& test : cases) take(test, valid_utf8(test.name), false);
}

Baseline::Precedent Baseline::find(const Case& test, const std::string& backend, int threads) const {
  const auto match = matches_.find(test.name);
  if (match == matches_.end()) return {};
  Precedent found{nullptr, match->second.same_definition};
  for (const size_t index : match->second.rows) {
    const Row& row = rows_[index];
    if (row.backend == backend && (found.row == nullptr || found.row->threads != threads)) found.row = &row;
  }
  return found;
}

}  // namespace ulpbench

#include "harness/run/graph_row.h"

#include <fmt/format.h>

#include <algorithm>

namespace ulpbench {
namespace {

/// The totals and extremes of both, and the worse one's worst element.
Accuracy joined(Accuracy a, Accuracy b) {
  if (b.tolerance_used > a.tolerance_used) std::swap(a, b);
  a.elements += b.elements;
  a.mismatches += b.mismatches;
  a.not_judged += b.not_judged;
  a.largest_miss = std::max(a.largest_miss, b.largest_miss);
  a.finite_tolerance_used = std::max(a.finite_tolerance_used, b.finite_tolerance_used);
  a.used_by_output.clear();
  a.error_used = std::max(a.error_used, b.error_used);
  a.max_ulp = std::max(a.max_ulp, b.max_ulp);
  a.verified_bits = std::min(a.verified_bits, b.verified_bits);
  std::ranges::transform(a.histogram, b.histogram, a.histogram.begin(), std::plus());
  return a;
}

/// Which node's status becomes the graph's: the first of the highest.
int prominence(const Row& node) {
  const std::array order = {Status::pass, Status::xpass, Status::inconclusive, Status::xfail};
  return static_cast<int>(std::ranges::find(order, node.verdict.status) - order.begin());
}

}  // namespace

ValuesByName fed_values(const Step& step, const ValuesByName& graph_inputs,
                        const std::function<const std::vector<Values>&(size_t)>& outputs_of) {
  ValuesByName values;
  for (const Feed& feed : step.feeds) {
    values[feed.role] = feed.producer ? outputs_of(feed.producer->step).at(feed.producer->output)
                                      : graph_inputs.at(feed.tensor);
  }
  return values;
}

std::shared_ptr<const WrongNode> wrong_node_of(const Step& step, Outcome failure, ValuesByName fed) {
  WrongNode node{step.test, std::move(failure)};
  node.failure.row.case_name = step.test.name;
  node.test.tolerance = step.test.kept_tolerance();
  for (auto& [role, values] : fed) node.test.sources[role] = std::move(values);
  return std::make_shared<WrongNode>(std::move(node));
}

void summarize_nodes(Row& graph) {
  const Row& lead = *std::ranges::max_element(graph.nodes, {}, prominence);
  const auto alike = std::ranges::count(graph.nodes, prominence(lead), prominence);
  Verdict& verdict = graph.verdict = lead.verdict;
  verdict.message =
      verdict.status == Status::pass
          ? ""
          : fmt::format("node \"{}\" ({}){}: {}", lead.case_name, lead.layer,
                        alike > 1 ? fmt::format(", the first of {}", alike) : "", verdict.message);
  const auto doubtful = std::ranges::find_if(graph.nodes, [&](const Row& node) {
    return prominence(node) < prominence(lead) && is_failure(node.verdict.status, true);
  });
  if (!lead.failed() && doubtful != graph.nodes.end())
    verdict.message +=
        fmt::format("; node \"{}\" is {}", doubtful->case_name, name_of(doubtful->verdict.status));
  graph.known_issue = lead.known_issue;
  graph.is_intermittent = lead.is_intermittent;
  for (const Row& node : graph.nodes) {
    for (const std::string& warning : node.warnings) {
      if (std::ranges::count(graph.warnings, warning) == 0) graph.warnings.push_back(warning);
    }
  }
  if (lead.failed()) {
    graph.wrong_node = lead.case_name;
    graph.diagnosis = lead.diagnosis;
    return;
  }
  verdict.accuracy.reset();
  for (const Row& node : graph.nodes) {
    if (const auto& own = node.verdict.accuracy)
      verdict.accuracy = verdict.accuracy ? joined(*verdict.accuracy, *own) : own;
  }
}

}  // namespace ulpbench

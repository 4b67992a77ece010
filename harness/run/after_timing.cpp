#include "harness/run/after_timing.h"

#include <algorithm>

#include "harness/run/later_calls.h"
#include "harness/run/other_data.h"
#include "harness/run/row_timing.h"

namespace ulpbench {
namespace {

/// The calls after timing.
enum LateCall : uint8_t { kAsLeft, kPoisoned, kOnOtherData };

/// With one row for each of the worker's problems. A row that was read from a file has no digests.
Drill calls_after_timing(std::span<const Row> rows) {
  // A node's other data is made from what the nodes before it gave.
  Drill drill{
      .calls = {{.runs = false}, {.poisons = true, .sends = rows.size() > 1}, {.altered = kEveryInput}}};
  for (const Row& row : rows) {
    if (!row.digests) continue;
    drill.known.push_back(row.digests->real);
    drill.known_on_other_data.push_back(row.digests->on_other_data);
  }
  return drill;
}

std::string cause_of(LateCall call, const Execution& execution, const Row& row, bool in_graph) {
  if (call == kOnOtherData) {
    return execution.digest == row.digests.value().real
               ? "right at first, but after the timing loop it replays its result on new data"
               : "right at first, but after the timing loop it is wrong on new data";
  }
  if (in_graph) return "right alone, but wrong when the graph runs as a whole";
  return call == kAsLeft ? "right at first, but wrong after the timing loop"
                         : "right at first, but after the timing loop a call does not write all its results";
}

/// A failure that the row's own verdict does not account for.
std::optional<Checked> find_late_failure(LateCall call, const Execution& execution, const Row& row,
                                         Trial& trial, bool in_graph) {
  const bool is_real = call != kOnOtherData;
  if (!is_real && (!row.digests || execution.outputs.empty())) return std::nullopt;
  Verdict verdict = is_real ? verdict_of(execution, {}, trial.judge)
                            : verdict_on_other_data(trial, kEveryInput, execution.outputs);
  if (!verdict.is_worse_than(row.verdict)) return std::nullopt;
  verdict.fault = Fault::after_timing;
  return Checked{std::move(verdict), is_real ? execution.outputs : std::vector<Values>(),
                 is_real && !execution.outputs.empty(), cause_of(call, execution, row, in_graph)};
}

std::optional<Checked> judge_timed_layer(Worker& worker, Trial& trial, const Row& row) {
  const Drilled drilled = worker.drill(calls_after_timing({&row, 1}));
  std::optional<Checked> found;
  for (const LateCall call : {kAsLeft, kPoisoned, kOnOtherData}) {
    if (!found) found = find_late_failure(call, drilled.calls[call][0], row, trial, false);
  }
  if (drilled.left.rounding != Rounding::to_nearest)
    judge_float_state(drilled.left, found ? *found : found.emplace());
  return found;
}

/// Whether the step reads one buffer as two inputs, which alone would get different other data.
bool shares_unlike_inputs(const Step& step) {
  const Problem& problem = step.test.problem();
  const std::vector<const Operand*> alterable = alterable_inputs(problem);
  std::map<std::string, std::vector<bool>> is_plain_data;
  for (const Feed& feed : step.feeds) {
    const auto input = std::ranges::find(alterable, feed.role, &Operand::name);
    if (feed.producer)
      is_plain_data[feed.tensor].push_back(input != alterable.end() && !problem.range_of(**input));
  }
  return std::ranges::any_of(is_plain_data, [](const auto& uses) {
    return uses.second.size() > 1 && std::ranges::count(uses.second, false) > 0;
  });
}

/// Returns whether a node is wrong in that call. The worker sends the outputs of all the steps, or of none.
bool judge_timed_chain(const Drilled& drilled, LateCall call, Trial& graph, const ExcuseNode& excuse,
                       Outcome& outcome) {
  const std::vector<Execution>& real = drilled.calls[std::min(call, kPoisoned)];
  bool changed = false;
  bool wrong = false;
  for (size_t i = 0; i < real.size(); ++i) {
    Row& node = outcome.row.nodes[i];
    const Step& step = outcome.row.chain->steps[i];
    const Execution& execution = drilled.calls[call][i];
    changed = changed || real[i].digest != node.digests.value().real;
    const bool is_news = call == kOnOtherData
                             ? !execution.outputs.empty() && execution.digest != node.digests->on_other_data
                             : execution.damage.has_value();
    if ((!changed && !is_news) || (call == kOnOtherData && shares_unlike_inputs(step))) continue;
    const bool has_values = !execution.outputs.empty();
    ValuesByName fed;
    if (has_values) fed = fed_values(step, graph.inputs, [&](size_t j) -> auto& { return real[j].outputs; });
    for (const Feed& feed : step.feeds) fed.try_emplace(feed.role);
    Trial trial(step.test, 0, fed);
    std::optional<Checked> found = find_late_failure(call, execution, node, trial, true);
    if (!found) continue;
    found->verdict.first_fault = node.verdict.as_first_fault();
    Outcome failure = conclude(trial, std::move(*found), {.name = node.backend, .threads = node.threads},
                               node.implementation);
    failure.row.case_name = node.case_name;
    failure.row.failed_in_timing = true;
    excuse(step.test, failure.row);
    node = failure.row;
    wrong = true;
    if (node.failed() && has_values && !outcome.wrong_node)
      outcome.wrong_node = wrong_node_of(step, std::move(failure), std::move(fed));
  }
  return wrong;
}

}  // namespace

void check_timed_layer(Worker& worker, Trial& trial, Outcome& outcome) {
  in_timing_loop(outcome.row, [&] {
    std::optional<Checked> failure = judge_timed_layer(worker, trial, outcome.row);
    if (!failure) return;
    failure->verdict.first_fault = outcome.row.verdict.as_first_fault();
    outcome = conclude(trial, std::move(*failure), worker.info(), worker.implementation());
    outcome.row.failed_in_timing = true;
  });
}

void check_timed_graph(Worker& worker, Trial& trial, const ExcuseNode& excuse, Outcome& outcome) {
  Row& row = outcome.row;
  in_timing_loop(row, [&] {
    const Drilled drilled = worker.drill(calls_after_timing(row.nodes));
    for (const LateCall call : {kAsLeft, kPoisoned, kOnOtherData}) {
      if (!judge_timed_chain(drilled, call, trial, excuse, outcome)) continue;
      summarize_nodes(row);
      row.failed_in_timing = true;
      return drop_timing(row);
    }
    if (drilled.left.rounding == Rounding::to_nearest) return;
    Checked checked;
    judge_float_state(drilled.left, checked);
    throw NoResult(Status::fail, Fault::rounding_mode, checked.verdict.message);
  });
}

}  // namespace ulpbench

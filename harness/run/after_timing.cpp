#include "harness/run/after_timing.h"

#include "harness/run/later_calls.h"
#include "harness/run/other_data.h"
#include "harness/run/row_timing.h"

namespace ulpbench {
namespace {

/// The last of the calls after timing.
constexpr size_t kOnOtherData = 2;

/// With one row for each of the worker's problems. A row that was read from a file has no digests.
Drill calls_after_timing(std::span<const Row> rows) {
  Drill drill{.calls = {{.runs = false}, {.poisons = true}, {.altered = kEveryInput}}};
  for (const Row& row : rows) {
    if (!row.digests) continue;
    drill.known.push_back(row.digests->real);
    drill.known_on_other_data.push_back(row.digests->on_other_data);
  }
  return drill;
}

constexpr std::string_view kReplays =
    "right at first, but after the timing loop it replays its result on new data";

/// Whether the step gives the same bits on other data, which it did not when it was checked.
bool replays(const Drilled& drilled, size_t step, const Problem& problem, const Digests& checked) {
  const Digest digest = drilled.calls[kOnOtherData][step].digest;
  return digest == checked.real && digest != checked.on_other_data && !alterable_inputs(problem).empty();
}

/// A failure that the row's own verdict does not account for.
std::optional<Checked> find_late_failure(const Execution& execution, const Row& row, Judge& judge,
                                         const std::string& cause) {
  Verdict verdict = verdict_of(execution, {}, judge);
  if (!verdict.is_worse_than(row.verdict)) return std::nullopt;
  verdict.fault = Fault::after_timing;
  return Checked{std::move(verdict), execution.outputs, !execution.outputs.empty(), cause};
}

std::optional<Checked> judge_timed_layer(Worker& worker, Trial& trial, const Row& row) {
  const Drilled drilled = worker.drill(calls_after_timing({&row, 1}));
  std::optional<Checked> found = find_late_failure(drilled.calls[0][0], row, trial.judge,
                                                   "right at first, but wrong after the timing loop");
  if (!found) {
    found =
        find_late_failure(drilled.calls[1][0], row, trial.judge,
                          "right at first, but after the timing loop a call does not write all its results");
  }
  if (const std::vector<Values>& outputs = drilled.calls[kOnOtherData][0].outputs;
      !found && row.digests && !outputs.empty()) {
    if (Verdict verdict = verdict_on_other_data(trial, kEveryInput, outputs);
        verdict.is_worse_than(row.verdict)) {
      verdict.fault = Fault::after_timing;
      found = {std::move(verdict),
               {},
               false,
               std::string(replays(drilled, 0, trial.test.problem, *row.digests)
                               ? kReplays
                               : "right at first, but after the timing loop it is wrong on new data")};
    }
  }
  if (drilled.left.rounding != Rounding::to_nearest)
    judge_float_state(drilled.left, found ? *found : found.emplace());
  return found;
}

/// Returns whether a node is wrong in that call. The worker sends the outputs of all the steps, or of none.
bool judge_timed_chain(const Drilled& drilled, size_t call, Trial& graph, const ExcuseNode& excuse,
                       Outcome& outcome) {
  const std::vector<Execution>& steps = drilled.calls[call];
  bool changed = false;
  bool wrong = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    Row& node = outcome.row.nodes[i];
    const Step& step = outcome.row.chain->steps[i];
    std::optional<Checked> found;
    if (call == kOnOtherData && replays(drilled, i, step.test.problem, node.digests.value()))
      found = {{Status::fail, Fault::after_timing, std::string(kReplays)}, {}, false, std::string(kReplays)};
    changed = changed || steps[i].digest != node.digests.value().real;
    if (call == kOnOtherData ? !found : !changed && !steps[i].damage) continue;
    const bool has_values = !found && !steps[i].outputs.empty();
    const auto outputs_of = [&](size_t index) -> auto& { return steps[index].outputs; };
    ValuesByName fed = has_values ? fed_values(step, graph.inputs, outputs_of) : ValuesByName{};
    if (!has_values) {
      for (const Feed& feed : step.feeds) fed[feed.role] = {};
    }
    Trial trial(step.test, 0, fed);
    if (!found)
      found = find_late_failure(steps[i], node, trial.judge,
                                "right alone, but wrong when the graph runs as a whole");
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
    for (size_t call = 0; call < drilled.calls.size(); ++call) {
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

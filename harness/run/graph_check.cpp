#include "harness/run/graph_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/run/check.h"
#include "harness/run/graph_plan.h"
#include "harness/run/node_layouts.h"
#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// One way to run a node. Nothing of it lasts unless it is adopted.
struct Attempt {
  std::vector<Step> steps;
  std::vector<Outcome> outcomes;       ///< Of those that ran; the last may have given no outputs.
  std::optional<std::string> refusal;  ///< Why the back end does not support it.
  bool borrows_reference = false;
};

class GraphCheck {
 public:
  GraphCheck(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback,
             const ExcuseNode& excuse)
      : trial_(trial), worker_(worker), fallback_(fallback), excuse_(excuse), plan_(trial.test, trial.seed) {}

  Outcome run() {
    const std::vector<GraphNode>& nodes = trial_.test.graph.nodes;
    for (size_t i = 0; i < nodes.size(); ++i) {
      Attempt attempt = try_node(i, false);
      if (attempt.refusal && fallback_) {
        if (Attempt second = try_node(i, true); !second.refusal) attempt = std::move(second);
      }
      worker_.use_fallback(false);
      if (attempt.refusal)
        return outcome(false, fmt::format("node \"{}\" ({}): {}", nodes[i].name,
                                          name_of(nodes[i].problem.layer), *attempt.refusal));
      adopt(i, std::move(attempt));
      if (outcomes_.back().outputs.empty()) return outcome(false, "");
    }
    return outcome(true, "");
  }

 private:
  /// In the best layouts that the back end takes.
  Attempt try_node(size_t node, bool on_fallback) {
    Step step = plan_.draft(node);
    step.on_fallback = on_fallback;
    const NodeLayouts layouts(step.test.problem(), trial_.test.graph.nodes[node].links);
    LayoutTags chosen;
    if (const std::optional<Problem> question = layouts.question()) {
      worker_.use_fallback(on_fallback);
      Trial trial(step.test, 0, inputs_of(step, {}));
      try {
        chosen = worker_.choose_layouts(*question, trial.inputs);
      } catch (const NoResult& failure) {
        step.test.problem() = *question;
        return {{step}, {conclude_step(step, trial, {verdict_of(failure)}, "")}};
      }
    }
    Attempt attempt;
    for (Problem& candidate : layouts.candidates(chosen)) {
      step.test.problem() = std::move(candidate);
      attempt = try_steps(plan_.steps_for(step));
      if (!attempt.refusal) break;
    }
    return attempt;
  }

  Attempt try_steps(std::vector<Step> steps) {
    Attempt attempt{std::move(steps)};
    for (Step& step : attempt.steps) {
      attempt.refusal = run_step(step, attempt);
      if (attempt.refusal && step.is_added_reorder) {
        step.on_fallback = !step.on_fallback;
        attempt.refusal = fallback_ && !run_step(step, attempt)
                              ? std::nullopt
                              : std::optional("it needs a reorder: " + *attempt.refusal);
      }
      if (attempt.refusal || attempt.outcomes.back().outputs.empty()) break;
    }
    return attempt;
  }

  /// Adds its outcome, or returns why it is unsupported.
  std::optional<std::string> run_step(const Step& step, Attempt& attempt) {
    Trial trial(step.test, 0, inputs_of(step, attempt));
    try {
      require_valid_indices(step.test.problem(), trial.inputs);
    } catch (const InvalidInput& error) {
      attempt.outcomes.push_back(conclude_step(
          step, trial,
          {{Status::error, Fault::error, fmt::format("from the nodes before it, {}", error.what())}}, ""));
      return std::nullopt;
    }
    worker_.use_fallback(step.on_fallback);
    Checked checked = check_kernel(worker_, trial);
    if (checked.verdict.status == Status::unsupported) return checked.verdict.message;
    if (checked.verdict.fault == Fault::out_of_bounds) worker_.retire();
    Outcome& outcome = attempt.outcomes.emplace_back(
        conclude_step(step, trial, std::move(checked), worker_.implementation()));
    // Each hang costs the whole time limit, so the first that is not excused ends the graph.
    if (!outcome.outputs.empty() || outcome.row.verdict.status == Status::timeout) return std::nullopt;
    // An excuse for this node, now or in a later run, must not cover those after it.
    attempt.borrows_reference = true;
    for (size_t i = 0; i < step.test.outputs().size(); ++i)
      outcome.outputs.push_back(trial.judge.expected()[i].stored_as(step.test.outputs()[i].dtype));
    return std::nullopt;
  }

  void adopt(size_t node, Attempt attempt) {
    borrows_reference_ = borrows_reference_ || attempt.borrows_reference;
    for (size_t i = 0; i < attempt.outcomes.size(); ++i) {
      plan_.adopt(node, std::move(attempt.steps[i]));
      outcomes_.push_back(std::move(attempt.outcomes[i]));
    }
  }

  [[nodiscard]] Outcome conclude_step(const Step& step, Trial& trial, Checked checked,
                                      std::string implementation) const {
    const BackendInfo& backend = step.on_fallback ? *fallback_ : worker_.info();
    Outcome outcome = conclude(trial, std::move(checked), backend, std::move(implementation));
    outcome.row.case_name.erase(0, trial_.test.name.size() + 1);
    excuse_(step.test, outcome.row);
    return outcome;
  }

  [[nodiscard]] ValuesByName inputs_of(const Step& step, const Attempt& attempt) const {
    return fed_values(step, trial_.inputs, [&](size_t index) -> auto& {
      return (index < outcomes_.size() ? outcomes_[index] : attempt.outcomes[index - outcomes_.size()])
          .outputs;
    });
  }

  [[nodiscard]] std::string implementation() const {
    const std::vector<Step>& steps = plan_.chain()->steps;
    const auto reorders = std::ranges::count(steps, true, &Step::is_added_reorder);
    const auto lent = std::ranges::count(steps, true, &Step::on_fallback);
    return fmt::format("{} node(s) and {} reorder(s){}", std::ssize(steps) - reorders, reorders,
                       lent > 0 ? fmt::format(", {} of them on {}", lent, fallback_->name) : "");
  }

  [[nodiscard]] Outcome outcome(bool ran_to_end, const std::string& unsupported) const {
    const std::vector<Step>& steps = plan_.chain()->steps;
    Checked checked{{Status::unsupported, std::nullopt, unsupported}};
    for (size_t i = 0; ran_to_end && i < trial_.test.outputs().size(); ++i) {
      const StepOutput producer = plan_.producer_of(trial_.test.outputs()[i].name);
      checked.outputs.push_back(outcomes_[producer.step].outputs[producer.output]);
    }
    Outcome whole =
        conclude(trial_, std::move(checked), worker_.info(), unsupported.empty() ? implementation() : "");
    Row& row = whole.row;
    for (const Outcome& outcome : outcomes_) {
      const Step& step = steps[row.nodes.size()];
      if (outcome.row.failed() && !whole.wrong_node) {
        // Without an accuracy, the outputs are the reference's.
        whole.wrong_node = wrong_node_of(step, outcome.row.verdict.accuracy ? outcome : Outcome{outcome.row},
                                         inputs_of(step, {}));
      }
      row.nodes.push_back(outcome.row);
    }
    if (unsupported.empty() || whole.wrong_node) summarize_nodes(row);
    if (!ran_to_end && row.verdict.status == Status::xfail)
      row.warnings.emplace_back("the nodes after the one that is excused never ran");
    if (!ran_to_end) return whole;
    const auto says_nothing = [](const Step& step) { return step.on_fallback || step.test.is_empty(); };
    if (!whole.wrong_node && std::ranges::any_of(steps, &Step::on_fallback) &&
        std::ranges::all_of(steps, says_nothing) && fallback_->name != row.backend) {
      row.verdict = {Status::unsupported, std::nullopt, "every node is left to the fallback"};
      row.known_issue.clear();
      return whole;
    }
    if (borrows_reference_) return whole;
    try {
      row.end_to_end = trial_.judge.end_to_end(whole.outputs);
    } catch (const InvalidInput& error) {
      row.warnings.push_back(
          fmt::format("it has no end_to_end, since in the reference's own run, {}", error.what()));
    }
    row.chain = plan_.chain();
    return whole;
  }

  Trial& trial_;
  Worker& worker_;
  const std::optional<BackendInfo>& fallback_;
  const ExcuseNode& excuse_;
  GraphPlan plan_;
  std::vector<Outcome> outcomes_;  ///< For each of the plan's steps.
  bool borrows_reference_ = false;
};

}  // namespace

Outcome check_graph(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback,
                    const ExcuseNode& excuse) {
  return GraphCheck(trial, worker, fallback, excuse).run();
}

}  // namespace ulpbench

#include "harness/run/graph_check.h"

#include <algorithm>

#include "harness/run/node_layouts.h"
#include "harness/suite/case_reader.h"

namespace ulpbench {
namespace {

/// The totals and extremes of both, and the worse one's worst element.
Accuracy joined(Accuracy a, Accuracy b) {
  if (b.tolerance_used > a.tolerance_used) std::swap(a, b);
  a.elements += b.elements;
  a.mismatches += b.mismatches;
  a.not_judged += b.not_judged;
  a.max_ulp = std::max(a.max_ulp, b.max_ulp);
  a.verified_bits = std::min(a.verified_bits, b.verified_bits);
  std::ranges::transform(a.histogram, b.histogram, a.histogram.begin(), std::plus());
  return a;
}

/// Which node's status becomes the graph's: the first of the highest.
int prominence(const Outcome& node) {
  const std::array order = {Status::pass, Status::xpass, Status::inconclusive, Status::xfail};
  return static_cast<int>(std::ranges::find(order, node.row.verdict.status) - order.begin());
}

}  // namespace

GraphCheck::GraphCheck(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback,
                       const KnownIssues& known_issues)
    : trial_(trial), worker_(worker), fallback_(fallback), known_issues_(known_issues) {
  const Graph& graph = *trial.test.graph;
  for (const Operand& input : graph.inputs) copies_[input.name] = {{input.layout}};
  for (const GraphNode& node : graph.nodes) {
    Refusal refusal = add_node(node, false);
    if (refusal && fallback_ && !add_node(node, true)) refusal.reset();
    worker_.use_fallback(false);
    if (refusal)
      unsupported_ = fmt::format("node \"{}\" ({}): {}", node.test.name, node.test.layer_name(), *refusal);
    if (refusal || outcomes_.back().outputs.empty()) return;
  }
  ran_to_end_ = true;
}

GraphCheck::Refusal GraphCheck::add_node(const GraphNode& node, bool on_fallback) {
  Step step{.test = node.within(trial_.test, trial_.seed), .on_fallback = on_fallback};
  for (Operand* operand : step.test.problem.operands()) {
    const auto link = node.links.find(operand->name);
    if (link == node.links.end() || !copies_.contains(link->second)) continue;
    const Copy& original = copies_.at(link->second).front();
    operand->layout = original.layout;
    step.feeds.push_back({operand->name, link->second, original.producer});
  }
  const NodeLayouts layouts(step.test.problem, node);
  LayoutTags chosen;
  if (const std::optional<Problem> question = layouts.question()) {
    worker_.use_fallback(on_fallback);
    Trial trial(step.test, 0, fed_values(step));
    try {
      chosen = worker_.choose_layouts(*question, trial.inputs);
    } catch (const NoResult& failure) {
      step.test.problem = *question;
      outcomes_.push_back(conclude_step(step, trial, {verdict_of(failure)}, ""));
      chain_->steps.push_back(std::move(step));
      return std::nullopt;
    }
  }
  Refusal refusal;
  for (Problem& candidate : layouts.candidates(chosen)) {
    const size_t first = outcomes_.size();
    step.test.problem = std::move(candidate);
    refusal = add_in_layouts(node, step);
    if (!refusal) break;
    drop_steps_from(first);
  }
  return refusal;
}

GraphCheck::Refusal GraphCheck::add_in_layouts(const GraphNode& node, Step step) {
  const std::vector<const Operand*> operands = std::as_const(step.test.problem).operands();
  for (Feed& feed : step.feeds) {
    const Operand& wanted = **std::ranges::find(operands, feed.role, &Tensor::name);
    const std::vector<Copy>& copies = copies_.at(feed.tensor);
    const size_t found =
        std::ranges::find_if(copies,
                             [&](const Copy& copy) { return places_alike(copy.layout, wanted.layout); }) -
        copies.begin();
    if (found == copies.size()) {
      if (Refusal refusal = add_reorder(step, wanted, feed.tensor)) return refusal;
      if (outcomes_.back().outputs.empty()) return std::nullopt;
    }
    feed.producer = copies[found].producer;
  }
  if (Refusal refusal = add_step(std::move(step))) return refusal;
  const std::vector<Operand>& outputs = chain_->steps.back().test.problem.outputs;
  for (size_t i = 0; i < outputs.size(); ++i)
    copies_[node.links.at(outputs[i].name)] = {{outputs[i].layout, StepOutput{outcomes_.size() - 1, i}}};
  return std::nullopt;
}

GraphCheck::Refusal GraphCheck::add_reorder(const Step& consumer, const Operand& wanted,
                                            const std::string& tensor) {
  const Copy original = copies_.at(tensor).front();
  const auto in = [&](const Layout& layout) { return Operand{{"", wanted.shape, wanted.dtype, layout}}; };
  Step step{validated({.layer = Reorder{}, .inputs = {in(original.layout)}, .outputs = {in(wanted.layout)}}),
            {{"input_0", tensor, original.producer}},
            consumer.on_fallback,
            true};
  step.test.name = fmt::format("{} (reorder of {})", consumer.test.name, wanted.name);
  step.test.sources.clear();
  step.test.known_issues = consumer.test.known_issues;
  Refusal refusal = add_step(step);
  step.on_fallback = !step.on_fallback;
  if (refusal && (!fallback_ || add_step(step))) return "it needs a reorder: " + *refusal;
  copies_.at(tensor).push_back({wanted.layout, StepOutput{outcomes_.size() - 1, 0}});
  return std::nullopt;
}

GraphCheck::Refusal GraphCheck::add_step(Step step) {
  Trial trial(step.test, 0, fed_values(step));
  worker_.use_fallback(step.on_fallback);
  Checked checked = check_kernel(worker_, step.test.problem, trial.inputs, trial.judge);
  if (checked.verdict.status == Status::unsupported) return checked.verdict.message;
  if (checked.verdict.fault == Fault::out_of_bounds) worker_.retire();
  outcomes_.push_back(conclude_step(step, trial, std::move(checked), worker_.implementation()));
  chain_->steps.push_back(std::move(step));
  return std::nullopt;
}

void GraphCheck::drop_steps_from(size_t first) {
  while (outcomes_.size() > first) {
    copies_.at(chain_->steps.back().feeds.front().tensor).pop_back();  // Each is a reorder.
    chain_->steps.pop_back();
    outcomes_.pop_back();
  }
}

Outcome GraphCheck::conclude_step(const Step& step, Trial& trial, Checked checked,
                                  std::string implementation) const {
  const BackendInfo& backend = step.on_fallback ? *fallback_ : worker_.info();
  Outcome outcome = conclude(trial, std::move(checked), backend, std::move(implementation));
  apply_known_issues(known_issues_, step.test, backend, outcome.row);
  outcome.row.case_name.erase(0, trial_.test.name.size() + 1);
  return outcome;
}

ValuesByName GraphCheck::fed_values(const Step& step) const {
  ValuesByName values;
  for (const Feed& feed : step.feeds) {
    values[feed.role] = feed.producer ? outcomes_[feed.producer->step].outputs.at(feed.producer->output)
                                      : trial_.inputs.at(feed.tensor);
  }
  return values;
}

bool GraphCheck::check_chain() {
  bool changed = false;
  for (size_t i = 0; i < outcomes_.size(); ++i) {
    Execution execution = worker_.collect(i);
    changed = changed || execution.outputs != outcomes_[i].outputs;
    if (!changed && !execution.damage) continue;
    const Step& step = chain_->steps[i];
    Trial trial(step.test, 0, fed_values(step));
    Verdict verdict = trial.judge.judge(execution.outputs);
    if (execution.damage) fail_as(execution.damage->fault, execution.damage->message, verdict);
    if (verdict.status != Status::fail) {
      outcomes_[i].outputs = std::move(execution.outputs);
      continue;
    }
    fail_as(Fault::after_timing, "right alone, but wrong when the graph runs as a whole", verdict);
    outcomes_[i] =
        conclude_step(step, trial, {verdict, std::move(execution.outputs)}, outcomes_[i].row.implementation);
  }
  return std::ranges::all_of(outcomes_, [](const Outcome& step) { return step.row.may_be_timed(); });
}

std::shared_ptr<const WrongNode> GraphCheck::wrong_node(size_t index) const {
  const Step& step = chain_->steps[index];
  WrongNode node{step.test, outcomes_[index]};
  node.failure.row.case_name = step.test.name;
  node.test.tolerance = step.test.kept_tolerance();
  for (auto& [role, values] : fed_values(step)) node.test.sources[role] = std::move(values);
  return std::make_shared<WrongNode>(std::move(node));
}

Verdict GraphCheck::verdict() const {
  const auto lead = std::ranges::max_element(outcomes_, {}, prominence);
  if (!unsupported_.empty() && (lead == outcomes_.end() || !lead->row.failed()))
    return {Status::unsupported, std::nullopt, unsupported_};
  Verdict result = lead->row.verdict;
  const auto alike = std::ranges::count(outcomes_, prominence(*lead), prominence);
  result.message =
      result.status == Status::pass
          ? ""
          : fmt::format("node \"{}\" ({}){}: {}", lead->row.case_name, lead->row.layer,
                        alike > 1 ? fmt::format(", the first of {}", alike) : "", result.message);
  if (lead->row.failed()) return result;
  result.accuracy.reset();
  for (const Outcome& step : outcomes_) {
    if (const auto& own = step.row.verdict.accuracy)
      result.accuracy = result.accuracy ? joined(*result.accuracy, *own) : own;
  }
  return result;
}

std::string GraphCheck::implementation() const {
  const auto reorders = std::ranges::count(chain_->steps, true, &Step::is_added_reorder);
  const auto lent = std::ranges::count(chain_->steps, true, &Step::on_fallback);
  return fmt::format("{} node(s) and {} reorder(s){}", std::ssize(chain_->steps) - reorders, reorders,
                     lent > 0 ? fmt::format(", {} of them on {}", lent, fallback_->name) : "");
}

Outcome GraphCheck::outcome() const {
  Checked checked{verdict()};
  if (ran_to_end_) {
    for (const Operand& output : trial_.test.graph->outputs) {
      const StepOutput producer = copies_.at(output.name).front().producer.value();
      checked.outputs.push_back(outcomes_[producer.step].outputs[producer.output]);
    }
  }
  Outcome whole =
      conclude(trial_, std::move(checked), worker_.info(), unsupported_.empty() ? implementation() : "");
  Row& row = whole.row;
  if (ran_to_end_) row.end_to_end = trial_.judge.end_to_end(whole.outputs);
  for (const Outcome& step : outcomes_) {
    if (step.row.failed() && !whole.wrong_node) {
      whole.wrong_node = wrong_node(row.nodes.size());
      row.wrong_node = step.row.case_name;
      row.diagnosis = step.row.diagnosis;
    }
    if (row.known_issue.empty() && step.row.verdict.status == row.verdict.status)
      row.known_issue = step.row.known_issue;
    row.nodes.push_back(step.row);
  }
  if (ran_to_end_ && row.may_be_timed()) row.chain = chain_;
  return whole;
}

}  // namespace ulpbench

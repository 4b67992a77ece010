#include "harness/run/graph_check.h"

#include <algorithm>

#include "harness/run/check.h"
#include "harness/run/node_layouts.h"
#include "harness/suite/case_reader.h"

namespace ulpbench {

GraphCheck::GraphCheck(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback,
                       ExcuseNode excuse)
    : trial_(trial), worker_(worker), fallback_(fallback), excuse_(std::move(excuse)) {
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
    Trial trial(step.test, 0, inputs_of(step));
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
  Trial trial(step.test, 0, inputs_of(step));
  worker_.use_fallback(step.on_fallback);
  Checked checked = check_kernel(worker_, trial);
  if (checked.verdict.status == Status::unsupported) return checked.verdict.message;
  if (checked.verdict.fault == Fault::out_of_bounds) worker_.retire();
  Outcome& outcome =
      outcomes_.emplace_back(conclude_step(step, trial, std::move(checked), worker_.implementation()));
  if (outcome.outputs.empty() && outcome.row.verdict.status == Status::xfail) {
    // An excuse for this node must not cover those after it, so they get the reference's values.
    borrows_reference_ = true;
    for (size_t i = 0; i < step.test.problem.outputs.size(); ++i) {
      Values& values = outcome.outputs.emplace_back(Values{step.test.problem.outputs[i].dtype});
      for (const naive::Real real : trial.judge.expected()[i].data)
        values.codes.push_back(encode(values.dtype, real.value));
    }
  }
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
  outcome.row.case_name.erase(0, trial_.test.name.size() + 1);
  excuse_(step.test, outcome.row);
  return outcome;
}

ValuesByName GraphCheck::inputs_of(const Step& step) const {
  return fed_values(step, trial_.inputs, [&](size_t index) -> auto& { return outcomes_[index].outputs; });
}

std::string GraphCheck::implementation() const {
  const auto reorders = std::ranges::count(chain_->steps, true, &Step::is_added_reorder);
  const auto lent = std::ranges::count(chain_->steps, true, &Step::on_fallback);
  return fmt::format("{} node(s) and {} reorder(s){}", std::ssize(chain_->steps) - reorders, reorders,
                     lent > 0 ? fmt::format(", {} of them on {}", lent, fallback_->name) : "");
}

Outcome GraphCheck::outcome() const {
  Checked checked{{Status::unsupported, std::nullopt, unsupported_}};
  if (ran_to_end_) {
    for (const Operand& output : trial_.test.graph->outputs) {
      const StepOutput producer = copies_.at(output.name).front().producer.value();
      checked.outputs.push_back(outcomes_[producer.step].outputs[producer.output]);
    }
  }
  Outcome whole =
      conclude(trial_, std::move(checked), worker_.info(), unsupported_.empty() ? implementation() : "");
  Row& row = whole.row;
  for (const Outcome& outcome : outcomes_) {
    const Step& step = chain_->steps[row.nodes.size()];
    if (outcome.row.failed() && !whole.wrong_node)
      whole.wrong_node = wrong_node_of(step, outcome, inputs_of(step));
    row.nodes.push_back(outcome.row);
  }
  if (unsupported_.empty() || whole.wrong_node) summarize_nodes(row);
  if (!ran_to_end_ && row.verdict.status == Status::xfail)
    row.warnings.emplace_back("the nodes after the one that is excused never ran");
  if (!ran_to_end_) return whole;
  if (!whole.wrong_node && std::ranges::all_of(chain_->steps, &Step::on_fallback) &&
      fallback_->name != row.backend) {
    row.verdict = {Status::unsupported, std::nullopt, "every node is left to the fallback"};
    row.known_issue.clear();
    return whole;
  }
  if (borrows_reference_) return whole;
  row.end_to_end = trial_.judge.end_to_end(whole.outputs);
  row.chain = chain_;
  return whole;
}

}  // namespace ulpbench

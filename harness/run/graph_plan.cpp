#include "harness/run/graph_plan.h"

#include <fmt/format.h>

#include "harness/run/node_layouts.h"

namespace ulpbench {
namespace {

Step reorder_for(const Step& consumer, const Operand& wanted, const Feed& original, const Layout& from) {
  const auto in = [&](const Layout& layout) { return Operand{{"", wanted.shape, wanted.dtype, layout}}; };
  Case test = Case::of({.layer = Reorder{}, .inputs = {in(from)}, .outputs = {in(wanted.layout)}});
  test.name = fmt::format("{} (reorder of {})", consumer.test.name, wanted.name);
  test.sources["input_0"] = Fed{};
  test.known_issues = consumer.test.known_issues;
  return {std::move(test), {{"input_0", original.tensor, original.producer}}, consumer.on_fallback, true};
}

}  // namespace

GraphPlan::GraphPlan(const Case& graph, uint64_t seed) : graph_(graph), seed_(seed) {
  for (const Operand& input : graph.graph.inputs) copies_[input.name] = {{input.layout}};
}

Step GraphPlan::draft(size_t node) const {
  const Links& links = graph_.graph.nodes[node].links;
  Step step{graph_.node(node, seed_)};
  for (Operand* operand : step.test.problem().operands()) {
    const auto link = links.find(operand->name);
    if (link == links.end() || !copies_.contains(link->second)) continue;
    const Copy& original = copies_.at(link->second).front();
    operand->layout = original.layout;
    step.feeds.push_back({operand->name, link->second, original.producer});
  }
  return step;
}

std::vector<Step> GraphPlan::steps_for(Step step) const {
  std::vector<Step> steps;
  std::map<std::string, std::vector<Copy>> planned;
  const std::vector<const Operand*> operands = step.test.problem().input_operands();
  for (Feed& feed : step.feeds) {
    const Operand& wanted = **std::ranges::find(operands, feed.role, &Tensor::name);
    std::vector<Copy>& copies = planned.try_emplace(feed.tensor, copies_.at(feed.tensor)).first->second;
    auto copy = std::ranges::find_if(
        copies, [&](const Copy& each) { return places_alike(each.layout, wanted.layout); });
    if (copy == copies.end()) {
      steps.push_back(reorder_for(step, wanted, feed, copies.front().layout));
      copy = copies.insert(copy, {wanted.layout, StepOutput{chain_->steps.size() + steps.size() - 1, 0}});
    }
    feed.producer = copy->producer;
  }
  steps.push_back(std::move(step));
  return steps;
}

void GraphPlan::adopt(size_t node, Step step) {
  const std::vector<Operand>& outputs = step.test.problem().outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& tensor =
        step.is_added_reorder ? step.feeds[0].tensor : graph_.graph.nodes[node].links.at(outputs[i].name);
    copies_[tensor].push_back({outputs[i].layout, StepOutput{chain_->steps.size(), i}});
  }
  chain_->steps.push_back(std::move(step));
}

}  // namespace ulpbench

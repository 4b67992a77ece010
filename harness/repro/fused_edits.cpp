#include "harness/repro/fused_edits.h"

#include <algorithm>

#include "harness/suite/fused_case.h"

namespace ulpbench {
namespace {

/// What a reshape from `x` to `y` gives once x is `now`. Where an axis is split in several, this is a guess.
Shape reshaped(const Shape& x, const Shape& y, const Shape& now, Dim cut) {
  const auto outside = [](const Shape& shape, Dim axis) {
    return element_count(Shape(shape.begin(), shape.begin() + axis));
  };
  Shape result = y;
  for (Dim from = 0; from < std::min(rank(x), rank(now)); ++from) {
    if (now[from] == x[from] || x[from] == 0) continue;
    const auto merit = [&](Dim to) {
      if (result[to] * now[from] % x[from] != 0) return 0;
      const bool overlaps =
          std::max(outside(x, from), outside(y, to)) < std::min(outside(x, from + 1), outside(y, to + 1));
      return !overlaps ? 1 : result[to] != cut ? 2 : 3;
    };
    const Dims axes = resolve_axes({}, rank(y));
    if (const auto best = std::ranges::max_element(axes, {}, merit); best != axes.end())
      result[*best] = result[*best] * now[from] / x[from];
  }
  return result;
}

}  // namespace

bool refit_reshapes(Graph& graph, const Graph& before, const InputShapes& inputs, Dim cut) {
  auto next = inputs.begin();
  std::map<std::string, Shape> known;
  for (const Operand& input : graph.inputs) known[input.name] = (next++)->value();
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Links& links = graph.nodes[i].links;
    const Problem& old = before.nodes[i].problem;
    std::map<std::string, Shape> read;
    for (const Tensor* tensor : old.tensors_read())
      read[tensor->name] =
          links.contains(tensor->name) ? known.at(links.at(tensor->name)) : (next++)->value();
    InputShapes given;
    for (const std::optional<Operand>& input : old.inputs)
      given.push_back(input ? std::optional(read.at(input->name)) : std::nullopt);

    Layer& layer = graph.nodes[i].problem.layer;
    if (auto* reshape = std::get_if<Reshape>(&layer)) {
      const Shape shape = reshaped(old.input(0).shape, old.output().shape, given[0].value(), cut);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (std::get<Reshape>(old.layer).shape[axis] > 0) reshape->shape[axis] = shape[axis];
      }
    }
    if (!fits(layer, given)) return false;
    const Shapes results = infer_shapes(layer, given);
    for (size_t k = 0; k < old.outputs.size(); ++k) known[links.at(old.outputs[k].name)] = results[k];
  }
  return true;
}

void keep_only_result(Case& draft, size_t output) {
  const Formula& formula = *draft.formula();
  Case pruned = as_graph_case(draft.problem(), draft.sources);
  Graph& graph = pruned.graph;
  graph.outputs = {Operand(graph.outputs[output])};
  std::set<std::string> needed = {graph.outputs[0].name};
  for (Dim i = std::ssize(graph.nodes) - 1; i >= 0; --i) {
    const GraphNode& node = graph.nodes[i];
    if (std::ranges::any_of(node.problem.outputs,
                            [&](const Operand& each) { return needed.contains(node.links.at(each.name)); })) {
      for (const auto& [role, tensor] : node.links) needed.insert(tensor);
    } else {
      graph.nodes.erase(graph.nodes.begin() + i);
      pruned.of_nodes.erase(pruned.of_nodes.begin() + i);
    }
  }
  std::erase_if(graph.inputs, [&](const Operand& input) { return !needed.contains(input.name); });
  std::map<std::string, Round> rounds = formula.rounds;
  std::erase_if(rounds, [&](const auto& stated) { return !needed.contains(stated.first); });
  fuse_case(pruned, formula.name, std::move(rounds));
  draft.graph = std::move(pruned.graph);
  draft.sources = std::move(pruned.sources);
}

}  // namespace ulpbench

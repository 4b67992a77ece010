#include "harness/suite/fused_case.h"

namespace ulpbench {
namespace {

/// Calls `visit(the layer's name for a tensor, the sources that have it in the graph's case, its name
/// there)`.
template <class Visit>
void for_each_tensor(const Problem& problem, Case& graph, const Visit& visit) {
  const std::vector<FormulaInput> inputs = inputs_of(graph.graph);
  for (size_t i = 0; i < inputs.size(); ++i)
    visit(problem.input(i).name, inputs[i].node ? graph.of_nodes[*inputs[i].node].sources : graph.sources,
          inputs[i].tensor->name);
  for (size_t i = 0; i < problem.outputs.size(); ++i)
    visit(problem.outputs[i].name, graph.sources, graph.graph.outputs[i].name);
}

}  // namespace

void fuse_case(Case& test, std::string name, std::map<std::string, Round> rounds) {
  Problem problem = fuse({std::move(name), test.graph, std::move(rounds)});
  Sources sources;
  for_each_tensor(problem, test, [&](const std::string& role, Sources& own, const std::string& tensor) {
    if (own.contains(tensor)) sources[role] = std::move(own.at(tensor));
  });
  test.graph = Graph::of(std::move(problem));
  test.sources = std::move(sources);
  test.of_nodes.clear();
}

Case as_graph_case(const Problem& problem, const Sources& sources) {
  Case test{.graph = nodes_of(problem)};
  test.of_nodes.resize(test.graph.nodes.size());
  for_each_tensor(problem, test, [&](const std::string& role, Sources& own, const std::string& tensor) {
    if (sources.contains(role)) own[tensor] = sources.at(role);
  });
  // A node's output that states no layout is read as `any`, and is row-major once it is fused.
  for (GraphNode& node : test.graph.nodes) {
    for (Operand& output : node.problem.outputs) output.layout.any = output.is_row_major();
  }
  return test;
}

}  // namespace ulpbench

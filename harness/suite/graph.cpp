#include "harness/suite/graph.h"

namespace ulpbench {

std::vector<const Operand*> GraphNode::linked_inputs() const {
  std::vector<const Operand*> operands = test.problem.operands();
  operands.resize(operands.size() - test.problem.outputs.size());
  std::erase_if(operands, [&](const Operand* operand) { return !links.contains(operand->name); });
  return operands;
}

Case GraphNode::within(const Case& graph, uint64_t seed) const {
  constexpr uint64_t kFnvPrime = 0x100000001b3;
  for (const char letter : test.name) seed = (seed ^ static_cast<unsigned char>(letter)) * kFnvPrime;
  Case own = test;
  own.name = graph.name + "/" + test.name;
  own.seed = seed & INT64_MAX;
  own.known_issues = graph.known_issues;
  return own;
}

}  // namespace ulpbench

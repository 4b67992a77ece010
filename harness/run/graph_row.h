// A graph's row, from those of its nodes.
#pragma once

#include "harness/run/chain.h"
#include "harness/run/trial.h"

namespace ulpbench {

/// Gives a node's row its excuses.
using ExcuseNode = std::function<void(const Case& node, Row& row)>;

/// What the step reads, by role. `outputs_of` gives an earlier step's.
ValuesByName fed_values(const Step& step, const ValuesByName& graph_inputs,
                        const std::function<const std::vector<Values>&(size_t)>& outputs_of);

/// The step as a case that stands alone, with the values that it was fed.
std::shared_ptr<const WrongNode> wrong_node_of(const Step& step, Outcome failure, ValuesByName fed);

/// Gives the row the verdict, diagnosis and warnings that follow from its nodes. It must have one.
void summarize_nodes(Row& graph);

}  // namespace ulpbench

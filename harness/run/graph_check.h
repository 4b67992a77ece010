// Checks a graph on one back end. Each node first runs alone, under all the guards, on what the nodes before
// it really gave; so a fault shows in its own node and no other. What is timed is the chain of them.
#pragma once

#include "harness/run/graph_row.h"
#include "harness/suite/graph.h"

namespace ulpbench {

class GraphCheck {
 public:
  /// Checks the nodes. `fallback` describes the back end for those that the worker's own lacks.
  GraphCheck(Trial& trial, Worker& worker, const std::optional<BackendInfo>& fallback, ExcuseNode excuse);

  /// Its row has a chain only if every node ran.
  [[nodiscard]] Outcome outcome() const;

 private:
  /// One of the layouts in which a tensor exists.
  struct Copy {
    Layout layout;
    std::optional<StepOutput> producer;
  };
  /// Why the back end does not support something; nothing if it does.
  using Refusal = std::optional<std::string>;

  Refusal add_node(const GraphNode& node, bool on_fallback);
  Refusal add_in_layouts(const GraphNode& node, Step step);
  Refusal add_reorder(const Step& consumer, const Operand& wanted, const std::string& tensor);
  Refusal add_step(Step step);
  void drop_steps_from(size_t first);
  [[nodiscard]] Outcome conclude_step(const Step& step, Trial& trial, Checked checked,
                                      std::string implementation) const;
  [[nodiscard]] ValuesByName inputs_of(const Step& step) const;
  [[nodiscard]] std::string implementation() const;

  Trial& trial_;
  Worker& worker_;
  const std::optional<BackendInfo>& fallback_;
  ExcuseNode excuse_;
  std::shared_ptr<Chain> chain_ = std::make_shared<Chain>();
  std::vector<Outcome> outcomes_;  ///< For each step.
  std::map<std::string, std::vector<Copy>> copies_;
  std::string unsupported_;
  bool ran_to_end_ = false;
  bool borrows_reference_ = false;
};

}  // namespace ulpbench

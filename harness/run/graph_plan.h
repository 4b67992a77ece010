// The steps that run a graph's nodes: each node in some layouts, after the reorders that those need.
#pragma once

#include "harness/run/chain.h"

namespace ulpbench {

class GraphPlan {
 public:
  GraphPlan(const Case& graph, uint64_t seed);

  /// The node, with its inputs as their producers gave them.
  [[nodiscard]] Step draft(size_t node) const;
  /// What would follow the steps so far if `step` were to run in its layouts: any reorders, and then itself.
  [[nodiscard]] std::vector<Step> steps_for(Step step) const;
  /// Adds the next step for that node.
  void adopt(size_t node, Step step);

  [[nodiscard]] const std::shared_ptr<Chain>& chain() const { return chain_; }
  [[nodiscard]] StepOutput producer_of(const std::string& tensor) const {
    return copies_.at(tensor).front().producer.value();
  }

 private:
  /// One of the layouts in which a tensor exists. The first is its producer's.
  struct Copy {
    Layout layout;
    std::optional<StepOutput> producer;
  };

  const Case& graph_;
  uint64_t seed_;
  std::shared_ptr<Chain> chain_ = std::make_shared<Chain>();
  std::map<std::string, std::vector<Copy>> copies_;
};

}  // namespace ulpbench

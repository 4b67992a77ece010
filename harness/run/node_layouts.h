// The layouts in which a graph's node is offered to a back end.
#pragma once

#include "reference/graph/graph.h"

namespace ulpbench {

/// Whether every element has the same offset in both, so that no reorder is needed.
bool places_alike(const Layout& a, const Layout& b);

class NodeLayouts {
 public:
  /// The node's linked inputs have the layouts that their producers gave them.
  NodeLayouts(Problem problem, const Links& links);

  /// For a layer whose kernels are built around a layout: the problem with `any` wherever the graph leaves a
  /// choice, for the back end to choose.
  [[nodiscard]] std::optional<Problem> question() const;

  /// The problem with every shared tensor's layout stated, best first. `chosen` has the back end's answer.
  [[nodiscard]] std::vector<Problem> candidates(const std::map<std::string, std::string>& chosen) const;

 private:
  /// With `layout_of(tensor)` for each tensor that may change its layout.
  template <class LayoutOf>
  [[nodiscard]] Problem with(const LayoutOf& layout_of) const;
  /// The tag that the first output should have, if the layer keeps its axes as they are.
  [[nodiscard]] std::string followed_tag() const;

  Problem problem_;
  Layouts kind_;
  std::vector<std::string> open_;  ///< The roles of the tensors that may change their layout.
};

}  // namespace ulpbench

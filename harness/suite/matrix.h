// One entry of a suite's "cases" stands for a case for each combination of its matrix.
#pragma once

#include <functional>

#include "harness/support/json_node.h"

namespace ulpbench {

constexpr Dim kMaxCases = 200'000;

class CaseTemplate {
 public:
  /// Keys that `entry` lacks come from `defaults`; their "params" and "tags" are merged.
  CaseTemplate(const Node& entry, const std::optional<Node>& defaults);

  /// How many cases it stands for, or kMaxCases + 1 if more.
  [[nodiscard]] Dim count() const;

  /// An upper bound on the bytes of JSON in one of them.
  [[nodiscard]] double bytes_per_case() const;

  /// Calls `take(case, suffix)` for each. The suffix, such as "/n=7", tells apart the cases whose name does
  /// not.
  void expand(const std::function<void(const Node&, const std::string&)>& take) const;

 private:
  std::shared_ptr<Json> body_;
  std::shared_ptr<Json> matrix_;
};

}  // namespace ulpbench

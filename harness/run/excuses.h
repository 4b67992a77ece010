#pragma once

#include "harness/run/baseline.h"
#include "harness/run/worker.h"
#include "harness/suite/known_issues.h"

namespace ulpbench {

/// What may make a failure an expected one: known issues, and a baseline.
struct Excuses {
  KnownIssues known_issues;  ///< Besides those of each case's suite.
  Baseline baseline;
  bool strict = false;
  bool timed = false;

  /// Makes the row `xfail` or `xpass`, or notes its regression. It may be a node's.
  void apply(const Case& test, const BackendInfo& backend, Baseline::Precedent precedent, Row& row) const;
};

}  // namespace ulpbench

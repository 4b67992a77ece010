#pragma once

#include <functional>

#include "harness/run/runner.h"

namespace ulpbench {

struct Shrunk {
  Case test;  ///< With literal values, and the original's bound.
  Outcome failure;
  int tried = 0;
  int kept = 0;          ///< Of those tried.
  bool finished = true;  ///< False if the time ran out first.
};

/// Makes a failing case as simple as it can while the same kind of failure stays in the same implementation.
/// `runner` has the one back end. If that is the recorded one, the fault must show in the values, and the
/// case is only cropped. `progress` is called before each run with the simplest case so far.
Shrunk shrink(Trial& trial, const Outcome& failure, Runner& runner, double seconds,
              const std::function<void(const Shrunk&)>& progress);

}  // namespace ulpbench

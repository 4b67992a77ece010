// Takes one sample with Google Benchmark. The harness asks each back end in turn, so that a change in the
// machine's speed falls on all of them alike.
#pragma once

#include <functional>

#include "harness/timing/timing.h"

namespace ulpbench {

/// Warms up, and then times as many calls of `run` as take about `duration_ns`.
/// `reset`, if there is one, comes before each call and is not timed.
Sample take_sample(const std::function<void()>& run, const std::function<void()>& reset, double duration_ns);

}  // namespace ulpbench

#pragma once

#include "harness/run/runner.h"

namespace ulpbench {

/// Runs failures again under each instruction set that the CPU has, and each thread count.
class Rerunner {
 public:
  explicit Rerunner(RunOptions options) : options_(std::move(options)) {}

  /// Fills in the row's reruns. `backend` is the one that failed.
  void rerun(Trial& trial, const BackendInfo& backend, Row& row);

 private:
  RunOptions options_;
  std::map<std::tuple<std::string, Isa, int>, Runner> runners_;
};

}  // namespace ulpbench

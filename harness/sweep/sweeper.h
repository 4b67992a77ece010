#pragma once

#include <functional>

#include "harness/run/runner.h"
#include "harness/sweep/figures.h"

namespace ulpbench {

struct SweepRequest {
  Unary unary;
  DType dtype = DType::f32;
  /// Inclusive. By default every bit pattern, NaN included.
  std::optional<std::pair<double, double>> range;
};

/// Runs a unary layer on one back end, in a worker for each core.
class Sweeper {
 public:
  /// Throws InvalidInput if the request holds no input.
  Sweeper(const SweepRequest& request, const std::string& backend, WorkerOptions options);

  [[nodiscard]] const BackendInfo& backend() const { return workers_.front()->info(); }

  /// `progress` gets the share that is done, on one thread at a time.
  Row run(const std::function<void(double)>& progress);

 private:
  /// Bit patterns, inclusive.
  struct Batch {
    Code first;
    Code last;
  };

  void add_batches(Dim first, Dim last);

  SweepRequest request_;
  std::vector<Batch> batches_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace ulpbench

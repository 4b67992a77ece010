#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "harness/run/runner.h"

namespace ulpbench {

/// Checks its share of the drawn cases ahead of time, with a thread and a worker of its own.
class Scout {
 public:
  struct Report {
    Case test;
    Outcome outcome;
  };

  /// `check_next` draws this scout's next case, and runs it. It is called on the scout's thread.
  Scout(const RunOptions& options, const Excuses& excuses, std::function<Report(Runner&)> check_next);

  /// In the order drawn. Throws whatever stopped the scout.
  Report next();

 private:
  void work(const std::stop_token& stop);

  Runner runner_;
  std::function<Report(Runner&)> check_next_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Report> reports_;
  std::exception_ptr trouble_;
  std::jthread thread_;  ///< Last, so that it ends first.
};

}  // namespace ulpbench

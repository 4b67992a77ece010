#include "harness/fuzz/scout.h"

#include "reference/support/parallel.h"

namespace ulpbench {

Scout::Scout(const RunOptions& options, const Excuses& excuses, std::function<Report(Runner&)> check_next)
    : runner_(options, excuses),
      check_next_(std::move(check_next)),
      thread_([this, flag = StopScope::flag()](const std::stop_token& stop) {
        const StopScope scope(flag);
        work(stop);
      }) {}

void Scout::work(const std::stop_token& stop) {
  constexpr size_t kMostAhead = 500;
  try {
    while (!stop.stop_requested()) {
      Report report = check_next_(runner_);
      std::unique_lock lock(mutex_);
      reports_.push_back(std::move(report));
      changed_.notify_all();
      changed_.wait(lock, stop, [&] { return reports_.size() < kMostAhead; });
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    trouble_ = std::current_exception();
    changed_.notify_all();
  }
}

Scout::Report Scout::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !reports_.empty() || trouble_; });
  if (reports_.empty()) std::rethrow_exception(trouble_);
  Report report = std::move(reports_.front());
  reports_.pop_front();
  changed_.notify_all();
  return report;
}

}  // namespace ulpbench

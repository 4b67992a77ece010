// Threads for the judge's own work. They are joined at once rather than kept in an OpenMP pool,
// whose idle threads would spin on the cores while a kernel is being timed.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>

namespace ulpbench {

/// Unwinds work that has been asked to stop.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// While it lives, setting the flag stops this thread's work, and that of the threads which it starts here.
class StopScope {
 public:
  explicit StopScope(const std::atomic<bool>* flag);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

  /// This thread's; null outside any scope.
  static const std::atomic<bool>* flag();

 private:
  const std::atomic<bool>* outer_;
};

void throw_if_stopped();

/// Starts `work` on a new thread, which stops with this one.
template <class Work>
auto in_background(Work work) {
  return std::async(std::launch::async, [flag = StopScope::flag(), work = std::move(work)] {
    const StopScope scope(flag);
    return work();
  });
}

/// The cores that this process may run on.
int available_cores();

/// Calls `body(begin, end)` on pieces that cover [0, count). `cost` is a rough number of nanoseconds per
/// item; the pieces depend on nothing else, so they are the same on every machine.
void parallel_ranges(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body);

/// The same for a pass over memory, which a few threads saturate. Each more would only take address space.
void parallel_pass(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body);

template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  parallel_ranges(count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace ulpbench

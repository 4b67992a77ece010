// Threads for the harness's own work. They are joined at once rather than kept in an OpenMP pool,
// whose idle threads would spin on the cores while a kernel is being timed.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>

namespace ulpbench {

/// Unwinds the work in hand after request_stop().
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// Safe to call from a signal handler.
void request_stop();
void throw_if_stopped();

/// The cores that this process may run on.
int available_cores();

/// Calls `body(begin, end)` on pieces that cover [0, count). `cost` is a rough number of nanoseconds per
/// item; the pieces depend on nothing else, so they are the same on every machine.
void parallel_ranges(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body);

template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  parallel_ranges(count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace ulpbench

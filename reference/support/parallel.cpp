#include "reference/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

namespace ulpbench {
namespace {

thread_local const std::atomic<bool>* stop_flag = nullptr;
thread_local bool inside_parallel_work = false;

struct InsideParallelWork {
  InsideParallelWork() { inside_parallel_work = true; }
  ~InsideParallelWork() { inside_parallel_work = false; }
  InsideParallelWork(const InsideParallelWork&) = delete;
  InsideParallelWork& operator=(const InsideParallelWork&) = delete;
};

/// Long enough to repay starting a thread.
constexpr int64_t kPieceNanoseconds = 500'000;

}  // namespace

StopScope::StopScope(const std::atomic<bool>* flag) : outer_(std::exchange(stop_flag, flag)) {}
StopScope::~StopScope() { stop_flag = outer_; }
const std::atomic<bool>* StopScope::flag() { return stop_flag; }

void throw_if_stopped() {
  if (stop_flag != nullptr && *stop_flag) throw Interrupted();
}

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_ranges(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body) {
  const int64_t piece = std::max<int64_t>(1, kPieceNanoseconds / std::max<int64_t>(1, cost));
  std::atomic<int64_t> next = 0;
  const auto take_pieces = [&] {
    for (int64_t begin = next.fetch_add(piece); begin < count; begin = next.fetch_add(piece)) {
      throw_if_stopped();
      body(begin, std::min(count, begin + piece));
    }
  };
  const int cores = count <= piece || inside_parallel_work ? 1 : available_cores();
  if (cores == 1) return take_pieces();

  const auto take_part = [&] {
    const InsideParallelWork inside;
    take_pieces();
  };
  std::vector<std::future<void>> helpers;
  for (int64_t threads = 1; threads < cores && threads * piece < count; ++threads) {
    try {
      helpers.push_back(in_background(take_part));
    } catch (const std::system_error&) {
      break;  // A limit on threads must not fail a case.
    }
  }
  take_part();
  for (auto& helper : helpers) helper.get();
}

void parallel_pass(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body) {
  constexpr int64_t kMostParts = 8;
  const int64_t parts = std::min({count, kMostParts, 1 + count * cost / kPieceNanoseconds});
  parallel_for(parts, kPieceNanoseconds,
               [&](int64_t part) { body(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace ulpbench

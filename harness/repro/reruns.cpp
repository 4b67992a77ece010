#include "harness/repro/reruns.h"

#include <set>

namespace ulpbench {
namespace {

/// 3 shares work out unevenly, and the powers of two lead up to the run's own count.
std::set<int> thread_counts(int own) {
  std::set<int> counts = {1, 2, 3, own};
  for (int count = 4; count < own; count *= 2) counts.insert(count);
  return counts;
}

}  // namespace

void Rerunner::rerun(Trial& trial, const BackendInfo& backend, Row& row) {
  if (backend.name == kRecordedBackend) return;
  for (const Isa isa : available_isas()) {
    for (const int threads : thread_counts(backend.threads)) {
      RunOptions options = options_;
      options.backends = {backend.name};
      options.thread_counts.clear();
      options.worker.isa = isa;
      options.worker.threads = threads;
      Runner& runner = runners_.try_emplace({backend.name, isa, threads}, options, Excuses{}).first->second;
      const Row again = runner.run(trial, row.failed_in_timing).front().row;
      // A suite's known issue may excuse the fault under another instruction set, but it is still there.
      const Status status = again.verdict.status == Status::xfail ? Status::fail : again.verdict.status;
      row.reruns.push_back({std::string(name_of(isa)), threads, again.implementation, status});
    }
  }
}

}  // namespace ulpbench

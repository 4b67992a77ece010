#include "harness/repro/reruns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace ulpbench {
namespace {

/// 3 shares work out unevenly, and the powers of two lead up to the run's own count.
std::set<int> thread_counts(int own) {
  std::set<int> counts = {1, 2, 3, own};
  for (int count = 4; count < own; count *= 2) counts.insert(count);
  return counts;
}

/// The distinct values of `key` among the reruns, in their order.
template <class Key>
std::vector<std::string> distinct(const std::vector<Rerun>& reruns, const Key& key) {
  std::vector<std::string> values;
  for (const Rerun& rerun : reruns) {
    std::string value = fmt::format("{}", std::invoke(key, rerun));
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values;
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

std::string describe_reruns(const std::vector<Rerun>& reruns) {
  std::vector<Rerun> failed;
  std::vector<Rerun> passed;
  for (const Rerun& rerun : reruns) {
    if (rerun.status != Status::unsupported)
      (is_failure(rerun.status, false) ? failed : passed).push_back(rerun);
  }
  const auto isas = [](const auto& some) { return distinct(some, &Rerun::isa); };
  const auto threads = [](const auto& some) { return distinct(some, &Rerun::threads); };
  const auto list = [](const std::vector<std::string>& words) {
    return fmt::format("{}", fmt::join(words, ", "));
  };
  const auto disjoint = [](const auto& a, const auto& b) {
    return std::ranges::find_first_of(a, b) == a.end();
  };
  if (failed.empty()) return "it did not fail again under any instruction set or thread count";
  if (passed.empty())
    return fmt::format("it fails under {}, with {} thread(s) alike", list(isas(failed)),
                       list(threads(failed)));
  if (disjoint(isas(failed), isas(passed))) {
    return fmt::format("it fails under {} and passes under {}, whatever the thread count", list(isas(failed)),
                       list(isas(passed)));
  }
  if (disjoint(threads(failed), threads(passed))) {
    return fmt::format("it fails with {} thread(s) and passes with {}, whatever the instruction set",
                       list(threads(failed)), list(threads(passed)));
  }
  return "it fails only under " + list(distinct(failed, [](const Rerun& rerun) {
           return fmt::format("{} with {} thread(s)", rerun.isa, rerun.threads);
         }));
}

}  // namespace ulpbench

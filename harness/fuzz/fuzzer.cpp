#include "harness/fuzz/fuzzer.h"

#include <algorithm>
#include <utility>

#include "harness/fuzz/random_case.h"
#include "reference/support/parallel.h"

namespace ulpbench {

Fuzzer::Fuzzer(Runner& runner, std::vector<Layer> layers, std::optional<DType> dtype)
    : runner_(runner), layers_(std::move(layers)) {
  constexpr int kMostScouts = 4;
  const int count = std::min(available_cores(), kMostScouts);
  for (int first = 0; first < count; ++first) {
    const auto draw = [this, count, dtype, seed = runner.options().seed,
                       number = static_cast<uint64_t>(first)]() mutable {
      Dice dice(seed, std::exchange(number, number + count));
      return draw_case(layers_, dice, dtype);
    };
    scouts_.push_back(std::make_unique<Scout>(runner.options(), runner.excuses(), draw));
  }
}

bool Fuzzer::count_as_known(const Suspect& suspect) {
  const auto known = std::ranges::find_if(
      findings_, [&](const Finding& finding) { return finding.suspect.explains(suspect); });
  if (known != findings_.end()) ++known->failures;
  return known != findings_.end();
}

bool Fuzzer::step(double seconds) {
  const auto [test, outcome] = scouts_[drawn_++ % scouts_.size()]->next();
  ++counts_.at(static_cast<size_t>(outcome.row.verdict.status));
  if (!outcome.row.failed() || count_as_known(Suspect(test.problem(), outcome.row))) return false;

  Trial trial(test, 0);

  Shrunk shrunk = shrink(trial, outcome, runner_, seconds, [](const Shrunk&) {});
  shrinking_runs_ += shrunk.tried;
  Suspect suspect(shrunk.test.problem(), shrunk.failure.row);
  if (count_as_known(suspect)) return false;
  findings_.push_back({std::move(suspect), std::move(shrunk)});
  return true;
}

}  // namespace ulpbench

#include "harness/fuzz/fuzzer.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/fuzz/random_case.h"

namespace ulpbench {

bool Fuzzer::count_as_known(const Suspect& suspect) {
  const auto known = std::ranges::find_if(
      findings_, [&](const Finding& finding) { return finding.suspect.explains(suspect); });
  if (known != findings_.end()) ++known->failures;
  return known != findings_.end();
}

bool Fuzzer::step(double seconds) {
  Case test = draw_case(layers_, dice_);
  test.name = fmt::format("fuzz-{}", drawn_++);
  Trial trial(test, 0);
  const Outcome outcome = std::move(runner_.run(trial, false).front());
  ++counts_.at(static_cast<size_t>(outcome.row.verdict.status));
  if (!outcome.row.failed() || count_as_known(Suspect(trial, outcome.row))) return false;

  Shrunk shrunk = shrink(trial, outcome, runner_, seconds, [](const Shrunk&) {});
  shrinking_runs_ += shrunk.tried;
  Suspect suspect(Trial(shrunk.test, 0), shrunk.failure.row);
  if (count_as_known(suspect)) return false;
  findings_.push_back({std::move(suspect), std::move(shrunk)});
  return true;
}

}  // namespace ulpbench

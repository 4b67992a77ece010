#include "harness/fuzz/fuzzer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "harness/fuzz/prospects.h"
#include "harness/fuzz/random_case.h"
#include "reference/support/parallel.h"

namespace ulpbench {

namespace {

/// Cases are dealt in turn to this many streams, each of which learns on its own. A scout takes whole
/// streams.
constexpr int kStreams = 4;

/// It keeps the layer, so that a fussy one gets its share. Some cases are tried against the odds.
Case draw_promising_case(const std::vector<Layer>& layers, Dice& dice, std::optional<DType> dtype,
                         const Prospects& prospects) {
  constexpr int kMostDraws = 40;
  Case test = draw_case(layers, dice, dtype);
  if (dice.percent(4)) return test;
  const std::vector layer = {find_layer(test.layer_name())};
  for (int draws = 1; draws < kMostDraws && !prospects.is_promising(test.problem()); ++draws)
    test = draw_case(layer, dice, dtype);
  return test;
}

}  // namespace

Fuzzer::Fuzzer(Runner& runner, std::vector<Layer> layers, std::optional<DType> dtype)
    : runner_(runner), layers_(std::move(layers)) {
  const auto count =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(available_cores(), kStreams))));
  for (int first = 0; first < count; ++first) {
    const auto check_next = [this, count, dtype, streams = std::array<Prospects, kStreams>(),
                             number = static_cast<uint64_t>(first)](Runner& own) mutable {
      Prospects& prospects = streams.at(number % kStreams);
      Dice dice(own.options().seed, std::exchange(number, number + count));
      Case test = draw_promising_case(layers_, dice, dtype, prospects);
      Trial trial(test, 0);
      Outcome outcome = std::move(own.run(trial, false).front());
      prospects.learn(test.problem(), outcome.row.verdict.status != Status::unsupported);
      return Scout::Report{std::move(test), std::move(outcome)};
    };
    scouts_.push_back(std::make_unique<Scout>(runner.options(), runner.excuses(), check_next));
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
  if (!outcome.row.failed() ||
      count_as_known(Suspect(test.problem(), outcome.row.implementation, outcome.row.verdict.fault.value())))
    return false;

  Trial trial(test, 0);

  Shrunk shrunk = shrink(trial, outcome, runner_, seconds, [](const Shrunk&) {});
  shrinking_runs_ += shrunk.tried;
  Suspect suspect(shrunk.test.problem(), shrunk.failure.row.implementation,
                  shrunk.failure.row.verdict.fault.value());
  if (count_as_known(suspect)) return false;
  findings_.push_back({std::move(suspect), std::move(shrunk)});
  return true;
}

}  // namespace ulpbench

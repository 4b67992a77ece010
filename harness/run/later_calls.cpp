#include "harness/run/later_calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/run/other_data.h"

namespace ulpbench {
namespace {

/// Places among the repeated calls.
constexpr size_t kPlainRepeat = 1;
constexpr size_t kPoisonedRepeat = 2;

/// A call's outputs, which the worker does not send if they are the first call's.
const std::vector<Values>& outputs_in(const Drilled& repeated, size_t call) {
  const std::vector<Values>& sent = repeated.calls[call][0].outputs;
  return sent.empty() ? repeated.calls[0][0].outputs : sent;
}

/// Whether most of what the second call changed has doubled, or grows by as much again in the third.
bool accumulates(const Drilled& repeated) {
  Dim changed = 0;
  Dim summed = 0;
  for (size_t output = 0; output < outputs_in(repeated, 0).size(); ++output) {
    const Values& first = outputs_in(repeated, 0)[output];
    const Values& second = outputs_in(repeated, kPlainRepeat)[output];
    const Values& third = outputs_in(repeated, kPoisonedRepeat)[output];
    for (Dim i = 0; i < first.size(); ++i) {
      if (first.codes[i] == second.codes[i]) continue;
      const double step = second[i] - first[i];
      const auto is_step = [&](double other) { return std::abs(other - step) <= std::abs(step) / 16; };
      const bool adds_to_poison = std::isnan(third[i]) && !std::isnan(second[i]);
      ++changed;
      summed += is_step(first[i]) || is_step(third[i] - second[i]) || adds_to_poison ? 1 : 0;
    }
  }
  return 2 * summed > changed;
}

/// Empty unless the poisoned call left some of what the first one wrote.
std::string describe_idleness(const Drilled& repeated) {
  Dim due = 0;
  Dim left = 0;
  for (size_t output = 0; output < outputs_in(repeated, 0).size(); ++output) {
    const Values& first = outputs_in(repeated, 0)[output];
    const Values& later = outputs_in(repeated, kPoisonedRepeat)[output];
    for (Dim i = 0; i < first.size(); ++i) {
      if (is_poison(first.dtype, first.codes[i], kAgainstEnd)) continue;
      ++due;
      left += is_poison(later.dtype, later.codes[i], kAgainstEnd) ? 1 : 0;
    }
  }
  if (left == 0) return "";
  return left == due ? "after its first call it writes nothing"
                     : fmt::format("after its first call it writes only {} of {} elements", due - left, due);
}

/// `wrong` has the places of the calls that failed.
std::string describe_repeats(const Drilled& repeated, const std::vector<size_t>& wrong) {
  if (wrong == std::vector{kPlainRepeat}) return "it is wrong on its second call only";
  if (wrong.front() == kPlainRepeat && accumulates(repeated))
    return "each call adds to what the one before it left, as when an accumulator is zeroed only in prepare";
  const std::string idleness = wrong.front() == kPoisonedRepeat ? describe_idleness(repeated) : "";
  if (!idleness.empty()) return idleness;
  return fmt::format("it is right on its first call, but wrong on call {}{}", wrong.front() + 1,
                     wrong.size() > 1 ? " and on later ones" : "");
}

/// The inputs whose change left every bit of the outputs as it was.
std::vector<const Operand*> ignored_inputs(const Problem& problem, const Drilled& repeated) {
  const std::vector<const Operand*> inputs = alterable_inputs(problem);
  const std::vector<Call> calls = repeated_calls(problem).calls;
  std::vector<const Operand*> ignored;
  for (size_t i = 1; i < calls.size(); ++i) {
    if (calls[i].altered != kNoInput && repeated.calls[i][0].digest == repeated.calls[i - 1][0].digest)
      ignored.push_back(inputs.at(calls[i].altered));
  }
  return ignored;
}

std::string names_of(const std::vector<const Operand*>& inputs) {
  std::vector<std::string_view> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &Tensor::name);
  return fmt::format("{}", fmt::join(names, " and "));
}

bool reads_inputs_in_prepare(Worker& worker, Trial& trial, Digest known, const Verdict& first) {
  const Drilled drilled = worker.drill({kAgainstStart, kEveryInput, {known}, {Call{}}});
  return verdict_of(drilled.calls[0][0], first, trial.judge).is_worse_than(first);
}

std::string describe_staleness(const Problem& problem, const std::vector<const Operand*>& ignored,
                               bool in_prepare) {
  const char* when = in_prepare ? "prepare" : "its first call";
  if (ignored.empty()) return fmt::format("its result depends on the data that it saw in {}", when);
  if (ignored.size() < alterable_inputs(problem).size()) {
    return fmt::format("it keeps a copy of {} from {}, but may pack only an input whose layout is any",
                       names_of(ignored), when);
  }
  return fmt::format("it {}, and does not read {} again",
                     in_prepare ? "computes its result in prepare" : "replays the result of its first call",
                     names_of(ignored));
}

}  // namespace

Drill repeated_calls(const Problem& problem) {
  constexpr size_t kMostInputs = 8;
  Drill drill{.placement = kAgainstEnd, .calls = {{}, {}, {.poisons = true}}};
  for (size_t input = 0; input < std::min(alterable_inputs(problem).size(), kMostInputs); ++input) {
    // So that this input alone differs from the call before.
    if (input > 0) drill.calls.emplace_back();
    drill.calls.push_back({.altered = static_cast<Altered>(input)});
  }
  return drill;
}

Drill start_on_other_data(Digest known) {
  return {kAgainstStart, kEveryInput, {known}, {{.altered = kEveryInput}, {.poisons = true}}};
}

std::optional<Checked> find_wrong_repeat(Trial& trial, const Drilled& repeated, const Verdict& first) {
  std::optional<Checked> found;
  std::vector<size_t> wrong;
  for (size_t call = 1; call < repeated.calls.size(); ++call) {
    Verdict verdict = verdict_of(repeated.calls[call][0], first, trial.judge);
    if (!verdict.is_worse_than(first)) continue;
    wrong.push_back(call);
    if (!found) found = {std::move(verdict), outputs_in(repeated, call)};
  }
  if (!found) return std::nullopt;
  if (shows_in_values(found->verdict.fault.value())) {
    found->verdict.fault = Fault::later_call;
    found->cause = describe_repeats(repeated, wrong);
    // Poison explains nothing.
    found->outputs_show_it = wrong.front() != kPoisonedRepeat || describe_idleness(repeated).empty();
  } else {
    found->verdict.message += fmt::format(", in call {} of the prepared kernel", wrong.front() + 1);
  }
  return found;
}

std::optional<Checked> find_stale_input(Worker& worker, Trial& trial, const Drilled& repeated,
                                        const Execution& late, const Verdict& first) {
  const Problem& problem = trial.test.problem;
  const Execution& own = repeated.calls[0][0];
  const std::vector<const Operand*> ignored = ignored_inputs(problem, repeated);
  if (Verdict verdict = verdict_of(late, first, trial.judge); verdict.is_worse_than(first)) {
    Checked found{std::move(verdict), late.outputs.empty() ? own.outputs : late.outputs, false};
    if (late.damage) return found;
    found.verdict.fault = Fault::stale_input;
    found.cause =
        describe_staleness(problem, ignored, reads_inputs_in_prepare(worker, trial, own.digest, first));
    return found;
  }
  // The right result may not depend on an input either, which only the reference can tell.
  for (const Operand* input : ignored) {
    ValuesByName inputs = trial.inputs;
    inputs[input->name] = other_data(inputs[input->name]);
    Verdict verdict = Judge(trial.test, inputs).judge(own.outputs);
    if (!verdict.is_worse_than(first)) continue;
    verdict.fault = Fault::stale_input;
    verdict.message.insert(0, "on the new data, ");
    return Checked{std::move(verdict), own.outputs, false,
                   fmt::format("it replays a cached result when only {} has changed", input->name)};
  }
  return std::nullopt;
}

}  // namespace ulpbench

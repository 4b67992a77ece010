#include "harness/run/checked.h"

#include <fmt/format.h>

namespace ulpbench {

void fail_as(Fault fault, const std::string& message, Verdict& verdict) {
  verdict.message = verdict.status == Status::fail ? message + "; " + verdict.message : message;
  verdict.status = Status::fail;
  verdict.fault = fault;
}

void add_damage(const std::optional<Damage>& damage, Verdict& verdict) {
  if (!damage) return;
  // An excuse for the damage must not cover wrong values too.
  if (verdict.fault && shows_in_values(*verdict.fault)) verdict.first_fault = verdict.as_first_fault();
  fail_as(damage->fault, damage->message, verdict);
}

Verdict verdict_of(const NoResult& failure) { return {failure.status, failure.fault, failure.what()}; }

Verdict verdict_of(const Execution& execution, const Verdict& known, Judge& judge) {
  Verdict verdict = execution.outputs.empty() ? known : judge.judge(execution.outputs);
  add_damage(execution.damage, verdict);
  return verdict;
}

void judge_float_state(const FloatState& left, Checked& checked) {
  if (left.flushes && checked.warnings.empty())
    checked.warnings.emplace_back(
        "it leaves flush-to-zero on, which changes the results of its caller's code");
  Verdict& verdict = checked.verdict;
  if (left.rounding == Rounding::to_nearest || verdict.fault == Fault::rounding_mode) return;
  const std::string cause = fmt::format("it leaves the rounding mode changed, to round {}",
                                        kRoundingNames.at(static_cast<size_t>(left.rounding)));
  // It explains what later calls got wrong, but no stray write.
  if (verdict.fault == Fault::out_of_bounds) return void(verdict.message += "; " + cause);
  if (verdict.fault && shows_in_one_call(*verdict.fault)) verdict.first_fault = verdict.as_first_fault();
  checked.cause = cause;
  checked.outputs_show_it = false;
  fail_as(Fault::rounding_mode, cause, verdict);
}

}  // namespace ulpbench

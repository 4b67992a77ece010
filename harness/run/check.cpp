#include "harness/run/check.h"

#include <fmt/format.h>

#include <future>

namespace ulpbench {
namespace {

/// Counts the elements for which `holds(dtype, code in first, code in second)`.
template <class Holds>
Dim count_pairs(const Execution& first, const Execution& second, const Holds& holds) {
  Dim count = 0;
  for (size_t output = 0; output < first.outputs.size(); ++output) {
    const Values& a = first.outputs[output];
    const Values& b = second.outputs[output];
    for (Dim i = 0; i < a.size(); ++i) count += holds(a.dtype, a.codes[i], b.codes[i]) ? 1 : 0;
  }
  return count;
}

bool never_written(DType dtype, Code first, Code second) {
  return is_poison(dtype, first, kAgainstEnd) && is_poison(dtype, second, kAgainstStart);
}

bool differ(DType dtype, Code first, Code second) {
  if (first == second) return false;
  const double a = decode(dtype, first);
  const double b = decode(dtype, second);
  return a != b && !(std::isnan(a) && std::isnan(b));
}

/// Of two failures the grosser counts, so that a known small one cannot hide it.
std::pair<int, double> severity(const Verdict& verdict) {
  if (verdict.status == Status::fail) return {2, verdict.accuracy.value().tolerance_used};
  return {verdict.status == Status::inconclusive ? 1 : 0, 0};
}

Checked judge_both(Execution first, Execution second, Judge& judge) {
  Verdict verdict = judge.judge(first.outputs);
  const Dim differing = first.outputs == second.outputs ? 0 : count_pairs(first, second, differ);
  const Dim unwritten = differing == 0 ? 0 : count_pairs(first, second, never_written);
  if (differing > 0) {
    Verdict other = judge.judge(second.outputs);
    if (severity(other) > severity(verdict)) {
      std::swap(verdict, other);
      std::swap(first, second);
    }
    if (unwritten > 0) {
      verdict.left_unwritten = true;
      fail_as(Fault::unwritten, fmt::format("{} output element(s) were never written", unwritten), verdict);
    } else if (verdict.status != Status::fail) {
      verdict.message += fmt::format("{}two runs differ in {} element(s), both within tolerance",
                                     verdict.message.empty() ? "" : "; ", differing);
    } else if (const WorstElement& worst = verdict.accuracy.value().worst.value();
               differ(first.outputs[worst.output].dtype, first.outputs[worst.output].codes[worst.position],
                      second.outputs[worst.output].codes[worst.position])) {
      fail_as(
          Fault::unstable,
          fmt::format("two runs differ in {} element(s), so the result depends on uninitialised memory, on "
                      "memory outside the inputs, or on chance",
                      differing),
          verdict);
    }
  }
  if (const std::optional<Damage>& damage = first.damage ? first.damage : second.damage) {
    fail_as(damage->fault, damage->message, verdict);
  }
  return {std::move(verdict), std::move(first.outputs)};
}

Checked run_twice(Worker& worker, const Problem& problem, const ValuesByName& inputs, Judge& judge) {
  try {
    worker.load(problem, inputs);
    // Much of a worker's time goes on one thread, so a large reference is computed beside it.
    constexpr double kBytesWorthAThread = 1 << 18;
    std::future<void> reference;
    Execution first = worker.check(kAgainstEnd, [&] {
      if (problem.bytes_moved() > kBytesWorthAThread)
        reference = std::async(std::launch::async, [&] { judge.expected(); });
    });
    Execution second = worker.check(kAgainstStart);
    if (reference.valid()) reference.get();
    return judge_both(std::move(first), std::move(second), judge);
  } catch (const NoResult& failure) {
    return {verdict_of(failure)};
  }
}

}  // namespace

void fail_as(Fault fault, const std::string& message, Verdict& verdict) {
  verdict.message = verdict.status == Status::fail ? message + "; " + verdict.message : message;
  verdict.status = Status::fail;
  verdict.fault = fault;
}

Verdict verdict_of(const NoResult& failure) { return {failure.status, failure.fault, failure.what()}; }

Checked check_kernel(Worker& worker, const Problem& problem, const ValuesByName& inputs, Judge& judge) {
  const bool ran_others = worker.is_used();
  Checked checked = run_twice(worker, problem, inputs, judge);
  // The crash stands either way, but the reader should know if the repeat command will not show it.
  if (checked.verdict.fault == Fault::crash && ran_others &&
      run_twice(worker, problem, inputs, judge).verdict.status != Status::crash) {
    checked.verdict.message +=
        "; it did not recur in a new process, so an earlier case may have damaged the old one";
  }
  return checked;
}

std::optional<Checked> check_after_timing(Worker& worker, const std::vector<Values>& outputs_before,
                                          const Verdict& before, Judge& judge) {
  try {
    Execution last = worker.collect(0);
    Verdict verdict = last.outputs == outputs_before ? before : judge.judge(last.outputs);
    if (last.damage) fail_as(last.damage->fault, last.damage->message, verdict);
    if (verdict.status != Status::fail) return std::nullopt;
    fail_as(Fault::after_timing, "right at first, but wrong after the timing loop", verdict);
    return Checked{std::move(verdict), std::move(last.outputs)};
  } catch (const NoResult& failure) {
    return Checked{verdict_of(failure)};
  }
}

}  // namespace ulpbench

#include "harness/run/check.h"

#include <fmt/format.h>

#include "harness/run/later_calls.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// What a case's values take, whatever their types.
struct Footprint {
  explicit Footprint(const Problem& problem) {
    for (const Tensor* tensor : problem.tensors_read()) codes += padded_count(tensor->shape) * sizeof(Code);
    for (const Operand& output : problem.outputs) {
      codes += padded_count(output.shape) * sizeof(Code);
      expected += padded_count(output.shape) * 2 * sizeof(double);
    }
  }

  [[nodiscard]] bool is_large() const {
    constexpr double kLargeBytes = 32 << 20;
    return codes + expected > kLargeBytes;
  }

  double codes = 0;
  double expected = 0;  ///< A value and its error for each element of the outputs.
};

/// Whether the expected values would add much to a large case's memory.
bool expects_much(const Problem& problem) {
  const Footprint bytes(problem);
  return bytes.is_large() && 8 * bytes.expected > bytes.codes;
}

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

struct Judged {
  Verdict verdict;
  Execution& call;  ///< The one that it is about.
};

/// Of the first calls of two preparations. `verdict` is on the values of `earlier`.
Judged judge_both(Execution& earlier, Execution& later, Verdict verdict, Judge& judge) {
  const Dim differing = later.outputs.empty() ? 0 : count_pairs(earlier, later, differ);
  const Dim unwritten = differing == 0 ? 0 : count_pairs(earlier, later, never_written);
  Execution* first = &earlier;
  Execution* second = &later;
  if (differing > 0) {
    Verdict other = judge.judge(second->outputs);
    if (severity(other) > severity(verdict)) {
      std::swap(verdict, other);
      std::swap(first, second);
    }
    if (unwritten > 0) {
      verdict.left_unwritten = true;
      fail_as(Fault::unwritten, fmt::format("{} output element(s) were never written", unwritten), verdict);
    } else if (verdict.status != Status::fail) {
      add_remark(fmt::format("two runs differ in {} element(s), both within tolerance", differing),
                 verdict.message);
    } else if (const WorstElement& worst = verdict.accuracy.value().worst.value();
               differ(first->outputs[worst.output].dtype, first->outputs[worst.output].codes[worst.position],
                      second->outputs[worst.output].codes[worst.position])) {
      fail_as(
          Fault::unstable,
          fmt::format("two runs differ in {} element(s), so the result depends on uninitialised memory, on "
                      "memory outside the inputs, or on chance",
                      differing),
          verdict);
    }
  }
  add_damage(first->damage ? first->damage : second->damage, verdict);
  return {std::move(verdict), *first};
}

/// The calls of the second preparation. Its outputs are empty where they are those of the first.
struct SecondPreparation {
  Execution plain;  ///< A call that has seen no other data.
  Execution late;   ///< A call that has.
  std::optional<Execution> on_other_data;
  std::string refusal;
};

class KernelCheck {
 public:
  KernelCheck(Worker& worker, Trial& trial) : worker_(worker), trial_(trial) {}

  void make_calls() {
    const Problem& problem = trial_.test.problem();
    try {
      drill_twice();
    } catch (const NoResult& failure) {
      without_result_ = verdict_without_result(failure);
    }
    if (is_large(problem)) expects_much(problem) ? worker_.retire() : worker_.unload();
  }

  Checked judge() {
    if (without_result_) return {std::move(*without_result_)};
    try {
      Checked checked = judge_calls();
      for (const FloatState& left : left_) judge_float_state(left, checked);
      return checked;
    } catch (const NoResult& failure) {
      return {verdict_without_result(failure)};
    }
  }

  Checked run() {
    make_calls();
    return judge();
  }

 private:
  Verdict verdict_without_result(const NoResult& failure) {
    Verdict verdict = verdict_of(failure);
    if (failure.calls_made > 0 && failure.fault)
      verdict.message += fmt::format(", after {} call(s) of the prepared kernel", failure.calls_made);
    if (failure.fault && (failure.calls_made > 0 || !left_.empty()))
      verdict.first_fault = fault_of_one_call();
    return verdict;
  }

  /// So that an excuse for a later crash does not cover a wrong result before it.
  std::optional<FirstFault> fault_of_one_call() {
    try {
      worker_.load(trial_.test.problem(), trial_.inputs);
      const Drilled drilled = worker_.drill({.placement = kAgainstEnd, .calls = {Call{}}});
      worker_.retire();
      return trial_.judge.judge(drilled.calls[0][0].outputs).as_first_fault();
    } catch (const NoResult&) {
      return std::nullopt;
    }
  }

  Drilled drill(const Drill& calls, const std::function<void()>& meanwhile = {}) {
    Drilled drilled = worker_.drill(calls, meanwhile);
    left_.push_back(drilled.left);
    return drilled;
  }

  SecondPreparation prepare_again(const Drilled& repeated) {
    const Digest known = repeated.calls[0][0].digest;
    SecondPreparation second;
    const auto unless_refused = [&](const Drill& calls) -> std::optional<Drilled> {
      try {
        second.refusal.clear();
        return drill(calls);
      } catch (const NoResult& failure) {
        if (failure.status != Status::unsupported) throw;
        second.refusal = failure.what();
        return std::nullopt;
      }
    };
    if (auto drilled = unless_refused(start_on_other_data(repeated))) {
      second.on_other_data = std::move(drilled->calls.front()[0]);
      second.late = std::move(drilled->calls.back()[0]);
      // If it gives the same bits even so, no call needs to stand for the plain one.
      second.plain.digest = known;
      if (second.late.digest == known && !second.late.damage) return second;
    }
    if (auto drilled = unless_refused({kAgainstStart, kNoInput, {known}, {Call{}}}))
      second.plain = std::move(drilled->calls[0][0]);
    return second;
  }

  bool is_far_more_wrong(const Execution& call, const Verdict& known) {
    constexpr double kFarMore = 4;
    if (call.outputs.empty() || !known.accuracy) return false;
    const double share = trial_.judge.judge(call.outputs).accuracy.value().wrong_share();
    return share > 0.5 && share > kFarMore * known.accuracy->wrong_share();
  }

  void drill_twice() {
    const Problem& problem = trial_.test.problem();
    worker_.load(problem, trial_.inputs);
    // Much of a worker's time goes on one thread, so a reference that takes long is computed beside it,
    // unless that would add much to a large case's memory.
    constexpr double kBytesWorthAThread = 1 << 18;
    std::future<void> reference;
    repeated_ = drill(repeated_calls(problem), [&] {
      if (problem.bytes_moved() > kBytesWorthAThread && !expects_much(problem))
        reference = in_background([&] { trial_.judge.expected(); });
    });
    second_ = prepare_again(repeated_);
    if (reference.valid()) reference.get();
    drop_agreed_outputs(repeated_, second_.on_other_data);
  }

  Checked judge_calls() {
    Judge& judge = trial_.judge;
    Drilled repeated = std::move(repeated_);
    SecondPreparation second = std::move(second_);
    Execution& first = repeated.calls[0][0];
    const Verdict verdict = judge.judge(first.outputs);
    const Judged both = judge_both(first, second.plain, verdict, judge);
    Checked checked{both.verdict};
    // Where results are garbage from the first call on, one that differs from the next says nothing more.
    const bool is_garbage =
        checked.verdict.fault == Fault::unwritten || checked.verdict.fault == Fault::unstable;
    std::optional<Checked> later;
    if (checked.verdict.fault != Fault::unstable || !verdict.fault)
      later = find_wrong_repeat(trial_, repeated, verdict);
    const Verdict& so_far = later ? later->verdict : checked.verdict;
    const bool is_steady = !is_garbage && checked.verdict.fault != Fault::changed_input;
    if (!later && is_steady) {
      later = find_stale_input(worker_, trial_, repeated, second.late, so_far);
    } else if (is_far_more_wrong(second.late, so_far) && !is_far_more_wrong(second.plain, so_far)) {
      // A fault in a few elements, which may come to be accepted, must not hide this one.
      if (auto stale = find_stale_input(worker_, trial_, repeated, second.late, so_far))
        later = std::move(stale);
    }
    if (!later && is_steady && second.on_other_data)
      later = find_wrong_update(trial_, repeated, *second.on_other_data, checked.verdict);
    if (later) {
      later->verdict.first_fault =
          (is_garbage && !verdict.fault ? verdict : checked.verdict).as_first_fault();
      return std::move(*later);
    }
    if (!second.refusal.empty() && !checked.verdict.fault) {
      checked.verdict.status = Status::inconclusive;
      checked.verdict.message = declined_later(second.refusal);
    }
    checked.outputs = std::move(both.call.outputs);
    checked.digests = {second.plain.digest,
                       (second.on_other_data ? *second.on_other_data : second.plain).digest};
    return checked;
  }

  Worker& worker_;
  Trial& trial_;
  std::vector<FloatState> left_;
  Drilled repeated_;
  SecondPreparation second_;
  std::optional<Verdict> without_result_;
};

/// Tries a fault again where it may have come of the process's past, or of chance.
Checked confirmed(Checked checked, bool ran_others, Worker& worker, Trial& trial) {
  Verdict& verdict = checked.verdict;
  // The crash stands either way, but the reader should know if the repeat command will not show it.
  if (verdict.fault == Fault::crash && ran_others &&
      KernelCheck(worker, trial).run().verdict.status != Status::crash)
    verdict.message += "; it did not recur in a new process, so an earlier case may have damaged the old one";
  if (verdict.fault != Fault::later_call && verdict.fault != Fault::stale_input) return checked;

  // A race also makes one call differ from another, but not the same one every time.
  worker.retire();
  if (KernelCheck(worker, trial).run().cause != checked.cause) {
    verdict.fault = Fault::unstable;
    checked.cause =
        "a later call was wrong, but not so in a new process, so the result depends on chance or on earlier "
        "cases";
  }
  worker.retire();
  return checked;
}

}  // namespace

bool is_large(const Problem& problem) { return Footprint(problem).is_large(); }

std::function<Checked()> start_check(Worker& worker, Trial& trial) {
  const bool ran_others = worker.is_used();
  const auto check = std::make_shared<KernelCheck>(worker, trial);
  check->make_calls();
  return [=, &worker, &trial] { return confirmed(check->judge(), ran_others, worker, trial); };
}

Checked check_kernel(Worker& worker, Trial& trial) { return start_check(worker, trial)(); }

}  // namespace ulpbench

#include "harness/sweep/sweeper.h"
#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <mutex>

#include "harness/run/check.h"
#include "harness/sweep/tally.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// Small enough to stay in cache on its way from the kernel to the judge.
constexpr Dim kBatchElements = Dim{1} << 16;

/// The first of [begin, end) for which `holds`, which once true stays true.
template <class Holds>
Dim first_where(Dim begin, Dim end, const Holds& holds) {
  return *std::ranges::partition_point(std::views::iota(begin, end + 1),
                                       [&](Dim code) { return code < end && !holds(code); });
}

std::string describe_mismatches(const Sweep& sweep) {
  std::vector<std::string> parts;
  if (sweep.finite.mismatches > 0) {
    const Extreme& worst = sweep.tolerance_used;
    parts.push_back(fmt::format(
        "{} finite input(s) are out of tolerance; the worst is {}: expected {:.10g}, actual {:.10g}",
        sweep.finite.mismatches, input_text(sweep.dtype, worst.input), worst.expected, worst.actual));
  }
  for (const auto& [name, part] :
       {std::pair{"NaN", sweep.nan}, {"+inf", sweep.plus_infinity}, {"-inf", sweep.minus_infinity}}) {
    if (part.mismatches > 0)
      parts.push_back(
          fmt::format("{} gives {:.9g} where {:.9g} is due", name, part.ulp.actual, part.ulp.expected));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

Verdict verdict_on(const Sweep& sweep) {
  const SweepPart total = sweep.total();
  const bool judged = total.not_judged < total.inputs;
  const Status status = total.mismatches > 0 ? Status::fail : Status::pass;
  return {judged ? status : Status::inconclusive, std::nullopt,
          judged ? describe_mismatches(sweep) : "no input could be judged",
          Accuracy{.elements = total.inputs,
                   .mismatches = total.mismatches,
                   .not_judged = total.not_judged,
                   .max_ulp = std::max(sweep.finite.ulp.figure, 0.0),
                   .tolerance_used = std::max(sweep.tolerance_used.figure, 0.0),
                   .verified_bits = std::numeric_limits<double>::quiet_NaN()}};
}

}  // namespace

Sweeper::Sweeper(const SweepRequest& request, const std::string& backend, WorkerOptions options)
    : request_(request) {
  const DType dtype = request.dtype;
  const Dim half = Dim{1} << (traits(dtype).code_bits() - 1);
  require(!is_wide_integer(dtype) && dtype != DType::boolean && dtype != DType::e8m0,
          "--dtype: {} cannot be swept", name_of(dtype));
  if (!request.range) add_batches(0, 2 * half - 1);
  // Within either half of the patterns the values only rise or only fall, up to the NaNs at its end.
  for (Dim begin = 0; request.range && begin <= half; begin += half) {
    const bool falls = begin > 0 && !is_integer(dtype);
    const auto value = [&](Dim code) { return decode(dtype, static_cast<Code>(code)) * (falls ? -1 : 1); };
    const double low = falls ? -request.range->second : request.range->first;
    const double high = falls ? -request.range->first : request.range->second;
    // An fnuz type has its NaN in place of -0.
    const Dim first = std::isnan(value(begin)) ? begin + 1 : begin;
    add_batches(first_where(first, begin + half, [&](Dim code) { return !(value(code) < low); }),
                first_where(first, begin + half, [&](Dim code) { return !(value(code) <= high); }) - 1);
  }
  require(!batches_.empty(), "--range: holds no value of {}", name_of(dtype));

  options.threads = options.threads.value_or(1);
  const Dim workers = std::clamp<Dim>(available_cores() / *options.threads, 1, std::ssize(batches_));
  for (Dim i = 0; i < workers; ++i) workers_.push_back(std::make_unique<Worker>(backend, options));
}

void Sweeper::add_batches(Dim first, Dim last) {
  for (; first <= last; first += kBatchElements) {
    batches_.push_back(
        {static_cast<Code>(first), static_cast<Code>(std::min(last, first + kBatchElements - 1))});
  }
}

Row Sweeper::run(const std::function<void(double)>& progress) {
  const Operand tensor{
      {.shape = {kBatchElements}, .dtype = request_.dtype, .layout = Layout::row_major({kBatchElements})}};
  const Case test = Case::of({.layer = request_.unary, .inputs = {tensor}, .outputs = {tensor}});
  const ValuesByName inputs = test.input_values(0);
  auto sweep = std::make_shared<Sweep>(Sweep{request_.dtype});
  std::optional<Verdict> cut_short;
  std::vector<FloatState> left;
  std::atomic<size_t> next = 0;
  std::mutex mutex;

  const auto work = [&](Worker& worker) {
    Sweep own{request_.dtype};
    worker.load(test.problem(), inputs);
    for (size_t i = next++; i < batches_.size(); i = next++) {
      throw_if_stopped();
      const auto [first, last] = batches_[i];
      try {
        const Execution execution = worker.sweep(first, last);
        if (execution.damage)
          throw NoResult(Status::fail, execution.damage->fault, execution.damage->message);
        tally_results(request_.unary, first, std::span(execution.outputs[0].codes).first(last - first + 1),
                      own);
      } catch (const NoResult& failure) {
        next = batches_.size();
        const std::scoped_lock lock(mutex);
        cut_short = verdict_of(failure);
        if (failure.fault)
          cut_short->message +=
              fmt::format(", on the inputs from {} to {}", input_text(request_.dtype, first),
                          input_text(request_.dtype, last));
        return;
      }
      if (&worker == workers_.front().get())
        progress(static_cast<double>(i) / static_cast<double>(batches_.size()));
    }
    try {
      const FloatState state = own.total().inputs > 0 ? worker.drill({}).left : FloatState{};
      const std::scoped_lock lock(mutex);
      left.push_back(state);
      sweep->merge(own);
    } catch (const NoResult& failure) {
      const std::scoped_lock lock(mutex);
      cut_short = verdict_of(failure);
    }
  };
  parallel_for(std::ssize(workers_), INT32_MAX, [&](Dim i) { work(*workers_[i]); });

  Checked checked{cut_short.value_or(verdict_on(*sweep))};
  // A narrow range takes only one call.
  if (checked.verdict.status == Status::pass) {
    Trial trial(test, 0);
    const Checked again = check_kernel(*workers_.front(), trial);
    if (again.verdict.fault && !shows_in_values(*again.verdict.fault))
      fail_as(*again.verdict.fault, again.cause.empty() ? again.verdict.message : again.cause,
              checked.verdict);
  }
  for (const FloatState& state : left) judge_float_state(state, checked);
  Row row{.layer = std::string(request_.unary.name()),
          .backend = backend().name,
          .threads = backend().threads,
          .verdict = checked.verdict,
          .warnings = checked.warnings};
  for (const auto& worker : workers_)
    row.implementation = std::max(row.implementation, worker->implementation());
  if (!cut_short) row.sweep = std::move(sweep);
  return row;
}

}  // namespace ulpbench

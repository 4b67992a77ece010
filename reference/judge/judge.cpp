#include "reference/judge/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "reference/judge/diagnosis.h"
#include "reference/judge/element.h"
#include "reference/judge/ties.h"
#include "reference/layers/gradients.h"

namespace ulpbench {
namespace {

/// Another seed or order of summation moves a miss by less than this factor.
constexpr int kGrosser = 2;

std::string describe_errors(const Accuracy& accuracy) {
  constexpr Dim kFewest = 8;
  if (!accuracy.errors || accuracy.elements < kFewest || accuracy.errors->rms == 0) return "";
  const ErrorFigures& errors = *accuracy.errors;
  return fmt::format(
      "; as shares of the values' rms, the rms error is {:.2g} (correctly rounded, {:.2g}) and the mean "
      "error {:+.2g} ({:+.2g} away from zero)",
      errors.rms, errors.ideal_rms, errors.mean, errors.outward_mean);
}

std::string describe_misses(const Comparison& comparison, const Graph& graph) {
  const Accuracy& accuracy = comparison.accuracy;
  const WorstElement& worst = accuracy.worst.value();
  const bool has_several = graph.results().size() > 1;
  const std::string output = graph.is_layer() ? output_label(graph.nodes[0].problem.layer, worst.output)
                                              : fmt::format("output {}", worst.output);
  if (comparison.excess) {
    return fmt::format("each element{} is within its own tolerance, but as a whole {}{}",
                       has_several ? " of " + output : "", *comparison.excess, describe_errors(accuracy));
  }
  return fmt::format(
      "{} of {} elements are out of tolerance; the worst is {}{}: expected {:.10g}, actual {:.10g}, "
      "{:.6g} ULP apart with a tolerance of {:.6g} ULP{}{}",
      accuracy.mismatches - comparison.misses_as_whole, accuracy.elements, has_several ? output + " at " : "",
      worst.index, worst.expected, worst.actual, worst.ulp, worst.tolerance_ulp,
      comparison.misses_as_whole > 0 ? "; the others are wrong as a whole" : "", describe_errors(accuracy));
}

/// Of the whole-tensor test's limit.
void note_share(size_t output, double used, Accuracy& accuracy) {
  for (double* share : {&accuracy.tolerance_used, &accuracy.finite_tolerance_used,
                        &accuracy.error_used.value(), &accuracy.used_by_output[output]})
    *share = std::max(*share, used);
}

/// Every element of that output counts as a miss.
void fail_as_whole(const naive::Array& expected, size_t output, const Values& actual,
                   const Tolerance& tolerance, const WholeTensorVerdict& verdict, Comparison& comparison) {
  const Accuracy own = compare({expected}, {actual}, tolerance, true).accuracy;
  Accuracy& accuracy = comparison.accuracy;
  accuracy.mismatches += expected.size();
  for (Dim i = 0; i < expected.size(); ++i) {
    if (spread_of(expected, i, naive::Format::of(actual.dtype)) > 0)
      accuracy.largest_miss = std::max(accuracy.largest_miss, std::abs(actual[i] - expected[i].value));
  }
  if (verdict.used < accuracy.tolerance_used) return;
  accuracy.errors = own.errors;
  accuracy.worst = own.worst;
  accuracy.worst.value().output = output;
  comparison.fault = own.errors && own.errors->rms <= kSmallMiss ? Fault::precision : Fault::wrong_value;
  comparison.excess = verdict.excess;
}

bool misses_more(const Verdict& verdict, const Accuracy& other) {
  const Accuracy& own = verdict.accuracy.value();
  if (std::isinf(other.tolerance_used)) {
    // With no tolerance to scale it, a miss varies more with the data.
    constexpr double kFarLarger = 16;
    return own.mismatches > kGrosser * other.mismatches || own.largest_miss > kFarLarger * other.largest_miss;
  }
  // Near the tolerance, a slightly larger error makes many more misses. And small counts vary by chance.
  constexpr Dim kByChance = 8;
  if (verdict.fault != Fault::precision && own.mismatches > kGrosser * other.mismatches + kByChance)
    return true;
  return own.tolerance_used > kGrosser * std::max(1.0, other.tolerance_used);
}

/// Whether 0 would pass for every element.
bool may_be_all_zero(const naive::Array& array) {
  for (Dim i = 0; i < array.size(); ++i) {
    const std::span<const naive::Real> ends = array.alternatives.at(i);
    const bool is_free = array.alternatives.are_ends && array.alternatives.ties.empty() && !ends.empty();
    if (is_free ? ends[0].value * ends[1].value > 0 : array[i].value != 0) return false;
  }
  return true;
}

/// As where a capture has failed, or a graph's activations have died.
bool is_dead(const Graph& graph, const naive::Arrays& expected) {
  const Problem& problem = graph.nodes[0].problem;
  const auto is_product = [](const GraphNode& node) {
    return is_contraction(node.problem.layer) && node.problem.post_ops.empty() &&
           element_count(node.problem.input(0).shape) > 0;
  };
  if (!graph.is_layer()) return false;
  const Formula* formula = formula_in(problem);
  if (std::ranges::any_of((formula != nullptr ? formula->graph : graph).nodes, is_product) &&
      expected[0].size() > 1 && may_be_all_zero(expected[0]))
    return true;
  const bool has_several_steps =
      backward_in(problem) != nullptr || (formula != nullptr && !is_integer(problem.output().dtype));
  const auto is_empty = [](const Operand* input) { return element_count(input->shape) == 0; };
  return has_several_steps && std::ranges::none_of(problem.input_operands(), is_empty) &&
         std::ranges::any_of(expected, [](const naive::Array& each) { return each.size() > 1; }) &&
         std::ranges::all_of(expected, may_be_all_zero);
}

bool are_many_not_judged(const Accuracy& accuracy) {
  constexpr Dim kOneIn = 10;
  return accuracy.not_judged * kOneIn > accuracy.elements;
}

std::string count_not_judged(const Accuracy& accuracy) {
  return fmt::format("{} of {} elements are not judged", accuracy.not_judged, accuracy.elements);
}

/// In a graph, one element that nothing can be said of may spread to many.
Verdict partly_judged(const Accuracy& accuracy) {
  return {
      are_many_not_judged(accuracy) ? Status::inconclusive : Status::pass, std::nullopt,
      count_not_judged(accuracy) + ": they depend on a tie, an overflow or a singularity in an earlier node",
      accuracy};
}

}  // namespace

bool FirstFault::covers(const FirstFault& other) const {
  return other.fault == fault && other.tolerance_used <= kGrosser * std::max(1.0, tolerance_used);
}

std::optional<FirstFault> Verdict::as_first_fault() const {
  if (!fault) return std::nullopt;
  if (!accuracy) return FirstFault{*fault};
  return FirstFault{*fault, accuracy->tolerance_used, accuracy->largest_miss, accuracy->wrong_share()};
}

bool Verdict::verifies_less_than(const Verdict& earlier) const {
  if (is_faulty() || is_verified(status)) return false;
  return is_verified(earlier.status) || earlier.is_faulty();
}

bool Verdict::is_grosser_than(const Verdict& other) const {
  if (!accuracy || !other.accuracy) return false;
  const auto is_alike = [](double now, double before) { return now <= (before > 1 ? kGrosser * before : 1); };
  const std::vector<double>& earlier = other.accuracy->used_by_output;
  const bool has_worse_output = other.accuracy->mismatches > 0 && earlier.size() > 1 &&
                                earlier.size() == accuracy->used_by_output.size() &&
                                !std::ranges::equal(accuracy->used_by_output, earlier, is_alike);
  return has_worse_output || misses_more(*this, *other.accuracy) ||
         (std::isinf(other.accuracy->tolerance_used) &&
          accuracy->finite_tolerance_used > kGrosser * std::max(1.0, other.accuracy->finite_tolerance_used));
}

bool Verdict::is_worse_than(const Verdict& other) const {
  if (!fault) return false;
  // Not is_grosser_than: what is NaN under one poison is a huge number under the other.
  return !other.fault || (accuracy && other.accuracy && misses_more(*this, *other.accuracy)) ||
         (shows_in_values(*other.fault) && !shows_in_values(*fault));
}

std::string Judge::diagnose(const Verdict& failure, const std::vector<Values>& outputs) {
  return explain(failure, outputs).phrase;
}

Explanation Judge::explain(const Verdict& failure, const std::vector<Values>& outputs) {
  if (!graph_.is_layer()) return {};
  const size_t output = failure.accuracy && failure.accuracy->worst ? failure.accuracy->worst->output : 0;
  const bool has_misses = failure.accuracy && failure.accuracy->mismatches > 0;
  return ulpbench::diagnose(
      failure, outputs,
      {graph_.nodes[0].problem, data_.inputs, rules_.tolerance, widest(),
       has_misses ? judge_whole(widest(), output, outputs[output], false).rms_limit : naive::kInfinity});
}

EndToEnd Judge::end_to_end(const std::vector<Values>& outputs) {
  if (graph_values_.empty()) graph_values_ = naive::evaluate_graph(graph_, data_, {}, false);
  return end_to_end_error(graph_values_, outputs);
}

const naive::Arrays& Judge::expected() {
  if (expected_.empty()) {
    const auto start = std::chrono::steady_clock::now();
    expected_ =
        naive::evaluate_graph(graph_, data_, {rules_.tolerance.bound.value_or(naive::Bound::typical)}, true);
    reference_ns_ =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  return expected_;
}

WholeTensorVerdict Judge::judge_whole(const naive::Arrays& expected, size_t output, const Values& actual,
                                      bool thorough) {
  if (rules_.tolerance.rule != Tolerance::Rule::derived || !is_quantity(expected[output], actual.dtype))
    return {};
  return whole_tensor_.judge(
      expected, output, actual, rules_.tolerance.factor / naive::kErrorFactor, thorough,
      [&](naive::Draw draw) { return naive::evaluate_graph(graph_, data_, {.draw = draw}, false); });
}

void Judge::add_faults_of_the_rest(const naive::Arrays& expected, const std::vector<Values>& outputs,
                                   Comparison& comparison) {
  Accuracy& accuracy = comparison.accuracy;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double used = judge_whole(expected, i, outputs[i], false).used;
    if (used <= 1) continue;
    note_share(i, used, accuracy);
    Values rest = outputs[i];
    const Misses misses = find_misses(expected[i], rest, rules_.tolerance);
    for (const Miss& miss : misses) rest.codes[miss.position] = encode(rest.dtype, miss.expected);
    if (judge_whole(expected, i, rest, false).used > 1)
      comparison.misses_as_whole += rest.size() - std::ssize(misses);
  }
  accuracy.mismatches += comparison.misses_as_whole;
}

Comparison Judge::compare_with(const naive::Arrays& expected, const std::vector<Values>& outputs) {
  // With fewer, one draw says little of the limit. All are made only if the first test is too weak alone.
  constexpr Dim kFewestToCount = 256;
  Comparison comparison = compare(expected, outputs, rules_.tolerance, rules_.data_is_stated);
  if (comparison.accuracy.mismatches > 0) {
    add_faults_of_the_rest(expected, outputs, comparison);
    return comparison;
  }
  std::vector<WholeTensorVerdict> wholes;
  std::vector<double> limits;
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool is_large = expected[i].size() >= kFewestToCount;
    const bool thorough = !is_large && comparison.weakness;
    wholes.push_back(judge_whole(expected, i, outputs[i], thorough));
    limits.push_back(is_large || thorough ? wholes[i].rms_limit : naive::kInfinity);
  }
  if (std::ranges::any_of(limits, [](double limit) { return std::isfinite(limit); }))
    comparison = compare(expected, outputs, rules_.tolerance, rules_.data_is_stated, limits);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (wholes[i].used > 1)
      fail_as_whole(expected[i], i, outputs[i], rules_.tolerance, wholes[i], comparison);
    note_share(i, wholes[i].used, comparison.accuracy);
  }
  if (const auto tie = comparison.accuracy.mismatches == 0 ? worst_tie(expected, outputs, rules_.tolerance)
                                                           : std::nullopt) {
    fail_as_whole(expected[tie->output], tie->output, outputs[tie->output], rules_.tolerance,
                  {.used = tie->used, .excess = tie->excess}, comparison);
    note_share(tie->output, tie->used, comparison.accuracy);
    comparison.fault = Fault::wrong_value;
  }
  return comparison;
}

Verdict Judge::judge(const std::vector<Values>& outputs) {
  const auto& [tolerance, random, stated] = rules_;
  const Comparison first = compare_with(expected(), outputs);
  if (first.accuracy.mismatches == 0) {
    if (!first.weakness && !stated && is_dead(graph_, expected()))
      return {Status::inconclusive, std::nullopt, "every expected value is 0, so the check could hardly fail",
              first.accuracy};
    const bool has_nodes = !graph_.is_layer() || formula_in(graph_.nodes[0].problem) != nullptr;
    if (!first.weakness && has_nodes && first.accuracy.not_judged > 0) return partly_judged(first.accuracy);
    if (!first.weakness && are_many_not_judged(first.accuracy))
      return {Status::pass, std::nullopt,
              count_not_judged(first.accuracy) + ": any result may be right there", first.accuracy};
    return {first.weakness ? Status::inconclusive : Status::pass, std::nullopt, first.weakness.value_or(""),
            first.accuracy};
  }
  const std::string misses = describe_misses(first, graph_);
  if (random || tolerance.bound || tolerance.rule != Tolerance::Rule::derived) {
    return {Status::fail, first.fault, misses, first.accuracy};
  }

  // Regular data can round the same way at every step of a sum.
  if (by_data_.empty()) by_data_ = naive::evaluate_graph(graph_, data_, {naive::Bound::by_data}, true);
  const Comparison second = compare_with(by_data_, outputs);
  if (second.accuracy.mismatches > 0) {
    return {Status::fail, second.fault, describe_misses(second, graph_), second.accuracy};
  }
  return {Status::inconclusive, std::nullopt,
          "within the wider bound that data as regular as this may need, but by the typical one " + misses,
          first.accuracy};
}

}  // namespace ulpbench

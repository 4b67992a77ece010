#include "reference/judge/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "reference/judge/diagnosis.h"

namespace ulpbench {
namespace {

/// Another seed or order of summation moves a miss by less than this factor.
constexpr int kGrosser = 2;

std::string describe_misses(const Accuracy& accuracy, size_t outputs) {
  const WorstElement& worst = accuracy.worst.value();
  return fmt::format(
      "{} of {} elements are out of tolerance; the worst is {}{}: expected {:.10g}, actual {:.10g}, "
      "{:.6g} ULP apart with a tolerance of {:.6g} ULP",
      accuracy.mismatches, accuracy.elements, outputs > 1 ? fmt::format("output {} at ", worst.output) : "",
      worst.index, worst.expected, worst.actual, worst.ulp, worst.tolerance_ulp);
}

/// As where a capture has failed, or a graph's activations have died.
bool is_dead_product(const Graph& graph, const naive::Arrays& expected) {
  const Problem& problem = graph.nodes[0].problem;
  return graph.is_layer() && is_contraction(problem.layer) && problem.post_ops.empty() &&
         element_count(problem.input(0).shape) > 0 && expected[0].size() > 1 &&
         std::ranges::all_of(expected[0].data, [](naive::Real each) { return each.value == 0; });
}

/// In a graph, one element that nothing can be said of may spread to many.
Verdict partly_judged(const Accuracy& accuracy) {
  constexpr Dim kOneIn = 10;
  return {accuracy.not_judged * kOneIn > accuracy.elements ? Status::inconclusive : Status::pass,
          std::nullopt,
          fmt::format("{} of {} elements are not judged: they depend on a tie, an overflow or a singularity "
                      "in an earlier node",
                      accuracy.not_judged, accuracy.elements),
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
  if (std::isinf(other.accuracy->tolerance_used)) {
    // With no tolerance to scale it, a miss varies more with the data.
    constexpr double kFarLarger = 16;
    return accuracy->mismatches > kGrosser * other.accuracy->mismatches ||
           accuracy->finite_tolerance_used >
               kGrosser * std::max(1.0, other.accuracy->finite_tolerance_used) ||
           accuracy->largest_miss > kFarLarger * other.accuracy->largest_miss;
  }
  // Near the tolerance, a slightly larger error makes many more misses. And small counts vary by chance.
  constexpr Dim kByChance = 8;
  if (fault != Fault::precision && accuracy->mismatches > kGrosser * other.accuracy->mismatches + kByChance)
    return true;
  return accuracy->tolerance_used > kGrosser * std::max(1.0, other.accuracy->tolerance_used);
}

bool Verdict::is_worse_than(const Verdict& other) const {
  if (!fault) return false;
  return !other.fault || is_grosser_than(other) ||
         (shows_in_values(*other.fault) && !shows_in_values(*fault));
}

std::string Judge::diagnose(const Verdict& failure, const std::vector<Values>& outputs) {
  if (!graph_.is_layer()) return "";
  return ulpbench::diagnose(failure, outputs, graph_.nodes[0].problem, rules_.tolerance, data_.inputs,
                            widest());
}

EndToEnd Judge::end_to_end(const std::vector<Values>& outputs) {
  if (graph_values_.empty()) graph_values_ = graph_reference(graph_, data_, naive::Bound::typical, false);
  return end_to_end_error(graph_values_, outputs);
}

const naive::Arrays& Judge::expected() {
  if (expected_.empty()) {
    const auto start = std::chrono::steady_clock::now();
    expected_ = graph_reference(graph_, data_, rules_.tolerance.bound.value_or(naive::Bound::typical), true);
    reference_ns_ =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  return expected_;
}

Verdict Judge::judge(const std::vector<Values>& outputs) {
  const auto& [tolerance, random, stated] = rules_;
  const Comparison first = compare(expected(), outputs, tolerance, stated);
  if (first.accuracy.mismatches == 0) {
    if (!first.weakness && !stated && is_dead_product(graph_, expected()))
      return {Status::inconclusive, std::nullopt, "every expected value is 0, so the check could hardly fail",
              first.accuracy};
    if (!first.weakness && !graph_.is_layer() && first.accuracy.not_judged > 0)
      return partly_judged(first.accuracy);
    return {first.weakness ? Status::inconclusive : Status::pass, std::nullopt, first.weakness.value_or(""),
            first.accuracy};
  }
  const std::string misses = describe_misses(first.accuracy, outputs.size());
  if (random || tolerance.bound || tolerance.rule != Tolerance::Rule::derived) {
    return {Status::fail, first.fault, misses, first.accuracy};
  }

  // Regular data can round the same way at every step of a sum.
  if (by_data_.empty()) by_data_ = graph_reference(graph_, data_, naive::Bound::by_data, true);
  const Comparison second = compare(by_data_, outputs, tolerance, stated);
  if (second.accuracy.mismatches > 0) {
    return {Status::fail, second.fault, describe_misses(second.accuracy, outputs.size()), second.accuracy};
  }
  return {Status::inconclusive, std::nullopt,
          "within the wider bound that data as regular as this may need, but by the typical one " + misses,
          first.accuracy};
}

}  // namespace ulpbench

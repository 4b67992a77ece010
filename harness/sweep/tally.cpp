// The reference takes up to 100 ns an input, and most f32 inputs are so small or large that the function is a
// straight line through thousands of them. A result within half a ULP of that line is correctly rounded, and
// needs no closer look. Every other result is judged against the reference itself.
#include "harness/sweep/tally.h"

#include <algorithm>

#include "harness/accuracy/element.h"
#include "reference/naive/kernels.h"

namespace ulpbench {
namespace {

/// In ULPs: how far from straight a line may be, and so how far a maximum below 0.5 may be understated.
constexpr double kSlack = 0x1p-11;
constexpr Dim kLongestLine = 4096;
constexpr Dim kShortestLine = 8;

float as_float(Code code) { return std::bit_cast<float>(code); }

/// The results for some inputs of one binade.
class BinadeTally {
 public:
  BinadeTally(const Unary& unary, Code first, const Code* results, Sweep& sweep)
      : unary_(unary),
        first_(first),
        results_(results),
        sweep_(sweep),
        dtype_(sweep.dtype),
        least_normal_(is_integer(dtype_) ? 0 : std::ldexp(1, traits(dtype_).min_exponent)),
        finite_(std::isfinite(decode(dtype_, first))),
        normal_(std::abs(decode(dtype_, first)) >= least_normal_) {}

  SweepPart run(Dim count) && {
    for (Dim begin = 0; begin < count; begin += kLongestLine)
      tally(begin, std::min(count, begin + kLongestLine));
    part_.inputs = count;
    return part_;
  }

 private:
  [[nodiscard]] naive::Real reference(Dim i) const {
    return naive::apply(unary_, {decode(dtype_, first_ + static_cast<Code>(i))});
  }

  void judge(Dim i) {
    const Expectation expectation(dtype_, reference(i), tolerance_);
    const double actual = decode(dtype_, results_[i]);
    const double value = expectation.value();
    const bool accepted = expectation.accepts(actual);
    const double distance = expectation.judged() ? expectation.distance(actual) : 0;
    Extreme extreme{std::isinf(distance) ? distance : distance / expectation.ulp(),
                    first_ + static_cast<Code>(i), value, actual};
    part_.mismatches += accepted ? 0 : 1;
    part_.ulp.offer(extreme);
    if (!finite_) return;
    ++sweep_.histogram[std::ranges::lower_bound(kUlpBins, extreme.figure) - kUlpBins.begin()];
    if (normal_ && std::abs(value) >= least_normal_) sweep_.ulp_of_normals.offer(extreme);
    if (actual == 0 && std::abs(value) < least_normal_ && round_to(dtype_, value) != 0) ++sweep_.flushed;
    const double used = distance == 0 ? 0 : distance / expectation.tolerance();
    extreme.figure = accepted ? std::min(used, 1.0) : std::max(used, std::nextafter(1.0, 2.0));
    sweep_.tolerance_used.offer(extreme);
  }

  /// Counts the results for which `is_plainly_right(i)` holds, and judges the rest.
  template <class Test>
  void sift(Dim begin, Dim end, const Test& is_plainly_right) {
    judge(begin++);
    int right = 0;
    for (auto i = static_cast<int>(begin); i < static_cast<int>(end); ++i)
      right += is_plainly_right(i) ? 1 : 0;
    if (right < end - begin) {
      right = 0;
      for (auto i = static_cast<int>(begin); i < end; ++i) is_plainly_right(i) ? void(++right) : judge(i);
    }
    if (finite_) sweep_.histogram[0] += right;
  }

  void tally(Dim begin, Dim end) {
    if (dtype_ != DType::f32 || end - begin < kShortestLine) {
      for (Dim i = begin; i < end; ++i) judge(i);
      return;
    }
    const Dim middle = (begin + end) / 2;
    const std::array values = {reference(begin).value, reference(middle).value, reference(end - 1).value};
    const auto all = [&](const auto& holds) { return std::ranges::all_of(values, holds); };
    if (all([](double value) { return std::isnan(value); })) {
      return sift(begin, end, [&](int i) { return std::isnan(as_float(results_[i])); });
    }
    const auto rounded = static_cast<float>(values[0]);
    if (std::isinf(rounded) && all([&](double value) { return static_cast<float>(value) == rounded; })) {
      return sift(begin, end, [&](int i) { return as_float(results_[i]) == rounded; });
    }
    const double ulp = ulp_at(dtype_, values[0]);
    const double slope = (values[2] - values[0]) / static_cast<double>(end - 1 - begin);
    const auto line = [&](int i) { return values[0] + slope * (i - static_cast<int>(begin)); };
    if (all([&](double value) {
          return std::abs(value) <= naive::kLargestF32 && ulp_at(dtype_, value) == ulp;
        }) &&
        std::abs(line(static_cast<int>(middle)) - values[1]) <= kSlack / 4 * ulp) {
      return sift(begin, end, [&](int i) {
        return std::abs(as_float(results_[i]) - line(i)) <=
               std::min(0.5 - kSlack, part_.ulp.figure + kSlack / 2) * ulp;
      });
    }
    tally(begin, middle);
    tally(middle, end);
  }

  const Unary& unary_;
  Code first_;
  const Code* results_;
  Sweep& sweep_;
  DType dtype_;
  Tolerance tolerance_;
  double least_normal_;
  bool finite_;
  bool normal_;
  SweepPart part_;
};

void file_under_input(const SweepPart& part, double x, Sweep& sweep) {
  if (std::isnan(x)) return sweep.nan.merge(part);
  if (std::isinf(x)) return (x > 0 ? sweep.plus_infinity : sweep.minus_infinity).merge(part);
  const int lowest = traits(sweep.dtype).min_exponent;
  const int exponent = x == 0 ? lowest - 1 : std::max(std::ilogb(x), lowest - 1);
  sweep.finite.merge(part);
  sweep.binades[{std::signbit(x), exponent}].merge(part);
  if (exponent < lowest && !is_integer(sweep.dtype)) sweep.subnormal.merge(part);
}

}  // namespace

void tally_results(const Unary& unary, Code first, std::span<const Code> results, Sweep& sweep) {
  constexpr Dim kPatternsInBinade = Dim{1} << traits(DType::f32).mantissa_bits;
  while (!results.empty()) {
    const double x = decode(sweep.dtype, first);
    // Narrow types are few enough to take one by one, and an infinity stands apart from the NaNs after it.
    const Dim alike =
        sweep.dtype != DType::f32 || std::isinf(x) ? 1 : kPatternsInBinade - first % kPatternsInBinade;
    const Dim count = std::min(alike, std::ssize(results));
    file_under_input(BinadeTally(unary, first, results.data(), sweep).run(count), x, sweep);
    first += static_cast<Code>(count);
    results = results.subspan(count);
  }
}

}  // namespace ulpbench

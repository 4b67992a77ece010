#include "reference/naive/regularity.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

#include "reference/naive/real.h"

namespace ulpbench::naive {
namespace {

constexpr uint64_t kGoldenFraction = 0x9e3779b97f4a7c15;

/// The mean count of terms that equal a term, from a sample. Zeros are added exactly, so they do not count.
double mean_repeats(std::span<const double> terms) {
  constexpr size_t kSample = 64;
  struct Slot {
    double term = 0;
    double count = 0;
  };
  std::array<Slot, 2 * kSample> table{};
  const size_t taken = std::min(terms.size(), kSample);
  const size_t stride = terms.size() / taken;
  double nonzero = 0;
  double equal_pairs = 0;
  for (size_t i = 0; i < taken; ++i) {
    // Not at even steps, which a period in the data would fool.
    const double term = terms[i * stride + (i * kGoldenFraction >> 32) % stride];
    if (term == 0) continue;
    size_t at = (std::bit_cast<uint64_t>(term) >> 20) * kGoldenFraction >> 57;
    while (table[at].count > 0 && table[at].term != term) at = (at + 1) % table.size();
    table[at].term = term;
    equal_pairs += table[at].count++;
    ++nonzero;
  }
  const double all_nonzero = nonzero * static_cast<double>(terms.size()) / static_cast<double>(taken);
  return nonzero < 2 ? 1 : 1 + (all_nonzero - 1) * equal_pairs / (nonzero * (nonzero - 1) / 2);
}

/// What one pass in the stated order shows.
struct Walk {
  double total = 0;
  double squares = 0;
  double squared_partial_sums = 0;
  double nonzero = 0;
  double turns = 0;  ///< Between rising and falling.

  explicit Walk(std::span<const double> terms) {
    double previous = 0;
    double direction = 0;
    for (const double term : terms) {
      if (term == 0) continue;
      ++nonzero;
      total += term;
      squares += term * term;
      squared_partial_sums += total * total;
      const double step = term - previous;
      turns += static_cast<double>(step * direction < 0);
      if (step != 0) direction = step;
      previous = term;
    }
  }
};

/// The largest rms of the accumulators, where the terms are dealt out to several in turn. Interleaved
/// channels with different means cancel in the stated order, but not there.
double size_in_lanes(std::span<const double> terms) {
  constexpr size_t kLanes = 192;
  if (terms.size() < 2 * kLanes) return 0;
  std::array<double, kLanes> sums{};
  for (; terms.size() >= kLanes; terms = terms.subspan(kLanes))
    std::ranges::transform(sums, terms, sums.begin(), std::plus());
  double largest = 0;
  for (const size_t lanes : {2, 3, 4, 8, 16, 32, 64}) {
    double squares = 0;
    for (size_t lane = 0; lane < lanes; ++lane) {
      double sum = 0;
      for (size_t i = lane; i < kLanes; i += lanes) sum += sums[i];
      squares += sum * sum;
    }
    largest = std::max(largest, squares / static_cast<double>(lanes));
  }
  return std::sqrt(largest);
}

/// Whether f32 holds every partial sum, in any order.
bool adds_exactly(std::span<const double> terms) {
  double magnitudes = 0;
  for (const double term : terms) magnitudes += std::abs(term);
  const double shift = std::ldexp(0x1.8p52 * 2 * kUnitRoundoff, std::ilogb(magnitudes));
  return std::ranges::all_of(terms, [&](double term) { return (term + shift) - shift == term; });
}

/// What the terms lose together when each is rounded to a multiple of `unit`, beyond what chance explains.
double drift_at(std::span<const double> terms, double unit) {
  constexpr double kDeviations = 4;
  const double shift = 0x1.8p52 * unit;
  double lost = 0;
  double squares = 0;
#pragma omp simd reduction(+ : lost, squares)
  for (size_t i = 0; i < terms.size(); ++i) {  // NOLINT(modernize-loop-convert): the pragma needs a counter.
    const double rest = terms[i] - ((terms[i] + shift) - shift);
    lost += rest;
    squares += rest * rest;
  }
  return std::max(0.0, std::abs(lost) - kDeviations * std::sqrt(squares));
}

}  // namespace

double error_growth(std::span<const double> terms) {
  // Random terms come in runs of 1.5, and their partial sums stay within a few times their rms.
  constexpr double kHarmless = 4;
  constexpr int kBinades = 4;
  const Walk walk(terms);
  if (!(walk.squares > 0) || adds_exactly(terms)) return 1;
  const double size = std::sqrt(walk.total * walk.total + walk.squares);
  const double partial_size =
      std::max(std::sqrt(walk.squared_partial_sums / walk.nonzero), size_in_lanes(terms));
  const double coherence =
      std::max({mean_repeats(terms), walk.nonzero / (walk.turns + 1), 2 * partial_size / size});
  // Most of a sum's error arises where its partial sums are largest.
  const int top = std::ilogb(std::max(size, 2 * partial_size));
  double drift = 0;
  for (int binade = top; binade > top - kBinades; --binade)
    drift = std::max(drift, drift_at(terms, std::ldexp(2 * kUnitRoundoff, binade)));
  return std::max(1.0, coherence / kHarmless) +
         drift / (kUnitRoundoff * std::sqrt(static_cast<double>(terms.size())) * size);
}

}  // namespace ulpbench::naive

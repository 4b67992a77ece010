#include "harness/timing/probes.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "harness/support/clock.h"
#include "harness/timing/caches.h"
#include "kernels/openmp/simd/routines.h"

namespace ulpbench {
namespace {

/// A best case is what a roofline is, and noise only ever adds time.
constexpr int kAttempts = 7;

/// The bytes of the cache that the threads have between them.
double capacity_of(const Cache& cache) {
  // The threads are pinned one to a core, as long as there are cores.
  const int cores = omp_get_num_places() > 0 ? omp_get_num_places() : omp_get_num_procs();
  return static_cast<double>(
      cache.bytes_for(std::min(omp_get_max_threads(), cores), detect_threads_per_core()));
}

/// Memory that each thread has touched its own share of.
class Stream {
 public:
  explicit Stream(double bytes)
      : share_(std::max<Dim>(1, static_cast<Dim>(bytes) / kPage / omp_get_max_threads()) * kPage /
               Dim{sizeof(float)}),
        data_(static_cast<float*>(std::aligned_alloc(kPage, share_ * sizeof(float) * omp_get_max_threads())),
              std::free) {
    if (!data_) throw std::bad_alloc();
#pragma omp parallel
    std::fill_n(data_.get() + share_ * omp_get_thread_num(), share_, 1.0F);
  }

  /// Returns the bytes read.
  [[nodiscard]] double read(Dim times) const {
#pragma omp parallel
    openmp::simd::probes().read(data_.get() + share_ * omp_get_thread_num(), share_, times);
    return static_cast<double>(times * share_ * omp_get_max_threads()) * sizeof(float);
  }

 private:
  static constexpr Dim kPage = 4096;

  Dim share_;
  std::unique_ptr<float, void (*)(void*)> data_;
};

double bytes_past_the_caches() {
  constexpr double kUnknownCache = 32 << 20;
  static const std::vector<Cache> caches = detect_caches();
  return 3 * (caches.empty() ? kUnknownCache : capacity_of(caches.back()));
}

/// `work` returns how much it did.
template <class Work>
double best_rate(const Work& work) {
  double best = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Stopwatch stopwatch;
    const double amount = work();
    best = std::max(best, amount / stopwatch.nanoseconds());
  }
  return best;
}

double bandwidth_over(double bytes) {
  constexpr double kBytesPerAttempt = 64 << 20;
  const Stream stream(bytes);
  return best_rate([&] {
    return stream.read(static_cast<Dim>(std::ceil(kBytesPerAttempt * omp_get_max_threads() / bytes)));
  });
}

}  // namespace

double time_calibration_kernel() {
  constexpr int kRounds = 100'000;
  constexpr int kChains = 48;
  double total = 0;
#pragma omp parallel reduction(+ : total)
  {
    const Stopwatch stopwatch;
    std::array<float, kChains> chains{};
    const volatile float unknown = 0.5F;
    const float factor = unknown;
    for (int i = 0; i < kChains; ++i) chains[i] = factor + static_cast<float>(i);
    for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 48
      for (float& chain : chains) chain = chain * factor + factor;
    }
    [[maybe_unused]] volatile float sink = 0;
    for (const float chain : chains) sink = chain;
    total += stopwatch.nanoseconds();
  }
  return total / omp_get_max_threads();
}

double time_traffic(double bytes) {
  constexpr double kLargestBuffer = 32 << 20;
  constexpr double kLeastRead = 8 << 20;
  const double size = std::clamp<double>(bytes, 1, kLargestBuffer);
  // It is kept for a case's next samples, since new pages take longer than the reading.
  static std::optional<std::pair<double, Stream>> kept;
  if (!kept || kept->first != size) kept.emplace(size, size);
  const Stream& stream = kept->second;
  const double once = stream.read(1);
  const Stopwatch stopwatch;
  const double read = stream.read(static_cast<Dim>(std::ceil(kLeastRead / once)));
  return stopwatch.nanoseconds() / read * bytes;
}

void evict_caches() {
  static const Stream stream(bytes_past_the_caches());
  static_cast<void>(stream.read(1));
}

Roofline measure_roofline() {
  constexpr Dim kRounds = 2'000'000;
  Roofline roofline{.peak_gflops = best_rate([] {
                      double operations = 0;
#pragma omp parallel reduction(+ : operations)
                      operations += openmp::simd::probes().multiply_add(kRounds);
                      return operations;
                    })};
  double below = 0;
  for (const Cache& cache : detect_caches()) {
    // Well past the level below, and well within this one, which other machines may share.
    const double capacity = capacity_of(cache);
    roofline.levels.push_back(
        {cache.level, capacity,
         bandwidth_over(below == 0 ? capacity / 2 : std::min(capacity / 2, 6 * below))});
    below = capacity;
  }
  roofline.levels.push_back(
      {0, std::numeric_limits<double>::infinity(), bandwidth_over(bytes_past_the_caches())});
  return roofline;
}

}  // namespace ulpbench

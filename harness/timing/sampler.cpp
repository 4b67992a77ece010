#include "harness/timing/sampler.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <stdexcept>

#include "harness/support/clock.h"

namespace ulpbench {
namespace {

/// The share of a sample's duration spent first on bringing back the caches and threads that the other back
/// ends have displaced.
constexpr double kWarmUpShare = 0.25;

class SampleCollector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs)
      samples.push_back({run.iterations, run.GetAdjustedRealTime(), run.GetAdjustedCPUTime()});
  }

  std::vector<Sample> samples;
};

/// Returns the time of the fastest call with its reset, which a hiccup cannot inflate.
double warm_up(const std::function<void()>& run, const std::function<void()>& reset, double duration_ns) {
  const Stopwatch total;
  double fastest = duration_ns;
  do {
    const Stopwatch call;
    if (reset) reset();
    run();
    fastest = std::min(fastest, call.nanoseconds());
  } while (total.nanoseconds() < kWarmUpShare * duration_ns);
  return std::max(fastest, 1.0);
}

}  // namespace

Sample take_sample(const std::function<void()>& run, const std::function<void()>& reset, double duration_ns) {
  const auto measure = [&](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      if (reset) {
        state.PauseTiming();
        reset();
        state.ResumeTiming();
      }
      run();
    }
  };
  const auto iterations = static_cast<int64_t>(duration_ns / warm_up(run, reset, duration_ns));
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark("kernel", measure)
      ->Iterations(std::max<int64_t>(iterations, 1))
      ->Repetitions(1)
      ->UseRealTime()
      ->Unit(benchmark::kNanosecond);
  SampleCollector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "kernel");
  if (collector.samples.size() != 1) throw std::runtime_error("Google Benchmark did not report one sample");
  return collector.samples.front();
}

}  // namespace ulpbench

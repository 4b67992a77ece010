#include "harness/run/row_timing.h"

#include "harness/run/chain.h"

namespace ulpbench {
namespace {

Timing timing_for(const Problem& problem) {
  return {.operations = problem.operations(), .bytes = problem.bytes_moved()};
}

/// The roofline is for f32 in vector units, and an input may be read only in part.
double least_conceivable_ns(const Problem& problem, const Roofline& roofline) {
  constexpr double kGainOfMatrixUnits = 16;
  const bool is_narrow = problem.math != Math::strict || problem.input(0).dtype != DType::f32;
  double written = 0;
  for (const Operand& output : problem.outputs)
    written += static_cast<double>(element_count(output.shape)) * traits(output.dtype).bits / 8;
  // In place, a result may already stand where it belongs.
  return std::max(
      problem.operations() / roofline.peak_gflops / (is_narrow ? kGainOfMatrixUnits : 1),
      problem.in_place ? 0 : written / std::ranges::max(roofline.levels, {}, &MemoryLevel::gbps).gbps);
}

}  // namespace

void start_timing(const Case& test, Row& row) {
  if (!test.is_graph()) {
    row.timing = timing_for(test.problem());
    return;
  }
  row.timing.emplace();
  for (size_t i = 0; i < row.nodes.size(); ++i) {
    const Timing& node = row.nodes[i].timing.emplace(timing_for(row.chain->steps[i].test.problem()));
    row.timing->operations += node.operations;
    row.timing->bytes += node.bytes;
  }
}

void drop_timing(Row& row) {
  row.timing.reset();
  for (Row& node : row.nodes) node.timing.reset();
}

void in_timing_loop(Row& row, const std::function<void()>& action) {
  try {
    action();
  } catch (const NoResult& failure) {
    drop_timing(row);
    Verdict verdict = verdict_of(failure);
    if (failure.status == Status::unsupported) {
      if (row.verdict.fault) return;
      verdict = {Status::inconclusive, std::nullopt, declined_later(verdict.message), row.verdict.accuracy};
    }
    verdict.first_fault = row.verdict.as_first_fault();
    row.verdict = std::move(verdict);
    row.verdict.message += row.nodes.empty() ? ", in the timing loop" : ", when the graph ran as a whole";
    row.failed_in_timing = true;
    row.known_issue.clear();
    row.diagnosis.clear();
  }
}

void load_for_timing(Worker& worker, const Trial& trial, Row& row) {
  in_timing_loop(row, [&] {
    row.chain ? row.chain->load(worker, trial.inputs) : worker.load(trial.test.problem(), trial.inputs);
  });
}

void add_sample(Worker& worker, double duration_ns, int pass, Row& row) {
  in_timing_loop(row, [&] {
    Sample& sample = row.timing->samples.emplace_back(worker.sample(duration_ns));
    sample.pass = pass;
    row.timing->prepare_ns = worker.prepare_ns();
    if (row.nodes.empty()) return;
    const std::vector<double> steps = worker.profile(sample.iterations);
    for (size_t i = 0; i < steps.size(); ++i)
      row.nodes[i].timing->samples.push_back(
          {sample.iterations, steps[i], steps[i], sample.calibration_ns, pass});
  });
}

void add_traffic(Worker& worker, Row& row) {
  in_timing_loop(row,
                 [&] { row.timing->samples.back().traffic_ns = worker.time_traffic(row.timing->bytes); });
}

void warn_of_impossible_time(const Case& test, const Roofline& roofline, Row& row) {
  // Winograd's convolution saves up to 4 times, and the roofline is itself a measurement.
  constexpr double kFarBelow = 6;
  if (!row.timing) return;
  double least_ns = 0;
  for (const GraphNode& node : test.graph.nodes) least_ns += least_conceivable_ns(node.problem, roofline);
  const std::string warning =
      "its time is far below the least that this machine's roofline allows, so the timed calls may skip work";
  if (row.timing->median_ns() * kFarBelow < least_ns && std::ranges::count(row.warnings, warning) == 0)
    row.warnings.push_back(warning);
}

}  // namespace ulpbench

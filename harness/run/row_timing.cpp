#include "harness/run/row_timing.h"

#include "harness/run/chain.h"

namespace ulpbench {
namespace {

Timing timing_for(const Problem& problem) {
  return {.operations = problem.operations(), .bytes = problem.bytes_moved()};
}

}  // namespace

void start_timing(const Case& test, Row& row) {
  if (!test.graph) {
    row.timing = timing_for(test.problem);
    return;
  }
  row.timing.emplace();
  for (size_t i = 0; i < row.nodes.size(); ++i) {
    const Timing& node = row.nodes[i].timing.emplace(timing_for(row.chain->steps[i].test.problem));
    row.timing->operations += node.operations;
    row.timing->bytes += node.bytes;
  }
}

void in_timing_loop(Row& row, const std::function<void()>& action) {
  try {
    action();
  } catch (const NoResult& failure) {
    row.verdict = verdict_of(failure);
    row.verdict.message += row.nodes.empty() ? ", in the timing loop" : ", when the graph ran as a whole";
    row.failed_in_timing = true;
    row.timing.reset();
    for (Row& node : row.nodes) node.timing.reset();
  }
}

void load_for_timing(Worker& worker, const Trial& trial, Row& row) {
  in_timing_loop(row, [&] {
    row.chain ? row.chain->load(worker, trial.inputs) : worker.load(trial.test.problem, trial.inputs);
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

}  // namespace ulpbench

#include "harness/cli/passes.h"

#include <malloc.h>

#include <algorithm>

#include "harness/cli/repeat_command.h"
#include "harness/cli/table.h"
#include "harness/cli/terminal.h"
#include "harness/repro/bundle.h"
#include "harness/repro/replay.h"
#include "harness/run/check.h"
#include "harness/run/row_timing.h"
#include "harness/suite/case_writer.h"
#include "harness/support/files.h"
#include "reference/support/parallel.h"

namespace ulpbench::cli {

void Passes::run(const std::function<void()>& checkpoint) {
  const int passes = arguments_.run.timing ? arguments_.run.passes : 1;
  const size_t width = results_.backends.size();
  std::optional<Table> table;
  if (!arguments_.quiet) table.emplace(results_, cases_);
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t i = 0; i < cases_.size(); ++i) {
      throw_if_stopped();
      const std::string place = fmt::format("[{}/{}] {}", i + 1, cases_.size(), cases_[i].name);
      passes > 1 && table ? report_progress(fmt::format("pass {} of {} {}", pass + 1, passes, place))
                          : show_progress(place);
      // What one case leaves in the heap would add to the peak of the next.
      const bool trims = !cases_[i].is_graph() && is_large(cases_[i].problem());
      if (trims) malloc_trim(0);
      within(cases_[i].place(), [&] { visit(i, pass); });
      if (trims) malloc_trim(0);
      if (pass + 1 == passes) {
        const std::span rows = std::span(results_.rows).subspan(i * width, width);
        for (Row& row : rows) {
          if (const auto roofline = results_.roofline_of(row))
            warn_of_impossible_time(cases_[i], *roofline, row);
        }
        if (table) table->print_case(rows);
      }
      checkpoint();
    }
    // Where a process's code and heap happen to lie is part of the noise.
    if (pass + 1 < passes) runner_.restart_workers();
  }
}

void Passes::visit(size_t index, int pass) {
  const Case& test = cases_[index];
  const size_t width = results_.backends.size();
  if (results_.rows.size() == index * width) {
    std::ranges::move(check(index), std::back_inserter(results_.rows));
    return;
  }
  const std::span kept = std::span(results_.rows).subspan(index * width, width);
  const auto lacks = [&](int wanted) {
    return std::ranges::any_of(
        kept, [&](const Row& row) { return row.timing && row.timing->samples.back().pass < wanted; });
  };
  // A results file does not hold the chain that a graph ran as.
  if (pass == 0 && test.is_graph() && lacks(arguments_.run.passes - 1)) {
    std::vector<Row> fresh = check(index);
    for (size_t i = 0; i < width; ++i) {
      if (kept[i].timing) kept[i] = std::move(fresh[i]);  // A failure stands, even if it does not recur.
    }
  }
  if (!lacks(pass)) return;
  Trial trial(test, arguments_.run.seed);
  // Into copies, since an interruption must leave whole passes.
  std::vector<Outcome> outcomes = runner_.time_again(trial, kept, pass);
  std::vector<bool> ended;
  for (size_t i = 0; i < width; ++i) ended.push_back(kept[i].timing && !outcomes[i].row.timing);
  std::ranges::move(report_on(trial, std::move(outcomes), [&](size_t i) -> bool { return ended[i]; }),
                    kept.begin());
}

/// Checking leaves a core idle at times. Nothing may run beside a timing, and memory is for one large case.
void Passes::draw_inputs_ahead(size_t index) {
  constexpr double kFewestBytes = 1 << 18;
  if (arguments_.run.timing || index == cases_.size() || cases_[index].is_graph()) return;
  const Case& test = cases_[index];
  if (test.problem().bytes_moved() < kFewestBytes || is_large(test.problem())) return;
  next_inputs_ = in_background([&test, seed = arguments_.run.seed] { return test.input_values(seed); });
}

std::vector<Row> Passes::check(size_t index) {
  const Case& test = cases_[index];
  Trial trial(test, arguments_.run.seed, next_inputs_.valid() ? next_inputs_.get() : ValuesByName{});
  draw_inputs_ahead(index + 1);
  std::vector<Outcome> outcomes = runner_.run(trial, arguments_.run.timing);
  if (test.origin) note_replay(*test.origin, results_, outcomes);
  return report_on(trial, std::move(outcomes), [](size_t) { return true; });
}

std::vector<Row> Passes::report_on(Trial& trial, std::vector<Outcome> outcomes,
                                   const std::function<bool(size_t)>& is_news) {
  const Case& test = trial.test;
  const auto failures =
      std::ranges::count_if(outcomes, [](const Outcome& outcome) { return outcome.row.failed(); });
  std::string definition;
  std::vector<Row> rows;
  for (Outcome& outcome : outcomes) {
    Row& row = outcome.row;
    if (is_news(rows.size())) {
      if (definition.empty()) definition = definition_of(test);
      row.definition = definition;
      row.suite = suite_label(test.file);
      row.tags = test.tags;
      if (results_.fails(row) ||
          (row.verdict.status != Status::pass && row.verdict.status != Status::unsupported))
        row.command = repeat_command(arguments_, test, row);
      if (row.failed()) add_advice(trial, outcome);
      if (row.failed() && !test.is_graph())
        follow_up(trial, outcome, results_.backends[rows.size()], failures > 1);
      if (row.failed() && outcome.wrong_node) follow_up_node(*outcome.wrong_node, row, failures > 1);
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

void Passes::follow_up(Trial& trial, Outcome& failure, const BackendInfo& backend, bool name_backend) {
  if (arguments_.diagnose) rerunner_.rerun(trial, backend, failure.row);
  if (arguments_.save_failures.empty()) return;
  const std::string name = trial.test.name + (name_backend ? "-" + backend.name : "");
  try {
    failure.row.bundle = shown_path(add_bundle(arguments_.save_failures, name, trial, failure,
                                               runner_.transcribe(failure.row.backend, trial), results_));
  } catch (const std::system_error& error) {
    print_error(error.what());  // The failure itself must still reach the results.
  }
}

void Passes::follow_up_node(const WrongNode& node, Row& row, bool name_backend) const {
  if (!arguments_.diagnose && arguments_.save_failures.empty()) return;
  Outcome failure = node.failure;
  RunOptions options = arguments_.run;
  options.backends = {failure.row.backend};
  options.thread_counts.clear();
  options.worker.threads = failure.row.threads;
  Runner runner(options, {});
  Results results = describe_run(arguments_, runner.backends());
  Trial trial(node.test, 0);
  Passes(arguments_, cases_, runner, results).follow_up(trial, failure, results.backends[0], name_backend);
  row.reruns = failure.row.reruns;
  row.bundle = failure.row.bundle;
}

}  // namespace ulpbench::cli

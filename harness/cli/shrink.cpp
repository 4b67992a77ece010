#include "harness/repro/shrink.h"

#include <algorithm>

#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/cli/summary.h"
#include "harness/cli/terminal.h"
#include "harness/repro/bundle.h"
#include "harness/repro/reruns.h"
#include "harness/suite/runnable.h"
#include "harness/support/files.h"
#include "reference/support/error.h"

namespace ulpbench::cli {
namespace {

Dim input_elements(const Case& test) {
  Dim count = 0;
  for (const Tensor* tensor : test.problem().tensors_read()) count += element_count(tensor->shape);
  return count;
}

/// Some faults show only in the timing loop.
Outcome first_failure(Trial& trial, Runner& runner) {
  Outcome outcome = std::move(runner.run(trial, false).front());
  const Status status = outcome.row.verdict.status;
  return status == Status::pass ? std::move(runner.run(trial, true).front()) : std::move(outcome);
}

}  // namespace

int shrink(const Arguments& arguments) {
  constexpr double kDefaultSeconds = 600;
  Case test = load_one_case(arguments.selection).cases.front();
  test.known_issues.reset();  // A known fault is as worth shrinking as a new one.
  require_runnable(test, arguments.run.seed, 1);
  const std::filesystem::path folder = arguments.out;
  std::error_code absent;
  require(!std::filesystem::equivalent(folder / kBundleCase, test.file, absent),
          "--out: the result would replace {}", shown_path(test.file));
  Arguments chosen = arguments;
  // Of the default back ends, the one that a bundle failed on.
  if (test.origin && std::ranges::count(arguments.run.backends, test.origin->backend) > 0)
    chosen.run.backends = {test.origin->backend};
  if (test.origin && test.origin->backend == kRecordedBackend && !arguments.names_backends &&
      arguments.plugins.empty())
    chosen.run.backends = {test.origin->backend};
  const bool is_recorded = chosen.run.backends == std::vector{std::string(kRecordedBackend)};
  Runner runner = is_recorded ? Runner(chosen.run, {stated_known_issues(chosen)}) : single_runner(chosen);
  require_bundle_folder(folder);

  Trial trial(test, arguments.run.seed);
  const Outcome failure = first_failure(trial, runner);
  const Verdict& verdict = failure.row.verdict;
  require(failure.row.failed(), "{}: nothing to shrink, since it does not fail on {}: it is {}{}",
          test.place(), failure.row.backend, name_of(verdict.status),
          verdict.message.empty() ? "" : " (" + verdict.message + ")");
  require(!is_recorded || shows_in_values(verdict.fault.value()),
          "{}: a fault of kind {} does not show in recorded outputs, so shrinking it needs a kernel, from "
          "--backend or --plugin",
          test.place(), name_of(verdict.fault.value_or(Fault::error)));
  Shrunk shrunk = ulpbench::shrink(
      trial, failure, runner, arguments.seconds.value_or(kDefaultSeconds), [](const Shrunk& so_far) {
        report_progress(
            fmt::format("{} input value(s) left after {} run(s)", input_elements(so_far.test), so_far.tried));
      });

  const Results run = describe_run(chosen, runner.backends());
  Trial smallest(shrunk.test, 0);
  add_advice(smallest, shrunk.failure);
  if (arguments.diagnose) Rerunner(chosen.run).rerun(smallest, run.backends[0], shrunk.failure.row);
  write_bundle(folder, test.name, smallest, shrunk.failure,
               runner.transcribe(shrunk.failure.row.backend, smallest), run);
  print_line("from: " + describe(test.problem()));
  print_line("to:   " + describe(shrunk.test.problem()));
  print_details(shrunk.failure.row);
  print_line("");
  print_line(fmt::format("{} to {} input value(s), in {} run(s) and {:.1f} s{}", input_elements(test),
                         input_elements(shrunk.test), shrunk.tried, seconds_since_start(),
                         shrunk.finished ? "" : "; --seconds ran out"));
  if (is_recorded && shrunk.kept == 0 && shrunk.finished) {
    print_line(
        "nothing can be cut: with no kernel to run again, a cut must leave the other expected values as "
        "they are, and still fail alike. --backend or --plugin names a kernel");
  }
  print_line("wrote " + printable(shown_path(folder / kBundleCase)) + ", with report.md beside it");
  return kAllWell;
}

}  // namespace ulpbench::cli

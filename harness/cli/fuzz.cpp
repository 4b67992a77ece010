#include <algorithm>
#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/cli/summary.h"
#include "harness/cli/terminal.h"
#include "harness/fuzz/fuzzer.h"
#include "harness/repro/bundle.h"
#include "harness/repro/reruns.h"
#include "harness/suite/suite.h"
#include "harness/support/files.h"
#include "reference/layers/gradients.h"
#include "reference/support/error.h"
#include "reference/support/parallel.h"

namespace ulpbench::cli {
namespace {

namespace fs = std::filesystem;

std::vector<Layer> layers_to_draw(const Arguments& arguments) {
  std::vector<Layer> layers;
  for (const std::string& name : arguments.layers) {
    layers.push_back(within("--layer", [&] {
      Layer layer = find_layer(name);
      if (!arguments.backward) return layer;
      require_gradient(forward_of(layer));
      return find_layer(fmt::format("{}_backward", name_of(forward_of(layer))));
    }));
  }
  if (!layers.empty()) return layers;
  const auto backend =
      std::ranges::find(arguments.known_backends, arguments.run.backends[0], &BackendEntry::name);
  std::ranges::copy_if(arguments.backward ? backward_layers() : all_layers(), std::back_inserter(layers),
                       backend->has_layer);
  require(!layers.empty(), "{} has no {}", backend->name, arguments.backward ? "backward pass" : "layer");
  return layers;
}

std::optional<DType> type_to_draw(const Arguments& arguments) {
  if (!arguments.dtype) return std::nullopt;
  const DType dtype = within("--dtype", [&] { return parse_dtype(*arguments.dtype); });
  require(dtype != DType::e8m0, "--dtype: e8m0 is only for scales");
  const auto is_backward = [](const std::string& name) {
    return std::holds_alternative<Backward>(find_layer(name));
  };
  require(!is_integer(dtype) || (!arguments.backward && std::ranges::none_of(arguments.layers, is_backward)),
          "--dtype: a gradient has a float type, not {}", name_of(dtype));
  return dtype;
}

/// Names the layer, the kind of failure and the implementation.
std::string name_for(const Row& row) {
  constexpr size_t kLongest = 60;
  std::string name = fmt::format("{}-{}-{:.{}}", row.layer, name_of(row.verdict.fault.value()),
                                 row.implementation, kLongest);
  std::ranges::replace_if(
      name, [](char c) { return c != '-' && std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return row.implementation.empty() ? name.substr(0, name.size() - 1) : name;
}

fs::path save(const Arguments& arguments, const Shrunk& shrunk, Runner& runner, Rerunner& rerunner) {
  const Results run = describe_run(arguments, runner.backends());
  Outcome failure = shrunk.failure;
  Trial trial(shrunk.test, 0);
  runner.restart_workers();
  if (!runner.run(trial, false).front().row.failed()) {
    failure.row.verdict.message +=
        "; it did not recur in a new process, so it depends on chance or on earlier cases";
  }
  if (arguments.diagnose) rerunner.rerun(trial, run.backends[0], failure.row);
  failure.row.case_name = name_for(failure.row);
  fs::path folder = add_bundle(arguments.out, failure.row.case_name, trial, failure,
                               runner.transcribe(failure.row.backend, trial), run);
  failure.row.bundle = shown_path(folder);
  print_details(failure.row);
  print_line("  case: " + describe(shrunk.test.problem()));
  return folder;
}

/// Returns the bundles of this back end that the folder holds already.
std::vector<fs::path> remember_bundles(const fs::path& out, const std::string& backend, Fuzzer& fuzzer) {
  std::set<fs::path> files;
  for (const fs::path& folder :
       fs::is_directory(out) ? fs::directory_iterator(out) : fs::directory_iterator()) {
    if (std::error_code absent; fs::exists(folder / kBundleCase, absent)) files.insert(folder / kBundleCase);
  }
  std::vector<fs::path> folders;
  for (const fs::path& file : files) {
    for (const Case& test : load_cases({.suites = {file}})) {
      if (!test.origin || test.origin->backend != backend) continue;
      fuzzer.remember(Suspect(test.problem(), test.origin->implementation, test.origin->fault));
      folders.push_back(file.parent_path());
    }
  }
  return folders;
}

void summarize(const Fuzzer& fuzzer, const std::vector<fs::path>& folders) {
  print_line("");
  size_t fresh = 0;
  for (size_t i = 0; i < folders.size(); ++i) {
    const Finding& finding = fuzzer.findings()[i];
    if (finding.shrunk) ++fresh;
    if (finding.failures == 0) continue;
    print_line(fmt::format("{:>7} failure(s) like {}{}", finding.failures, printable(shown_path(folders[i])),
                           finding.shrunk ? "" : ", which was there already"));
  }
  const double seconds = seconds_since_start();
  print_line(fmt::format("{} case(s) in {:.1f} s: {}", fuzzer.drawn(), seconds,
                         describe_counts([&](Status status) { return fuzzer.count(status); })));
  print_line(fmt::format("{:.0f} cases a second, with the {} that shrinking ran; {} distinct fault(s)",
                         static_cast<double>(fuzzer.drawn() + fuzzer.shrinking_runs()) / seconds,
                         fuzzer.shrinking_runs(), fresh));
}

}  // namespace

int fuzz(const Arguments& arguments) {
  constexpr double kDefaultSeconds = 60;
  constexpr double kSecondsToShrink = 10;
  Runner runner = single_runner(arguments);
  std::vector<Layer> layers = layers_to_draw(arguments);
  Fuzzer fuzzer(runner, std::move(layers), type_to_draw(arguments));
  require_writable(fs::path(arguments.out) / kBundleCase);
  Rerunner rerunner(arguments.run);
  print_line(describe(runner.backends()[0]));

  const double seconds = arguments.seconds.value_or(arguments.cases ? naive::kInfinity : kDefaultSeconds);
  std::vector<fs::path> folders = remember_bundles(arguments.out, runner.backends()[0].name, fuzzer);
  const size_t earlier = folders.size();
  try {
    while (seconds_since_start() < seconds && fuzzer.drawn() < arguments.cases.value_or(INT64_MAX)) {
      throw_if_stopped();
      report_progress(
          fmt::format("{} case(s), {} distinct fault(s)", fuzzer.drawn(), folders.size() - earlier));
      if (fuzzer.step(kSecondsToShrink))
        folders.push_back(save(arguments, fuzzer.findings().back().shrunk.value(), runner, rerunner));
    }
  } catch (const Interrupted&) {
    summarize(fuzzer, folders);
    throw;
  }
  summarize(fuzzer, folders);
  bool verified = false;
  for (size_t i = 0; i < kStatusNames.size(); ++i)
    verified = verified || (is_verified(static_cast<Status>(i)) && fuzzer.count(static_cast<Status>(i)) > 0);
  // A fault that was found before is still a fault. Only a manifest accepts it.
  const bool failed =
      std::ranges::any_of(fuzzer.findings(), [](const Finding& each) { return each.failures > 0; });
  if (!verified && !failed) print_error("no case was verified");
  return verified && !failed ? kAllWell : kFailed;
}

}  // namespace ulpbench::cli

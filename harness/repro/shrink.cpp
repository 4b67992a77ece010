#include "harness/repro/shrink.h"

#include <unordered_set>

#include "harness/repro/edits.h"
#include "harness/repro/recording.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/runnable.h"
#include "harness/suite/suite.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

/// Many equal values round the same way, so that a sound kernel could lose precision on them too.
constexpr Dim kMostValuesOfPrecisionFault = 256;

/// The draft as a valid case. Its tensors are renamed, since an edit may have removed some.
Case settled(Case draft) {
  Case test = Case::of(draft.problem());
  const auto named = test.problem().tensors_read();
  const auto drafted = draft.problem().tensors_read();
  for (size_t i = 0; i < named.size(); ++i)
    test.sources[named[i]->name] = std::move(draft.sources.at(drafted[i]->name));
  for (size_t i = 0; i < draft.outputs().size(); ++i) {
    if (const auto source = draft.sources.find(draft.outputs()[i].name); source != draft.sources.end())
      test.sources[test.outputs()[i].name] = std::move(source->second);
  }
  test.name = draft.name;
  test.seed = draft.seed;
  test.tolerance = draft.tolerance;
  test.known_issues = draft.known_issues;
  require_runnable(test, 0, 1);
  return test;
}

size_t fingerprint(const Case& test) {
  std::string bytes = problem_text(test.problem());
  std::vector<const Tensor*> tensors = test.problem().tensors_read();
  for (const Operand& output : test.outputs()) {
    if (test.sources.contains(output.name)) tensors.push_back(&output);
  }
  for (const Tensor* tensor : tensors) {
    const std::vector<Code>& codes = std::get<Values>(test.sources.at(tensor->name)).codes;
    bytes.append(reinterpret_cast<const char*>(codes.data()), codes.size() * sizeof(Code));
  }
  return std::hash<std::string>()(bytes);
}

class Shrinker {
 public:
  /// `recording` is null if there is a kernel to run.
  Shrinker(Shrunk start, const Recording* recording, Runner& runner, double seconds,
           const std::function<void(const Shrunk&)>& progress)
      : best_(std::move(start)),
        recording_(recording),
        runner_(runner),
        seconds_(seconds),
        progress_(progress),
        seen_{fingerprint(best_.test)} {}

  Shrunk crop() && {
    while (pass(edits_of_crops)) {
    }
    const std::string place = recording_->place_of(best_.test);
    best_.test = recording_->filled(std::move(best_.test));
    if (best_.kept > 0) {
      Trial trial(best_.test, 0);
      best_.failure = std::move(runner_.run(trial, false).front());
      add_remark(place, best_.failure.row.verdict.message);
    }
    return std::move(best_);
  }

  Shrunk run() && {
    const Dim most_values =
        best_.failure.row.verdict.fault == Fault::precision ? kMostValuesOfPrecisionFault : kMaxElements;
    const auto of_values = [&](const Case& test) { return edits_of_values(test, most_values); };
    // Values come last: plain ones may hide the fault from the smaller case that another edit would find.
    for (bool changed = true; changed;) {
      changed = pass(edits_of_sizes);
      changed = pass(edits_of_parts) || changed;
      changed = pass(edits_of_layouts) || changed;
      changed = changed || pass(of_values);
    }
    return std::move(best_);
  }

 private:
  bool pass(const std::function<Edits(const Case&)>& list_edits) {
    bool changed = false;
    Edits edits = list_edits(best_.test);
    for (size_t i = 0; i < edits.size() && best_.finished; ++i) {
      if (!adopt(edits[i])) continue;
      changed = true;
      edits = list_edits(best_.test);
    }
    return changed;
  }

  bool adopt(const Edit& edit) {
    throw_if_stopped();
    best_.finished = stopwatch_.seconds() < seconds_;
    Case candidate = best_.test;
    std::optional<Case> filled;
    std::optional<Trial> trial;
    try {
      edit(candidate);
      if (recording_ != nullptr && !recording_->narrows(best_.test, candidate)) return false;
      if (!seen_.insert(fingerprint(candidate)).second) return false;
      candidate = settled(std::move(candidate));
      progress_(best_);
      ++best_.tried;
      trial.emplace(recording_ != nullptr ? filled.emplace(recording_->filled(candidate)) : candidate, 0);
      if (recording_ != nullptr && !recording_->applies_to(candidate, trial->judge.expected())) return false;
    } catch (const InvalidInput&) {
      return false;
    }
    Outcome outcome = recording_ != nullptr
                          ? judged(*trial)
                          : std::move(runner_.run(*trial, best_.failure.row.failed_in_timing).front());
    if (!fails_alike(outcome.row)) return false;
    // A case that fails only now and then would make a poor report.
    const Fault fault = outcome.row.verdict.fault.value();
    if ((fault == Fault::unstable || fault == Fault::crash) &&
        !fails_alike(runner_.run(*trial, outcome.row.failed_in_timing).front().row))
      return false;
    best_.failure = std::move(outcome);
    best_.test = std::move(candidate);
    ++best_.kept;
    return true;
  }

  /// With no diagnosis, which takes several references.
  [[nodiscard]] Outcome judged(Trial& trial) const {
    Outcome outcome{best_.failure.row};
    for (const Operand& output : trial.test.outputs())
      outcome.outputs.push_back(trial.test.values_of(output, 0));
    outcome.row.verdict = trial.judge.judge(outcome.outputs);
    return outcome;
  }

  [[nodiscard]] bool fails_alike(const Row& row) const {
    const Row& original = best_.failure.row;
    return row.verdict.status == original.verdict.status && row.verdict.fault == original.verdict.fault &&
           row.implementation == original.implementation;
  }

  Shrunk best_;
  const Recording* recording_;
  Runner& runner_;
  double seconds_;
  const std::function<void(const Shrunk&)>& progress_;
  std::unordered_set<size_t> seen_;
  Stopwatch stopwatch_;
};

}  // namespace

Shrunk shrink(Trial& trial, const Outcome& failure, Runner& runner, double seconds,
              const std::function<void(const Shrunk&)>& progress) {
  Case start{.name = trial.test.name,
             .seed = trial.seed,
             .tolerance = trial.test.kept_tolerance(),
             .graph = trial.test.graph};
  for (const auto& [name, values] : trial.inputs) start.sources[name] = values;
  if (failure.row.backend != kRecordedBackend)
    return Shrinker({std::move(start), failure}, nullptr, runner, seconds, progress).run();
  const Recording recording(trial, failure);
  recording.number(start);
  return Shrinker({std::move(start), failure}, &recording, runner, seconds, progress).crop();
}

}  // namespace ulpbench

#include "python/core/judgement.h"

#include <cstring>

#include "harness/repro/bundle.h"
#include "harness/results/results_reader.h"
#include "harness/suite/case_reader.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/runnable.h"
#include "reference/layers/validation.h"

namespace ulpbench::python {
namespace {

Results run_of_recorded() {
  Results run;
  run.options.backends = {std::string(kRecordedBackend)};
  run.options.timing = false;
  run.strict = true;
  return run;
}

}  // namespace

Case case_without_data(const std::string& text) {
  Case test = read_case(Document(text).root(), {});
  require_memory(test, 1);
  return test;
}

Values values_from(std::span<const std::byte> bytes, const Tensor& tensor) {
  const Dim width = ceil_div(traits(tensor.dtype).bits, 8);
  Values values{tensor.dtype, std::vector<Code>(element_count(tensor.shape))};
  require(std::ssize(bytes) == width * values.size(), "{}: its data is not of the shape {}", tensor.name,
          tensor.shape);
  const Code mask = ~Code{0} >> (32 - traits(tensor.dtype).code_bits());
  for (Dim i = 0; i < values.size(); ++i) {
    int64_t element = 0;
    std::memcpy(&element, &bytes[i * width], width);
    require(width < 8 || element == static_cast<int32_t>(element),
            "a 64-bit integer is {}, past the limit of 32 bits", element);
    values.codes[i] = static_cast<Code>(element) & mask;
  }
  return values;
}

Judgement::Judgement(const Case& described, std::vector<Values> given, std::vector<Values> outputs,
                     const std::string& library)
    : test_(described), backend_{.name = std::string(kRecordedBackend), .library = library} {
  const std::vector<const Tensor*> tensors = test_.inputs();
  ValuesByName named;
  for (size_t i = 0; i < given.size(); ++i) {
    test_.sources[tensors[i]->name] = Fed{};
    named[tensors[i]->name] = std::move(given[i]);
  }
  Trial trial(test_, 0, std::move(named));
  require_valid_values(test_.problem(), trial.inputs);
  Verdict verdict = trial.judge.judge(outputs);
  outcome_ = conclude(trial, {std::move(verdict), std::move(outputs)}, backend_, backend_.name);
  add_advice(trial, outcome_);
  // Without the data, so that the runs of a test that draws it afresh still match.
  outcome_.row.definition = definition_of(test_);
  inputs_ = trial.inputs;
}

void Judgement::add_conduct(const Conduct& conduct) {
  Row& row = outcome_.row;
  row.diagnosis = conduct.cause + (row.diagnosis.empty() ? "" : "; " + row.diagnosis);
  fail_as(conduct.fault.value_or(row.verdict.fault.value_or(Fault::wrong_value)), conduct.cause, row.verdict);
  row.timing.reset();
}

void Judgement::add_times(const std::vector<double>& nanoseconds, Dim calls) {
  Timing timing{.operations = test_.problem().operations(), .bytes = test_.problem().bytes_moved()};
  for (const double each : nanoseconds) timing.samples.push_back({.iterations = calls, .wall_ns = each});
  outcome_.row.timing = std::move(timing);
}

Results Judgement::results(const std::string& name) const {
  Results run = run_of_recorded();
  run.backends = {backend_};
  run.rows = {outcome_.row};
  run.rows[0].case_name = name;
  run.cases_selected = 1;
  run.complete = true;
  return run;
}

std::string Judgement::results_text(const std::string& name) const { return results_json(results(name)); }

std::filesystem::path Judgement::save(const std::filesystem::path& folder, const std::string& name,
                                      bool makes_folder) {
  require(outcome_.row.failed(), "only a failure makes a bundle, and this verdict is {}",
          name_of(outcome_.row.verdict.status));
  const Results run = results(name);
  const Outcome failure{run.rows[0], outcome_.outputs};
  Trial trial(test_, 0, inputs_);
  if (makes_folder) return add_bundle(folder, name, trial, failure, std::nullopt, run);
  require_bundle_folder(folder);
  write_bundle(folder, name, trial, failure, std::nullopt, run);
  return folder;
}

void write_results(const std::filesystem::path& file, const std::vector<std::string>& parts, bool complete,
                   double seconds) {
  Results whole = run_of_recorded();
  whole.backends = {{.name = std::string(kRecordedBackend)}};
  for (const std::string& text : parts) {
    Results part = read_results(Document(text).root());
    whole.started = std::min(whole.started, part.started);
    whole.backends = part.backends;
    whole.options.timing = whole.options.timing || part.rows.at(0).timing;
    whole.rows.push_back(std::move(part.rows.at(0)));
  }
  whole.cases_selected = whole.rows.size();
  whole.complete = complete;
  whole.seconds = seconds;
  write_atomically(file, results_json(whole));
}

}  // namespace ulpbench::python

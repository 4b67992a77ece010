#include "harness/results/results.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/suite/files.h"
#include "harness/suite/json_node.h"
#include "harness/sweep/sweep.h"

namespace ulpbench {
namespace {

constexpr int kFormatVersion = 1;

/// Digits beyond these are noise, and would double the file's size.
Json figure(double value) {
  return json_number(std::isfinite(value) ? std::stod(fmt::format("{:.7g}", value)) : value);
}

Json environment(const Results& results) {
  const Machine& machine = results.machine;
  Json backends = Json::object();
  for (const BackendInfo& backend : results.backends) {
    if (backend.library.empty()) continue;
    backends[backend.name] = {{"library", backend.library},
                              {"version", backend.version},
                              {"isa", backend.isa},
                              {"threads", backend.threads}};
  }
  return {{"machine",
           {{"cpu", machine.cpu},
            {"architecture", machine.architecture},
            {"cores", machine.cores},
            {"memory_gib", machine.memory_gib},
            {"instruction_sets", machine.isas},
            {"system", machine.system}}},
          {"software",
           {{"ulpbench", program_version()}, {"compiler", compiler_version()}, {"backends", backends}}}};
}

Json options_json(const Results& results) {
  const RunOptions& options = results.options;
  std::vector<std::string> suites;
  std::ranges::transform(results.selection.suites, std::back_inserter(suites), shown_path);
  Json plugins = Json::object();
  for (const auto& [name, file] : options.worker.plugins) plugins[name] = shown_path(file);
  int threads = 0;
  for (const BackendInfo& backend : results.backends) threads = std::max(threads, backend.threads);
  return {{"suites", suites},
          {"filters", results.selection.filters},
          {"tags", results.selection.tags},
          {"backends", options.backends},
          {"plugins", plugins},
          {"threads", threads},
          {"isa", options.worker.isa ? Json(name_of(*options.worker.isa)) : Json()},
          {"onednn_library",
           options.worker.onednn_library.empty() ? Json() : Json(shown_path(options.worker.onednn_library))},
          {"seed", options.seed},
          {"timing", options.timing},
          {"repetitions", options.repetitions},
          {"sample_ms", options.sample_ms},
          {"timeout_seconds", options.worker.timeout_seconds},
          {"strict", results.strict}};
}

Json accuracy_json(const Accuracy& accuracy) {
  Json json = {{"max_ulp", json_number(accuracy.max_ulp)},
               {"tolerance_used", json_number(accuracy.tolerance_used)},
               {"verified_bits", figure(accuracy.verified_bits)},
               {"mismatches", accuracy.mismatches},
               {"elements", accuracy.elements},
               {"not_judged", accuracy.not_judged}};
  if (std::isnan(accuracy.verified_bits)) json.erase("verified_bits");
  if (const auto& worst = accuracy.worst) {
    json["worst"] = {{"output", worst->output},
                     {"index", worst->index},
                     {"expected", json_number(worst->expected)},
                     {"actual", json_number(worst->actual)},
                     {"ulp", figure(worst->ulp)},
                     {"tolerance_ulp", figure(worst->tolerance_ulp)}};
  }
  return json;
}

Json timing_json(const Timing& timing) {
  Json samples = Json::array();
  Json iterations = Json::array();
  for (const Sample& sample : timing.samples) {
    samples.push_back(figure(sample.wall_ns));
    iterations.push_back(sample.iterations);
  }
  return {{"median_ns", figure(timing.median_ns())},
          {"min_ns", figure(timing.min_ns())},
          {"samples_ns", samples},
          {"iterations", iterations},
          {"prepare_ns", figure(timing.prepare_ns)},
          {"gflops", figure(timing.gflops())},
          {"gbps", figure(timing.gbps())}};
}

Json extreme_json(const char* name, const Extreme& extreme, DType dtype) {
  if (!extreme) return Json::object();
  return {{name, json_number(extreme.figure)},
          {"input", hex_float(decode(dtype, extreme.input))},
          {"input_bits", fmt::format("0x{:0{}x}", extreme.input, traits(dtype).bits / 4)},
          {"expected", json_number(extreme.expected)},
          {"actual", json_number(extreme.actual)}};
}

Json sweep_json(const Sweep& sweep) {
  const auto part_json = [&](const SweepPart& part, Json json = Json::object()) {
    json.update(Json{{"inputs", part.inputs}, {"mismatches", part.mismatches}});
    json.update(extreme_json("max_ulp", part.ulp, sweep.dtype));
    return json;
  };
  Json json = {{"dtype", name_of(sweep.dtype)},
               {"finite", part_json(sweep.finite)},
               {"normal", extreme_json("max_ulp", sweep.ulp_of_normals, sweep.dtype)},
               {"worst", extreme_json("tolerance_used", sweep.tolerance_used, sweep.dtype)},
               {"subnormal", part_json(sweep.subnormal)},
               {"nan", part_json(sweep.nan)},
               {"plus_infinity", part_json(sweep.plus_infinity)},
               {"minus_infinity", part_json(sweep.minus_infinity)},
               {"flushed_results", sweep.flushed},
               {"binades", Json::array()}};
  for (size_t i = 0; i < sweep.histogram.size(); ++i) {
    json["histogram"].push_back(
        {{"up_to_ulp", json_number(i < kUlpBins.size() ? kUlpBins[i] : naive::kInfinity)},
         {"inputs", sweep.histogram[i]}});
  }
  for (const auto& [binade, part] : sweep.binades) {
    json["binades"].push_back(
        part_json(part, {{"negative", binade.negative}, {"exponent", binade.exponent}}));
  }
  return json;
}

Json row_json(const Row& row) {
  const Verdict& verdict = row.verdict;
  Json json = {{"case", row.case_name},
               {"layer", row.layer},
               {"backend", row.backend},
               {"implementation", row.implementation},
               {"status", name_of(verdict.status)},
               {"message", verdict.message},
               {"seed", row.seed}};
  if (row.calls) json["calls"] = *row.calls;
  if (verdict.fault) json["kind"] = name_of(*verdict.fault);
  for (const auto& [key, text] : {std::pair{"diagnosis", &row.diagnosis},
                                  {"known_issue", &row.known_issue},
                                  {"command", &row.command},
                                  {"replay", &row.replay},
                                  {"bundle", &row.bundle}}) {
    if (!text->empty()) json[key] = *text;
  }
  for (const Rerun& rerun : row.reruns) {
    json["reruns"].push_back({{"isa", rerun.isa},
                              {"threads", rerun.threads},
                              {"implementation", rerun.implementation},
                              {"status", name_of(rerun.status)}});
  }
  if (verdict.accuracy) json["accuracy"] = accuracy_json(*verdict.accuracy);
  if (row.sweep) json["sweep"] = sweep_json(*row.sweep);
  if (row.timing) json["timing"] = timing_json(*row.timing);
  if (row.reference_ns) json["reference"] = {{"dtype", "f64"}, {"time_ns", figure(*row.reference_ns)}};
  return json;
}

}  // namespace

size_t Results::count(Status status) const {
  return std::ranges::count_if(rows, [&](const Row& row) { return row.verdict.status == status; });
}

size_t Results::failures() const {
  return std::ranges::count_if(rows, [&](const Row& row) { return is_failure(row.verdict.status, strict); });
}

size_t Results::verified() const {
  return std::ranges::count_if(rows, [](const Row& row) { return is_verified(row.verdict.status); });
}

std::optional<WeightedTotal> Results::weighted_total(std::string_view backend) const {
  if (!options.timing || std::ranges::none_of(rows, [](const Row& row) { return row.calls.has_value(); }))
    return std::nullopt;
  WeightedTotal total;
  for (const Row& row : rows) {
    if (row.backend != backend) continue;
    const Dim calls = row.calls.value_or(1);
    total.calls += calls;
    if (!row.timing) continue;
    total.timed_calls += calls;
    total.nanoseconds += static_cast<double>(calls) * row.timing->median_ns();
  }
  return total;
}

std::string environment_json(const Results& results) { return json_text(environment(results), 2) + "\n"; }

std::string results_json(const Results& results) {
  Json head = {{"version", kFormatVersion},
               {"complete", results.complete},
               {"started", results.started},
               {"seconds", figure(results.seconds)}};
  head.update(environment(results));
  head["options"] = options_json(results);
  head["summary"]["cases"] = results.cases_selected;
  for (size_t i = 0; i < kStatusNames.size(); ++i) {
    head["summary"][std::string(kStatusNames[i])] = results.count(static_cast<Status>(i));
  }
  for (const BackendInfo& backend : results.backends) {
    if (const auto total = results.weighted_total(backend.name)) {
      head["summary"]["weighted"][backend.name] = {{"total_ns", figure(total->nanoseconds)},
                                                   {"timed_calls", total->timed_calls},
                                                   {"calls", total->calls}};
    }
  }
  // One line for each row keeps the file small and easy to grep and diff.
  std::string text = json_text(head, 2);
  text.replace(text.rfind("\n}"), 2, ",\n  \"results\": [");
  for (const Row& row : results.rows) {
    text += (&row == &results.rows.front() ? "\n    " : ",\n    ") + json_text(row_json(row));
  }
  return text + "\n  ]\n}\n";
}

std::string benchmark_json(const Results& results) {
  Json benchmarks = Json::array();
  int family = 0;
  for (const Row& row : results.rows) {
    if (!row.timing) continue;
    const std::string name = row.case_name + "/" + row.backend;
    int repetition = 0;
    for (const Sample& sample : row.timing->samples) {
      benchmarks.push_back({{"name", name},
                            {"family_index", family},
                            {"per_family_instance_index", 0},
                            {"run_name", name},
                            {"run_type", "iteration"},
                            {"repetitions", row.timing->samples.size()},
                            {"repetition_index", repetition++},
                            {"threads", 1},
                            {"iterations", sample.iterations},
                            {"real_time", figure(sample.wall_ns)},
                            {"cpu_time", figure(sample.cpu_ns)},
                            {"time_unit", "ns"}});
    }
    ++family;
  }
  const Json context = {
      {"date", results.started}, {"executable", "ulpbench"}, {"num_cpus", results.machine.cores}};
  return json_text({{"context", context}, {"benchmarks", benchmarks}}, 1) + "\n";
}

}  // namespace ulpbench

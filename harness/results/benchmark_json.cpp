#include <nlohmann/json.hpp>

#include "harness/results/results.h"
#include "harness/support/json_node.h"

namespace ulpbench {

std::string benchmark_json(const Results& results) {
  Json benchmarks = Json::array();
  int family = 0;
  for (const Row& row : results.rows) {
    if (!row.timing) continue;
    const std::string name = row.case_name + "/" + results.label_of(row.backend, row.threads);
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
                            {"real_time", json_figure(sample.wall_ns)},
                            {"cpu_time", json_figure(sample.cpu_ns)},
                            {"time_unit", "ns"}});
      if (row.verdict.status == Status::xfail) benchmarks.back()["label"] = "xfail: inaccurate";
    }
    ++family;
  }
  const Json context = {
      {"date", results.started}, {"executable", "ulpbench"}, {"num_cpus", results.machine.cores}};
  return json_text({{"context", context}, {"benchmarks", benchmarks}}, 1) + "\n";
}

}  // namespace ulpbench

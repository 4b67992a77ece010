#include "harness/cli/commands.h"
#include "harness/cli/reports.h"
#include "harness/cli/summary.h"
#include "harness/cli/terminal.h"
#include "harness/results/joining.h"
#include "harness/results/results_reader.h"
#include "harness/support/files.h"

namespace ulpbench::cli {

int merge(const Arguments& arguments) {
  const std::vector<std::filesystem::path> files = results_files(arguments.results);
  require_outputs({arguments.out, arguments.junit}, files);
  require_no_results({arguments.junit});
  const Results whole = merge_shards(files);
  write_atomically(arguments.out, results_json(whole));
  if (!arguments.junit.empty()) write_atomically(arguments.junit, junit_xml(whole));
  print_line(fmt::format("wrote {}: {} case(s) from {} shard(s): {}", printable(shown_path(arguments.out)),
                         whole.cases_selected, files.size(), describe_counts(whole)));
  return kAllWell;
}

}  // namespace ulpbench::cli

#include "harness/cli/commands.h"
#include "harness/cli/table.h"
#include "harness/cli/terminal.h"
#include "harness/suite/files.h"
#include "reference/support/error.h"

namespace ulpbench::cli {

int info(const Arguments& arguments) {
  if (!arguments.json.empty()) require_writable(arguments.json);
  const Results results{.backends = Runner(arguments.run, {}).backends()};
  const Machine& machine = results.machine;
  print_line(fmt::format("ulpbench {}, built with {}", program_version(), compiler_version()));
  print_line(fmt::format("cpu: {} ({}), {} core(s), {} GiB", machine.cpu, machine.architecture, machine.cores,
                         machine.memory_gib));
  print_line(fmt::format("instruction sets: {}", fmt::join(machine.isas, " ")));
  print_line("system: " + machine.system);
  for (const BackendInfo& backend : results.backends) print_line(describe(backend));
  print_line("shipped suites: " + printable(shown_path(shipped_suites_folder())));
  if (!arguments.json.empty()) write_atomically(arguments.json, environment_json(results));
  return kAllWell;
}

}  // namespace ulpbench::cli

#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"
#include "harness/repro/bundle.h"
#include "harness/suite/files.h"

namespace ulpbench::cli {

int dump(const Arguments& arguments) {
  const Case test = load_one_case(arguments.selection);
  require_runnable(test, arguments.run.seed, 0);
  const std::filesystem::path folder = arguments.out;
  require_writable(folder / "expected_0.npy");
  Trial trial(test, arguments.run.seed);
  for (const auto& file : write_arrays(folder, trial)) print_line("wrote " + printable(shown_path(file)));
  return kAllWell;
}

}  // namespace ulpbench::cli

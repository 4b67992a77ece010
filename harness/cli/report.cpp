#include "harness/cli/commands.h"
#include "harness/cli/session.h"
#include "harness/cli/terminal.h"
#include "harness/report/page.h"
#include "harness/results/results_reader.h"
#include "harness/suite/files.h"

namespace ulpbench::cli {

int report(const Arguments& arguments) {
  const std::vector<std::filesystem::path> files = results_files(arguments.results);
  require_outputs({arguments.out}, files);
  write_atomically(arguments.out, report_page(files));
  print_line("wrote " + printable(shown_path(arguments.out)));
  return kAllWell;
}

}  // namespace ulpbench::cli

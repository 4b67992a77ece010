#include <algorithm>

#include "harness/cli/commands.h"
#include "harness/cli/reports.h"
#include "harness/cli/terminal.h"
#include "harness/repro/bundle.h"
#include "harness/suite/runnable.h"
#include "harness/support/files.h"
#include "reference/layers/gradients.h"

namespace ulpbench::cli {

int dump(const Arguments& arguments) {
  const Suites suites = load_one_case(arguments.selection);
  const Case& test = suites.cases.front();
  require_runnable(test, arguments.run.seed, 0);
  const std::filesystem::path folder = arguments.out;
  require_writable(folder / "expected_0.npy");
  Trial trial(test, arguments.run.seed);
  FileSet files;
  add_arrays(folder, trial, files);
  require_outputs(files.paths(), suites.files);
  files.commit();
  for (const std::string& note : test.notes_on_files()) print_error(note);
  const Problem& problem = test.problem();
  std::map<std::string, std::string> names;
  for (size_t i = 0; backward_in(problem) != nullptr && i < problem.outputs.size(); ++i)
    names[fmt::format("expected_{}", i)] = fmt::format(" ({})", problem.port_of(problem.outputs[i]).name);
  for (size_t i = 0; test.formula() != nullptr && i < problem.inputs.size(); ++i)
    names[problem.input(i).name] = fmt::format(" ({})", problem.port_of(problem.input(i)).name);
  const std::vector<std::filesystem::path> written = files.paths();
  for (const auto& file : written) print_line("wrote " + printable(shown_path(file) + names[file.stem()]));
  // A script that loads every input in the folder would take an earlier case's for this one's.
  for (const auto& file : bundle_files_in(folder)) {
    if (file.extension() == ".npy" && std::ranges::count(written, file) == 0)
      print_error(shown_path(file) + " was there before, and is not of this dump");
  }
  return kAllWell;
}

}  // namespace ulpbench::cli

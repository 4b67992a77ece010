// The files that a command writes.
#pragma once

#include "harness/cli/arguments.h"
#include "harness/results/results.h"

namespace ulpbench::cli {

/// `files`, and those that the options name as inputs.
std::vector<std::filesystem::path> files_read(const Arguments& arguments,
                                              std::vector<std::filesystem::path> files);

/// Throws InvalidInput unless each output that is not empty is writable, and is neither another nor an input.
void require_outputs(const std::vector<std::filesystem::path>& outputs,
                     const std::vector<std::filesystem::path>& inputs);

/// For reports of another kind, which replace no data or code either. Throws InvalidInput.
void require_no_results(const std::vector<std::filesystem::path>& outputs);

/// How an imported suite's description begins.
constexpr std::string_view kImported = "Imported from ";
/// Throws InvalidInput if an import would replace another file of this program's than an earlier import.
void require_only_an_import(const std::filesystem::path& output);

/// The files that --json, --junit and --benchmark-json ask for.
class Reports {
 public:
  /// Throws InvalidInput unless each is writable and is none of the command's inputs.
  Reports(const Arguments& arguments, const std::vector<std::filesystem::path>& suite_files);

  /// Runs `work`, which adds the rows; then calls `summarize` and writes the files, whatever stopped it.
  /// Returns the exit status.
  int fill(Results& results, const std::function<void()>& work, const std::function<void()>& summarize);

  /// Now and then, saves the rows so far, so that --resume has them even after kill -9.
  void checkpoint(Results& results);

 private:
  struct Report {
    std::filesystem::path file;
    std::string (*render)(const Results&);
  };

  std::vector<Report> reports_;
  double earlier_seconds_ = 0;  ///< Of the run that this one resumes.
  double next_checkpoint_ = 0;
};

}  // namespace ulpbench::cli

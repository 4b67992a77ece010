#include "harness/repro/bundle.h"

#include <algorithm>

#include "harness/repro/report.h"
#include "harness/repro/standalone.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/npy.h"
#include "harness/support/files.h"
#include "reference/judge/element.h"

namespace ulpbench {
namespace {

namespace fs = std::filesystem;

/// Up to this many values stand in the case itself, so that a small one can be pasted whole.
constexpr Dim kMostLiterals = 128;

bool is_bundle_file(const fs::path& file) {
  const auto matches = [&](const char* glob) { return matches_glob(glob, file.filename()); };
  return file.filename() == kBundleCase || file.filename() == kBundleFailure ||
         std::ranges::any_of(std::array{"report.md", "repro.cpp", "input_[0-9]*.npy", "post_op_[0-9]*.npy",
                                        "output_[0-9]*.npy", "output_gradient_[0-9]*.npy",
                                        "expected_[0-9]*.npy", "tolerance_[0-9]*.npy", "actual_[0-9]*.npy"},
                             matches);
}

/// A literal cannot hold a NaN's sign or payload.
bool survives_as_literals(const Values& values) {
  const Code plain_nan = encode(values.dtype, std::numeric_limits<double>::quiet_NaN());
  return std::ranges::all_of(
      values.codes, [&](Code code) { return code == plain_nan || !std::isnan(decode(values.dtype, code)); });
}

/// The case with its exact inputs and the recorded outputs. Adds the files of those outputs.
Case frozen_case(const fs::path& folder, const Trial& trial, const std::vector<Values>& outputs,
                 FileSet& files) {
  Case frozen{.file = folder / kBundleCase,
              .seed = trial.seed,
              .tolerance = trial.test.kept_tolerance(),
              .graph = trial.test.graph};
  for (const auto& [name, values] : trial.inputs) {
    const bool literal = values.size() <= kMostLiterals && survives_as_literals(values);
    frozen.sources[name] = literal ? Source(values) : folder / (name + ".npy");
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Operand& output = frozen.problem().outputs[i];
    const fs::path file = folder / fmt::format("actual_{}.npy", i);
    files.add(file, npy_bytes(output.shape, outputs[i]));
    frozen.sources[output.name] = outputs[i].size() <= kMostLiterals ? Source(outputs[i]) : file;
  }
  return frozen;
}

}  // namespace

std::vector<fs::path> bundle_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (is_bundle_file(file)) files.push_back(file);
  }
  return files;
}

void add_arrays(const fs::path& folder, Trial& trial, FileSet& files) {
  const auto save = [&](const std::string& name, const std::string& bytes) {
    files.add(folder / (name + ".npy"), bytes);
  };
  const Problem& problem = trial.test.problem();
  for (const Tensor* tensor : problem.tensors_read())
    save(tensor->name, npy_bytes(tensor->shape, trial.inputs.at(tensor->name)));
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const Operand& output = problem.outputs[i];
    std::vector<double> values;
    std::vector<double> tolerances;
    const naive::Array& expected = trial.judge.widest()[i];
    for (const naive::Real& reference : expected.data) {
      const Expectation expectation(output.dtype, reference,
                                    tolerance_for(expected, output.dtype, trial.test.tolerance));
      values.push_back(expectation.value());
      tolerances.push_back(expectation.tolerance());
    }
    save(fmt::format("expected_{}", i), npy_bytes(output.shape, values));
    save(fmt::format("tolerance_{}", i), npy_bytes(output.shape, tolerances));
  }
}

void require_bundle_folder(const fs::path& folder) {
  require_writable(folder / kBundleCase);
  if (fs::exists(folder / kBundleFailure)) return;
  for (const fs::path& file : bundle_files_in(folder)) {
    reject("cannot write a bundle into {}: it would replace {}", shown_path(folder),
           file.filename().string());
  }
}

void write_bundle(const fs::path& folder, const std::string& case_name, Trial& trial, const Outcome& failure,
                  const std::optional<Transcript>& transcript, const Results& run) {
  const Row& row = failure.row;
  Results record = run.without_rows();
  std::erase_if(record.backends, [&](const BackendInfo& backend) {
    return backend.name != row.backend || backend.threads != row.threads;
  });
  record.shard.reset();
  record.options.thread_counts.clear();
  record.options.backends = {row.backend};
  record.cases_selected = 1;
  record.complete = true;
  record.rows = {row};
  record.rows[0].command = replay_command(row, record.backends[0], record.options.worker);
  const std::optional<std::string> program =
      transcript ? standalone_program(*transcript, trial, failure, record.backends[0]) : std::nullopt;

  FileSet files;
  files.add(folder / kBundleFailure, results_json(record));
  add_arrays(folder, trial, files);
  Case frozen = frozen_case(folder, trial, failure.outputs, files);
  frozen.name = case_name;
  const std::string text = case_text(frozen);
  if (program) files.add(folder / "repro.cpp", *program);
  files.add(folder / "report.md", report_markdown(record, text, transcript, program.has_value()));
  // Last, so that a folder with a case is a whole bundle.
  files.add(frozen.file, text);
  for (const fs::path& file : bundle_files_in(folder)) fs::remove(file);
  files.commit();
}

fs::path add_bundle(const fs::path& parent, const std::string& name, Trial& trial, const Outcome& failure,
                    const std::optional<Transcript>& transcript, const Results& run) {
  // The case takes the folder's suffix too, so that `run` can take all the bundles at once.
  for (int number = 1;; ++number) {
    const std::string suffix = number == 1 ? "" : fmt::format("-{}", number);
    fs::path folder = parent / (plain_file_name(name) + suffix);
    if (fs::exists(fs::symlink_status(folder)) || !fs::create_directory(folder)) continue;
    write_bundle(folder, name + suffix, trial, failure, transcript, run);
    return folder;
  }
}

}  // namespace ulpbench

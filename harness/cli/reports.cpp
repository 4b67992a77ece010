#include "harness/cli/reports.h"

#include <algorithm>
#include <exception>
#include <set>

#include "harness/cli/terminal.h"
#include "harness/support/files.h"
#include "harness/support/json_node.h"

namespace ulpbench::cli {

namespace {

constexpr double kSecondsBetweenCheckpoints = 2;

/// Whether it is a JSON object of which this holds.
template <class Holds>
bool is_json_file(const std::filesystem::path& file, const Holds& holds) {
  if (std::error_code absent; !is_regular_file(file, absent)) return false;
  try {
    const Document document = Document::from_file(file);
    return document.root().is_object() && holds(document.root());
  } catch (const InvalidInput&) {
    return false;
  }
}

/// As `--json *.json` would name one.
bool is_suite_or_manifest(const Node& root) {
  return std::ranges::any_of(std::array{"cases", "include", "inputs", "issues"},
                             [&](const char* key) { return root.find(key).has_value(); });
}

/// As where a report's option lacks its value, and takes the next word.
void require_no_data_or_code(const std::filesystem::path& report) {
  constexpr std::array kExtensions = {".npy", ".onnx", ".so", ".c", ".cpp", ".h", ".py"};
  std::error_code absent;
  require(std::ranges::count(kExtensions, report.extension()) == 0 || !is_regular_file(report, absent),
          "cannot write {}: it exists, and is named as data or code", shown_path(report));
}

}  // namespace

std::vector<std::filesystem::path> files_read(const Arguments& arguments,
                                              std::vector<std::filesystem::path> files) {
  for (const auto* named : {&arguments.known_issues, &arguments.output_files, &arguments.plugins})
    files.insert(files.end(), named->begin(), named->end());
  files.insert(files.end(), {arguments.run.worker.onednn_library, arguments.baseline});
  return files;
}

void require_outputs(const std::vector<std::filesystem::path>& outputs,
                     const std::vector<std::filesystem::path>& inputs) {
  const auto resolved = [](const std::filesystem::path& file) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
  };
  std::set<std::filesystem::path> read;
  std::ranges::transform(inputs, std::inserter(read, read.end()), resolved);
  std::set<std::filesystem::path> taken = read;
  for (const std::filesystem::path& file : outputs) {
    if (file.empty()) continue;
    require_writable(file);
    require(taken.insert(resolved(file)).second || (is_stream(file) && !read.contains(resolved(file))) ||
                std::filesystem::is_other(file),
            "cannot write {}: this command already reads or writes that file", shown_path(file));
    require(!is_json_file(file, is_suite_or_manifest), "cannot write {}: it holds a suite or known issues",
            shown_path(file));
  }
}

void require_no_results(const std::vector<std::filesystem::path>& outputs) {
  for (const std::filesystem::path& file : outputs) {
    require_no_data_or_code(file);
    require(
        !is_json_file(file, [](const Node& root) { return root.find("results") && root.find("machine"); }),
        "cannot write {}: it holds a run's results, which only other results may replace", shown_path(file));
  }
}

void require_only_an_import(const std::filesystem::path& output) {
  const auto is_written = [](const Node& root) {
    return is_suite_or_manifest(root) &&
           !(root.find("description") && root.at("description").text().starts_with(kImported));
  };
  require(!is_json_file(output, is_written),
          "cannot write {}: it holds known issues, or a suite that was not imported", shown_path(output));
  require_no_results({output});
}

Reports::Reports(const Arguments& arguments, const std::vector<std::filesystem::path>& suite_files) {
  std::string json = arguments.json;
  if (json.empty() && arguments.command == Command::run && !arguments.no_save) {
    json = fmt::format("results/run-{}-{}.json", time_now("%Y%m%d-%H%M%S"), random_suffix());
    within("pass --json or --no-save", [&] { require_writable(json); });
  }
  reports_ = {{json, results_json}, {arguments.junit, junit_xml}, {arguments.benchmark_json, benchmark_json}};
  std::erase_if(reports_, [](const Report& report) { return report.file.empty(); });
  require_outputs({json, arguments.junit, arguments.benchmark_json}, files_read(arguments, suite_files));
  require_no_results({arguments.junit, arguments.benchmark_json});
  require_no_data_or_code(json);
  // Without --resume, an earlier file stays whole until there is a run to put in its place.
  require(!arguments.resume || !is_stream(json), "--resume: {} cannot be read back and replaced",
          shown_path(json));
  const bool saves_early = !json.empty() && (arguments.resume || !std::filesystem::exists(json));
  next_checkpoint_ = saves_early ? kSecondsBetweenCheckpoints : naive::kInfinity;
}

void Reports::checkpoint(Results& results) {
  const double began = seconds_since_start();
  if (began < next_checkpoint_) return;
  results.seconds = earlier_seconds_ + began;
  write_atomically(reports_.front().file, results_json(results));
  // Saving takes no more than a twentieth of the time.
  next_checkpoint_ = began + std::max(kSecondsBetweenCheckpoints, 20 * (seconds_since_start() - began));
}

int Reports::fill(Results& results, const std::function<void()>& work,
                  const std::function<void()>& summarize) {
  earlier_seconds_ = results.seconds;
  // Whatever stops the work, or one of the reports, the rest is still saved.
  std::exception_ptr trouble;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!trouble) trouble = std::current_exception();
    }
  };
  attempt(work);
  results.complete = !trouble;
  results.seconds = earlier_seconds_ + seconds_since_start();
  summarize();
  for (const Report& report : reports_) {
    // A run that got nowhere is not worth earlier results, but an earlier JUnit file would pass for its own.
    if (std::error_code absent;
        trouble && results.rows.empty() && report.render != junit_xml && is_regular_file(report.file, absent))
      continue;
    attempt([&] {
      write_atomically(report.file, report.render(results));
      print_line("wrote " + printable(shown_path(report.file)));
    });
  }
  if (trouble) std::rethrow_exception(trouble);
  const std::vector<std::string> objections = results.objections();
  for (const std::string& objection : objections) print_error(objection);
  return results.failures() > 0 || !objections.empty() ? kFailed : kAllWell;
}

}  // namespace ulpbench::cli

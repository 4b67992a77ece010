#include "harness/cli/gate.h"

#include <algorithm>

#include "harness/results/differences.h"
#include "harness/results/results_reader.h"
#include "harness/support/files.h"

namespace ulpbench::cli {
namespace {

/// The baseline's rows that this command would have given, if their cases and plugins were still there.
std::vector<std::string> gone_rows(const Arguments& arguments, const Results& stored,
                                   const Baseline& baseline, const Suites& suites) {
  const Selection& selection = arguments.selection;
  const bool has_all_suites = std::ranges::all_of(stored.selection.suites, [&](const std::string& suite) {
    const auto plain = [](const std::string& path) {
      return (std::filesystem::path(shown_path(path)) / "").lexically_normal();
    };
    return std::ranges::count(selection.suites, plain(suite), plain) > 0;
  });
  // A file counts as read if its path is, or if some of its cases are, since it may have been renamed.
  std::set<std::string> files;
  for (const std::filesystem::path& file : suites.files) files.insert(suite_label(file));
  std::set<std::filesystem::path> folders;
  for (const std::filesystem::path file : files) folders.insert(file.parent_path());
  for (const Row& row : baseline.rows()) {
    // One that was deleted from beside the others is missing from `*.json` too.
    const std::filesystem::path file = row.suite;
    std::error_code absent;
    const bool was_deleted = !row.suite.starts_with(kShippedLabel) && !row.suite.starts_with('~') &&
                             folders.contains(file.parent_path()) && !exists(file, absent);
    if (!row.suite.empty() && (baseline.has_case_of(row) || was_deleted)) files.insert(row.suite);
  }
  // It may be an old one under another name.
  const bool has_new_plugin = std::ranges::any_of(arguments.run.worker.plugins, [&](const auto& plugin) {
    return !stored.options.worker.plugins.contains(plugin.first);
  });
  std::set<std::string> gone;
  for (const Row& row : baseline.rows()) {
    const bool runs_backend = std::ranges::count(arguments.run.backends, row.backend) > 0;
    const bool is_forgotten_plugin = !runs_backend && (!arguments.names_backends || has_new_plugin) &&
                                     stored.options.worker.plugins.contains(row.backend);
    const bool is_selected =
        (has_all_suites || files.contains(row.suite)) &&
        selection.admits(row.case_name, row.suite.empty() && stored.selection.tags.size() == 1
                                            ? stored.selection.tags
                                            : row.tags);
    if (baseline.has_case_of(row) ? is_forgotten_plugin
                                  : is_selected && (runs_backend || is_forgotten_plugin))
      gone.insert(fmt::format("{} on {}", row.case_name, row.backend));
  }
  return {gone.begin(), gone.end()};
}

/// Other options change the times, but not the verdicts.
bool bears_on_verdicts(const Difference& difference) {
  return std::ranges::any_of(
      std::array{" version", " isa", " threads", "--seed", "--fallback", "--arithmetic"},
      [&](std::string_view end) { return difference.what.ends_with(end); });
}

}  // namespace

Results read_baseline(const Arguments& arguments) {
  if (arguments.baseline.empty()) return {};
  return within("--baseline", [&] {
    Results stored = read_results(std::filesystem::path(arguments.baseline));
    require(stored.is_whole(), "{} was cut short; finish it with run --resume",
            shown_path(arguments.baseline));
    require(!stored.shard || stored.shard == arguments.shard,
            "{} holds only one shard; join them all with merge", shown_path(arguments.baseline));
    return stored;
  });
}

void survey_baseline(const Arguments& arguments, const Results& stored, const Baseline& baseline,
                     const Suites& suites, Results& run) {
  run.gate.baseline = shown_path(arguments.baseline);
  run.gate.gone = gone_rows(arguments, stored, baseline, suites);
  size_t unheld = 0;
  size_t redefined = 0;
  for (const Case& test : suites.cases) {
    for (const BackendInfo& backend : run.backends) {
      const Baseline::Precedent precedent = baseline.find(test, backend.name, backend.threads);
      unheld += precedent.row == nullptr ? 1 : 0;
      redefined += precedent.row != nullptr && !precedent.same_definition ? 1 : 0;
    }
  }
  const size_t rows = suites.cases.size() * run.backends.size();
  // A filter may pick out one case that is new.
  const bool shares_backend =
      std::ranges::find_first_of(run.backends, stored.backends, {}, &BackendInfo::name, &BackendInfo::name) !=
      run.backends.end();
  require(
      unheld < rows || (shares_backend && suites.cases.size() == 1 && !arguments.selection.filters.empty()),
      "--baseline: {} has none of these cases on these back ends, by name or by definition",
      run.gate.baseline);
  if (unheld > 0)
    run.warnings.push_back(fmt::format("{} of {} row(s) are not in the baseline", unheld, rows));
  const auto unplaced = std::ranges::count_if(
      baseline.rows(), [&](const Row& row) { return row.suite.empty() && !baseline.has_case_of(row); });
  if (unplaced > 0 && run.gate.gone.empty()) {
    run.warnings.push_back(fmt::format(
        "{} row(s) of the baseline are not in this run, and it is too old to say whether they should be",
        unplaced));
  }
  if (redefined > 0)
    run.warnings.push_back(fmt::format(
        "{} row(s) have another definition than in the baseline, so their accuracy is not held to it",
        redefined));
  for (const Difference& difference : setup_differences(stored, run, true)) {
    if (bears_on_verdicts(difference)) run.warnings.push_back("since the baseline, " + difference.text());
  }
}

}  // namespace ulpbench::cli

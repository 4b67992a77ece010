#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

struct Selection {
  std::vector<std::string> suites;   ///< Files, folders, or names of shipped suites.
  std::vector<std::string> filters;  ///< Globs on the name, of which a case must match one.
  std::vector<std::string> tags;     ///< Of which a case must have one.

  Arithmetic arithmetic;  ///< For the layers that state none.

  /// Whether the filters and tags let a case through.
  [[nodiscard]] bool admits(const std::string& name, const std::vector<std::string>& own_tags) const;
};

struct Suites {
  std::vector<Case> cases;                   ///< Those selected: at least one.
  std::vector<std::filesystem::path> files;  ///< All that belong to the suites, whatever is selected.
  LayersByCase layers;                       ///< Of all their cases and nodes, likewise.
  std::vector<std::string> warnings;
  std::set<std::string> fused_kernels;  ///< Their names, whatever is selected.
};

/// Reads and validates them. Throws InvalidInput.
Suites load_suites(const Selection& selection);
inline std::vector<Case> load_cases(const Selection& selection) { return load_suites(selection).cases; }

/// The same, where exactly one case of one layer is wanted.
Suites load_one_case(const Selection& selection);

/// The folder of the suites that come with the program.
std::filesystem::path shipped_suites_folder();

constexpr std::string_view kShippedLabel = "ulpbench:";

/// A suite's file as results name it. A shipped one has the same label wherever it is installed.
std::string suite_label(const std::filesystem::path& file);

/// Whether the name is `pattern` itself or matches it as a shell glob, in which * also crosses a slash.
bool matches_glob(const std::string& pattern, const std::string& name);

}  // namespace ulpbench

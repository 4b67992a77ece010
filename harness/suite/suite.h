#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

struct Selection {
  std::vector<std::string> suites;   ///< Files, folders, or names of shipped suites.
  std::vector<std::string> filters;  ///< Globs on the name, of which a case must match one.
  std::vector<std::string> tags;     ///< Of which a case must have one.
};

/// Reads and validates the suites, and returns the cases selected: at least one. Throws InvalidInput.
std::vector<Case> load_cases(const Selection& selection);

/// The same, where exactly one case of one layer is wanted.
Case load_one_case(const Selection& selection);

/// Throws InvalidInput if the machine lacks the memory for the case on that many back ends, or if values
/// that it reads from files or uses as scales or lengths are unusable.
void require_runnable(const Case& test, uint64_t seed, size_t backends);

/// The folder of the suites that come with the program.
std::filesystem::path shipped_suites_folder();

/// Whether the name is `pattern` itself or matches it as a shell glob, in which * also crosses a slash.
bool matches_glob(const std::string& pattern, const std::string& name);

}  // namespace ulpbench

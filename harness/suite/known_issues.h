// A manifest of faults that a library is known to have, so that a suite can stay green and still see new
// ones.
#pragma once

#include "harness/suite/case.h"
#include "harness/suite/status.h"

namespace ulpbench {

/// What a known issue is matched against, besides the case.
struct Occurrence {
  std::string backend;
  std::string version;
  std::string isa;
  std::string implementation;
  std::optional<Fault> fault;
  double tolerance_used = 0;
};

/// An empty list matches anything.
struct KnownIssue {
  std::string reason;
  std::vector<std::string> cases;  ///< Globs.
  std::vector<std::string> layers;
  std::vector<std::string> post_ops;         ///< Of which the case must have one.
  std::vector<std::string> implementations;  ///< Globs.
  std::vector<Fault> faults;
  std::vector<std::string> backends;
  std::vector<std::string> isas;
  Dims first_version;
  Dims last_version;  ///< Inclusive, and 3.13 takes in 3.13.4.
  std::optional<double> max_tolerance_used;

  /// Whether it is about this case on this back end, whatever the outcome.
  [[nodiscard]] bool concerns(const Case& test, const Occurrence& occurrence) const;
  /// Whether it also describes the occurrence's fault.
  [[nodiscard]] bool explains(const Case& test, const Occurrence& occurrence) const;
};
using KnownIssues = std::vector<KnownIssue>;

/// The file of that name in the folder, or else the shipped manifest of that name.
std::filesystem::path find_manifest(const std::filesystem::path& folder, const std::string& name);

/// Throws InvalidInput.
KnownIssues read_known_issues(const std::filesystem::path& file);

}  // namespace ulpbench

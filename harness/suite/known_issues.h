// A manifest of faults that a library is known to have, so that a suite can stay green and still see new
// ones.
#pragma once

#include "harness/suite/features.h"
#include "reference/judge/status.h"

namespace ulpbench {

/// How wrong a result is. Without values there is no limit to it.
struct Extent {
  double tolerance_used = naive::kInfinity;
  double absolute_error = naive::kInfinity;
  double wrong_share = 1;  ///< Of the elements.

  bool operator==(const Extent&) const = default;
};

/// What a known issue is matched against, besides the case.
struct Occurrence {
  std::string backend;
  std::string version;
  std::string isa;
  int threads = 0;
  std::string implementation;
  std::optional<Fault> fault;
  Extent extent;
  bool timed = true;
};

/// An empty list matches anything.
struct KnownIssue {
  std::string reason;
  std::vector<std::string> cases;  ///< Globs.
  std::vector<std::string> layers;
  std::vector<std::string> post_ops;         ///< Of which the case must have one.
  std::vector<FeaturePattern> features;      ///< Of which it must have all.
  std::vector<std::string> implementations;  ///< Globs.
  std::vector<Fault> faults;
  std::vector<std::string> backends;
  std::vector<std::string> isas;
  Dims first_version;
  Dims last_version;  ///< Inclusive, and 3.13 takes in 3.13.4.
  int min_threads = 0;
  Extent limit;
  bool intermittent = false;  ///< It shows in some runs only.

  std::filesystem::path file;
  size_t index = 0;
  std::string text;  ///< The entry as JSON.

  /// Whether it is about this case on this back end, whatever the outcome.
  [[nodiscard]] bool concerns(const Case& test, const Occurrence& occurrence) const;
  /// Whether a pass there means that the fault is gone.
  [[nodiscard]] bool expects_failure(const Case& test, const Occurrence& occurrence) const;
  /// Whether it also describes the occurrence's fault.
  [[nodiscard]] bool explains(const Case& test, const Occurrence& occurrence) const;
};
using KnownIssues = std::vector<KnownIssue>;

/// A line for each part of a user's entry that can match nothing, given the names that there are. The shipped
/// manifests serve all suites, so most of their entries are about other cases.
std::vector<std::string> describe_dead_entries(const KnownIssues& issues, const LayersByCase& cases,
                                               const std::vector<std::string>& backends);

/// The file of that name in the folder, or else the shipped manifest of that name.
std::filesystem::path find_manifest(const std::filesystem::path& folder, const std::string& name);

/// Throws InvalidInput.
KnownIssues read_known_issues(const std::filesystem::path& file);

}  // namespace ulpbench

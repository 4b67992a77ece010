// What a case is like, as words such as input_0.dtype=u8. docs/running.md lists them.
#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// Of the types, layouts, quantization, sizes and parameters.
std::vector<std::string> features_of(const Problem& problem);

/// Globs over features, of which one must match. A ! in front of the first says that none may.
class FeaturePattern {
 public:
  /// Takes globs with | between them. Throws InvalidInput for one that names no feature.
  explicit FeaturePattern(std::string_view text);

  [[nodiscard]] bool is_negated() const { return is_negated_; }
  /// A graph has no features; its nodes do.
  [[nodiscard]] bool holds_for(const Case& test) const;

 private:
  bool is_negated_;
  bool is_about_data_ = false;
  std::vector<std::string> globs_;
};

}  // namespace ulpbench

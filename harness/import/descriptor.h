// A problem's sizes as oneDNN writes them: mb1ic64ih56oc64oh56kh3ph1n"name".
#pragma once

#include "harness/import/primitive.h"
#include "reference/layers/window.h"

namespace ulpbench::importing {

class Descriptor {
 public:
  /// Throws InvalidInput.
  explicit Descriptor(std::string_view text);

  [[nodiscard]] bool has(std::string_view key) const { return entries_.contains(key); }
  /// Without `otherwise`, the entry must be there.
  [[nodiscard]] Dim size(std::string_view key, std::optional<Dim> otherwise = std::nullopt) const;
  [[nodiscard]] float number(std::string_view key, float otherwise) const;

  /// The entries of one letter, such as ih and iw, for each spatial axis.
  [[nodiscard]] Dims spatial(char letter) const;
  /// [mb, ic, id, ih, iw]
  [[nodiscard]] Shape image() const;
  /// With the output sizes and pads that it leaves out worked out as benchdnn does.
  [[nodiscard]] WindowAxes window(bool transposed) const;

 private:
  [[nodiscard]] std::string axis_letters() const;

  std::map<std::string, std::string, std::less<>> entries_;
};

/// Splits a problem into its sizes and its name, which may be empty.
std::pair<std::string, std::string> split_off_name(std::string_view problem);

/// Whether it has the form of shapes or of a descriptor, right or not.
bool looks_like_problem(std::string_view word);

/// 128x768:768x3072
Shapes to_shapes(std::string_view text);

}  // namespace ulpbench::importing

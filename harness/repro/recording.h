// Shrinking with no kernel to run again: a case may only be cropped, and its recorded outputs with it.
#pragma once

#include "harness/run/trial.h"

namespace ulpbench {

/// While a case is edited, each element of its outputs holds its number in the recording. So any edit shows
/// which elements it has kept.
class Recording {
 public:
  /// The fault must show in the values. Both must outlive the recording.
  Recording(Trial& trial, const Outcome& failure);

  /// Numbers the outputs of a case that is as yet uncut.
  void number(Case& whole) const;
  /// Whether the edit has left fewer elements, with the worst among them.
  [[nodiscard]] bool narrows(const Case& before, const Case& after) const;
  /// With the recorded values in place of their numbers.
  [[nodiscard]] Case filled(Case numbered) const;
  /// Whether the crop's reference is that of the same elements in the recording, and no stricter.
  [[nodiscard]] bool applies_to(const Case& numbered, const naive::Arrays& expected) const;
  /// Where the crop lay, since a kernel's fault may depend on that.
  [[nodiscard]] std::string place_of(const Case& numbered) const;

 private:
  /// The output that an element is of, and its position there.
  [[nodiscard]] std::pair<size_t, Dim> locate(Code element) const;

  const Outcome& failure_;
  const naive::Arrays& expected_;
  Dims firsts_ = {0};  ///< The number of each output's first element, and then the count of all.
};

}  // namespace ulpbench

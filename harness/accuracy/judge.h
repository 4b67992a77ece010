#pragma once

#include "harness/accuracy/comparison.h"

namespace ulpbench {

struct Verdict {
  Status status = Status::pass;
  std::optional<Fault> fault;
  std::string message;
  std::optional<Accuracy> accuracy;
};

/// Judges any number of results for one case. It computes the reference once, when first needed.
class Judge {
 public:
  /// Both must outlive the judge.
  Judge(const Case& test, const ValuesByName& inputs) : case_(test), inputs_(inputs) {}

  /// `pass`, `fail` or `inconclusive`.
  Verdict judge(const std::vector<Values>& outputs);

  /// With the errors of the first bound that applies.
  const naive::Arrays& expected();

  /// How long that took, if it has been computed.
  [[nodiscard]] std::optional<double> reference_ns() const { return reference_ns_; }

 private:
  const Case& case_;
  const ValuesByName& inputs_;
  naive::Arrays expected_;
  naive::Arrays worst_case_;
  std::optional<double> reference_ns_;
};

}  // namespace ulpbench

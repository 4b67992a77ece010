#pragma once

#include "harness/accuracy/comparison.h"
#include "harness/accuracy/end_to_end.h"

namespace ulpbench {

struct Verdict {
  Status status = Status::pass;
  std::optional<Fault> fault;
  std::string message;
  std::optional<Accuracy> accuracy;
  bool left_unwritten = false;  ///< Even if a worse fault gives the kind.

  /// Whether it misses by over twice as much. Where the other has no bound, by over twice as many elements.
  [[nodiscard]] bool is_grosser_than(const Verdict& other) const;
  /// Whether it is a failure that the other, on the same case, does not account for.
  [[nodiscard]] bool is_worse_than(const Verdict& other) const;
};

/// Judges any number of results for one case. It computes the reference once, when first needed.
class Judge {
 public:
  /// Both must outlive the judge. `seed` gives a graph's nodes their own inputs.
  Judge(const Case& test, const ValuesByName& inputs, uint64_t seed = 0)
      : case_(test), inputs_(inputs), seed_(seed) {}

  /// `pass`, `fail` or `inconclusive`.
  Verdict judge(const std::vector<Values>& outputs);

  /// With the errors of the first bound that applies.
  const naive::Arrays& expected();

  /// With the errors that the latest failure was out of: those by the data, once a verdict has needed them.
  const naive::Arrays& widest() { return by_data_.empty() ? expected() : by_data_; }

  /// For a graph.
  EndToEnd end_to_end(const std::vector<Values>& outputs);

  /// How long the first took, if it has been computed.
  [[nodiscard]] std::optional<double> reference_ns() const { return reference_ns_; }

 private:
  [[nodiscard]] naive::Arrays reference(naive::Bound bound) const;

  const Case& case_;
  const ValuesByName& inputs_;
  uint64_t seed_;
  naive::Arrays graph_values_;
  naive::Arrays expected_;
  naive::Arrays by_data_;
  std::optional<double> reference_ns_;
};

}  // namespace ulpbench

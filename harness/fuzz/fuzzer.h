#pragma once

#include "harness/fuzz/scout.h"
#include "harness/fuzz/suspect.h"
#include "harness/repro/shrink.h"

namespace ulpbench {

/// One distinct fault.
struct Finding {
  Suspect suspect;
  std::optional<Shrunk> shrunk;  ///< Not for one that an earlier run found.
  Dim failures = 1;              ///< Of the drawn cases, those that look like it.
};

/// Case n depends only on the seed, on n and on which earlier cases were unsupported. Failures are taken in
/// that order, so a run repeats on any number of cores.
class Fuzzer {
 public:
  /// `runner` has the one back end, and does the shrinking.
  Fuzzer(Runner& runner, std::vector<Layer> layers, std::optional<DType> dtype);

  void remember(Suspect earlier) { findings_.push_back({std::move(earlier), std::nullopt, 0}); }

  /// Takes the next case. Returns true if it adds a finding. Shrinking may take `seconds`.
  bool step(double seconds);

  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  [[nodiscard]] Dim drawn() const { return drawn_; }
  [[nodiscard]] Dim count(Status status) const { return counts_.at(static_cast<size_t>(status)); }
  /// The further cases that shrinking has run.
  [[nodiscard]] Dim shrinking_runs() const { return shrinking_runs_; }

 private:
  bool count_as_known(const Suspect& suspect);

  Runner& runner_;
  std::vector<Layer> layers_;
  std::vector<std::unique_ptr<Scout>> scouts_;
  std::vector<Finding> findings_;
  std::array<Dim, kStatusNames.size()> counts_{};
  Dim drawn_ = 0;
  Dim shrinking_runs_ = 0;
};

}  // namespace ulpbench

// Learns which drawn cases a back end declines, so that few are spent on those.
#pragma once

#include <unordered_map>

#include "reference/layers/problem.h"

namespace ulpbench {

/// A perceptron over a case's features. Its weights are whole numbers, so a run repeats on any machine.
class Prospects {
 public:
  [[nodiscard]] bool is_promising(const Problem& problem) const;
  void learn(const Problem& problem, bool is_supported);

 private:
  [[nodiscard]] int score(const std::vector<std::string>& clues) const;

  std::unordered_map<std::string, int> weights_;
};

}  // namespace ulpbench

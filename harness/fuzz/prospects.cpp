#include "harness/fuzz/prospects.h"

#include "harness/suite/features.h"

namespace ulpbench {
namespace {

/// Each feature alone, for what a library lacks everywhere, and with the kind of layer.
std::vector<std::string> clues_in(const Problem& problem) {
  const size_t kind = forward_of(problem.layer).index();
  std::vector<std::string> clues;
  std::string types;
  for (const Operand* operand : problem.operands()) {
    if (problem.port_of(*operand).is_main()) types += name_of(operand->dtype);
    // A library knows only some blocked layouts.
    if (!operand->layout.blocks.empty()) clues.push_back(operand->layout.tag);
  }
  clues.push_back(fmt::format("{} {}", kind, types));
  clues.emplace_back(name_of(problem.layer));
  for (std::string& feature : features_of(problem)) {
    const auto is_about = [&](const char* key) { return feature.find(key) != std::string::npos; };
    if (is_about(".shape=") || is_about(".layout=") || (is_about(".size=") && !feature.ends_with("=0")))
      continue;
    clues.push_back(fmt::format("{} {}", kind, feature));
    clues.push_back(feature.substr(feature.find('.') + 1));
  }
  std::ranges::sort(clues);
  clues.erase(std::unique(clues.begin(), clues.end()), clues.end());
  return clues;
}

}  // namespace

int Prospects::score(const std::vector<std::string>& clues) const {
  int sum = 0;
  for (const std::string& clue : clues) {
    if (const auto found = weights_.find(clue); found != weights_.end()) sum += found->second;
  }
  return sum;
}

bool Prospects::is_promising(const Problem& problem) const {
  if (weights_.empty()) return true;
  const std::vector<std::string> clues = clues_in(problem);
  return 3 * score(clues) >= std::ssize(clues);
}

void Prospects::learn(const Problem& problem, bool is_supported) {
  if (is_supported && weights_.empty()) return;
  const std::vector<std::string> clues = clues_in(problem);
  // It goes on learning from a case that it only just got right.
  if (score(clues) * (is_supported ? 1 : -1) > std::ssize(clues)) return;
  for (const std::string& clue : clues) weights_[clue] += is_supported ? 1 : -1;
}

}  // namespace ulpbench

#include "tests/faulty/altered.h"

#include <algorithm>

#include "harness/suite/case_writer.h"
#include "harness/suite/suite.h"
#include "harness/support/clock.h"
#include "kernels/openmp/openmp.h"

namespace ulpbench {
namespace {

/// Runs after the sound kernel, and is told how long that took.
using Aftermath = std::function<void(const Stopwatch&)>;
using Alteration = std::function<std::variant<Aftermath, Unsupported>(const Problem&)>;

class AlteredKernel final : public Kernel {
 public:
  AlteredKernel(std::unique_ptr<Kernel> sound, Aftermath aftermath)
      : sound_(std::move(sound)), aftermath_(std::move(aftermath)) {}

  void run() override {
    const Stopwatch stopwatch;
    sound_->run();
    aftermath_(stopwatch);
  }
  void export_outputs() override { sound_->export_outputs(); }
  [[nodiscard]] LayoutTags chosen_layouts() const override { return sound_->chosen_layouts(); }
  [[nodiscard]] std::string implementation() const override { return sound_->implementation(); }

 private:
  std::unique_ptr<Kernel> sound_;
  Aftermath aftermath_;
};

class AlteredBackend final : public Backend {
 public:
  AlteredBackend(std::optional<Isa> cap, Alteration alteration)
      : sound_(openmp::create_backend(cap)), alteration_(std::move(alteration)) {}

  [[nodiscard]] std::string library() const override { return sound_->library(); }
  [[nodiscard]] std::string version() const override { return sound_->version(); }
  [[nodiscard]] std::string isa() const override { return sound_->isa(); }

  Prepared prepare(const Problem& problem, Arena& arena) override {
    const auto altered = alteration_(problem);
    if (const auto* unsupported = std::get_if<Unsupported>(&altered)) return *unsupported;
    Prepared sound = sound_->prepare(problem, arena);
    if (!std::get<Aftermath>(altered)) return sound;
    return std::make_unique<AlteredKernel>(std::move(std::get<std::unique_ptr<Kernel>>(sound)),
                                           std::get<Aftermath>(altered));
  }

 private:
  std::unique_ptr<Backend> sound_;
  Alteration alteration_;
};

bool is_spoilt(const Problem& problem) {
  return name_of(problem.layer) == "conv" && problem.input(1).shape == Shape{256, 128, 3, 3};
}

void spoil(const Problem& problem) { reinterpret_cast<float*>(problem.output().data)[77] += 1; }

Aftermath spoil_conv(const Problem& problem) {
  if (!is_spoilt(problem)) return nullptr;
  return [&problem](const Stopwatch&) { spoil(problem); };
}

/// Only while other kernels are alive, as they are in a chain.
Aftermath spoil_conv_in_company(const Problem& problem) {
  static const auto company = std::make_shared<int>();
  return [&problem, member = company](const Stopwatch&) {
    if (is_spoilt(problem) && member.use_count() > 2) spoil(problem);
  };
}

std::variant<Aftermath, Unsupported> lack_pool(const Problem& problem) {
  if (name_of(problem.layer) == "max_pool" || name_of(problem.layer) == "reorder")
    return Unsupported{"planted gap"};
  return Aftermath();
}

Aftermath slow_down(const Problem& problem) {
  static const std::string slowed = problem_text(
      load_one_case({{std::getenv("SLOWED_SUITE")}, {std::getenv("SLOWED_CASE")}}).cases.front().problem());
  if (problem_text(problem) != slowed) return nullptr;
  return [factor = std::stod(std::getenv("SLOWED_BY"))](const Stopwatch& stopwatch) {
    const double end = factor * stopwatch.nanoseconds();
    while (stopwatch.nanoseconds() < end) {
    }
  };
}

}  // namespace

void add_altered_backends(BackendEntries& backends) {
  const auto creator = [](const Alteration& alteration) {
    return [alteration](std::optional<Isa> cap) { return std::make_unique<AlteredBackend>(cap, alteration); };
  };
  const auto has_layer = [](const Layer&) { return true; };
  backends.push_back({"wrong-conv", creator(spoil_conv), has_layer});
  backends.push_back({"wears-conv", creator(spoil_conv_in_company), has_layer});
  backends.push_back({"no-pool", creator(lack_pool), has_layer});
  if (std::getenv("SLOWED_BY") != nullptr)
    std::ranges::find(backends, "openmp", &BackendEntry::name)->create = creator(slow_down);
}

}  // namespace ulpbench

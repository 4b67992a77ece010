// The program with extra back ends. Each computes relu on an f32 matrix, with one planted fault.
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "harness/cli/cli.h"
#include "tests/faulty/altered.h"

namespace ulpbench {
namespace {

/// A check of one input calls a prepared kernel no more often.
constexpr int kCallsOfACheck = 4;

struct Call {
  float* x;
  float* y;
  Dim span;  ///< Of each buffer.
  const float* scratch;
  int number;  ///< Of this kernel's calls so far.
};

using Plant = void (*)(const Call&);

class FaultyRelu final : public Kernel {
 public:
  FaultyRelu(const Problem& problem, Arena& arena, Plant plant)
      : problem_(problem),
        plant_(plant),
        call_{reinterpret_cast<float*>(problem.input(0).data),
              reinterpret_cast<float*>(problem.output().data), problem.output().layout.span,
              reinterpret_cast<float*>(arena.allocate(64)), 0} {}

  void run() override {
    const Operand& y = problem_.output();
    const float last_before = call_.y[call_.span - 1];
    for (Dim i = 0; i < y.shape[0]; ++i) {
      for (Dim j = 0; j < (rank(y.shape) > 1 ? y.shape[1] : 1); ++j) {
        const Dim offset = i * y.layout.strides[0] + j;
        call_.y[offset] = std::max(call_.x[offset], 0.0F);
      }
    }
    // A case with one row is the sound one, to show that the run goes on.
    if (y.shape[0] == 1) return;
    if (plant_ == nullptr) {
      call_.y[call_.span - 1] = last_before;
    } else {
      plant_(call_);
    }
    ++call_.number;
  }

  [[nodiscard]] std::string implementation() const override { return "planted"; }

 private:
  const Problem& problem_;
  Plant plant_;
  Call call_;
};

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(Plant plant) : plant_(plant) {}

  [[nodiscard]] std::string library() const override { return "planted faults"; }
  [[nodiscard]] std::string version() const override { return "1.2.3"; }
  [[nodiscard]] std::string isa() const override { return "sse4"; }

  Prepared prepare(const Problem& problem, Arena& arena) override {
    if (name_of(problem.layer) != "relu") return Unsupported{"only relu"};
    return std::make_unique<FaultyRelu>(problem, arena, plant_);
  }

 private:
  Plant plant_;
};

void touch(const float* address) { static_cast<void>(*static_cast<const volatile float*>(address)); }

/// Through a volatile pointer, so that the compiler cannot see that the block is uninitialised.
float from_new_heap_block() {
  auto* volatile block = static_cast<float*>(std::malloc(64));
  const float value = block[8];
  std::free(block);
  return value;
}

/// Whether this is the second of a check's two runs, whose buffers start on a page.
bool is_page_aligned(const Call& call) { return reinterpret_cast<uintptr_t>(call.y) % 4096 == 0; }

constexpr std::pair<const char*, Plant> kPlants[] = {
    {"sound", [](const Call&) {}},
    {"wrong", [](const Call& c) { c.y[1] += 1; }},
    {"unwritten", nullptr},
    {"reads-past-end", [](const Call& c) { touch(c.x + c.span); }},
    {"reads-before-start", [](const Call& c) { touch(c.x - 1); }},
    {"writes-past-end", [](const Call& c) { c.y[c.span] = 0; }},
    {"writes-before-start", [](const Call& c) { c.y[-1] = 0; }},
    {"overruns-scratch", [](const Call& c) { touch(c.scratch + 16); }},
    {"writes-gap", [](const Call& c) { c.y[3] = 1; }},
    {"reads-gap", [](const Call& c) { c.y[0] += 0 * c.x[3]; }},
    {"changes-input", [](const Call& c) { c.x[0] = c.y[0] + 1; }},
    {"uses-heap", [](const Call& c) { c.y[0] += 0 * from_new_heap_block(); }},
    {"uses-scratch", [](const Call& c) { c.y[0] += 0 * c.scratch[0]; }},
    {"wobbles", [](const Call& c) { c.y[0] *= is_page_aligned(c) ? 1.0000001F : 1; }},
    {"wrong-once", [](const Call& c) { c.y[0] += is_page_aligned(c) ? 1 : 0; }},
    {"races", [](const Call& c) { c.y[0] += omp_get_max_threads() > 1 ? 1 : 0; }},
    {"wears-out", [](const Call& c) { c.y[0] += c.number > kCallsOfACheck ? 1 : 0; }},
    {"aborts-later", [](const Call& c) { c.number > kCallsOfACheck ? std::abort() : void(); }},
    {"segfaults", [](const Call&) { std::raise(SIGSEGV); }},
    {"aborts", [](const Call&) { std::abort(); }},
    {"exits", [](const Call&) { std::_Exit(0); }},
    {"is-killed", [](const Call&) { std::raise(SIGKILL); }},  // As by the kernel's out-of-memory killer.
    {"throws", [](const Call&) { throw std::runtime_error("planted exception"); }},
    {"hangs",
     [](const Call&) {
       std::ofstream("worker.pid") << getpid() << '\n';
       for (;;) pause();
     }},
};

}  // namespace
}  // namespace ulpbench

int main(int argc, char** argv) {
  ulpbench::BackendEntries backends = ulpbench::built_in_backends();
  for (const auto& each : ulpbench::kPlants) {
    backends.push_back({each.first,
                        [&each](auto) { return std::make_unique<ulpbench::FaultyBackend>(each.second); },
                        [](const ulpbench::Layer& layer) { return name_of(layer) == "relu"; }});
  }
  ulpbench::add_altered_backends(backends);
  return ulpbench::cli::run_program(argc, argv, backends);
}

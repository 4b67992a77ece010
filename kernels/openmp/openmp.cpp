#include "kernels/openmp/openmp.h"

#include <algorithm>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/simd/target.h"

namespace ulpbench::openmp {
namespace {

/// f32 holds neither every s32 nor every sum of products of 8-bit integers.
bool needs_f64(const Problem& problem) {
  const Layer& layer = problem.layer;
  if (std::holds_alternative<Lstm>(layer)) return false;  // Its s32 input only holds lengths.
  const bool contracts = std::holds_alternative<Conv>(layer) ||
                         std::holds_alternative<ConvTranspose>(layer) ||
                         std::holds_alternative<MatMul>(layer) || std::holds_alternative<Gemm>(layer);
  if (contracts && multiplies_integers(problem)) return true;
  return std::ranges::any_of(problem.operands(),
                             [](const Operand* each) { return each->dtype == DType::s32; });
}

template <class T>
std::unique_ptr<Kernel> make_plan(const Problem& problem, Arena& arena) {
  auto plan = std::make_unique<Plan<T>>(problem, arena);
  std::visit([&](const auto& layer) { build(layer, *plan); }, problem.layer);
  return plan;
}

class OpenMpBackend final : public Backend {
 public:
  [[nodiscard]] std::string library() const override { return "Highway"; }
  [[nodiscard]] std::string version() const override { return simd::highway_version(); }
  [[nodiscard]] std::string isa() const override { return std::string(simd::target_name()); }

  Prepared prepare(const Problem& problem, Arena& arena) override {
    return needs_f64(problem) ? make_plan<double>(problem, arena) : make_plan<float>(problem, arena);
  }
};

}  // namespace

std::unique_ptr<Backend> create_backend(std::optional<Isa> cap) {
  if (cap) simd::cap_targets(*cap);
  return std::make_unique<OpenMpBackend>();
}

}  // namespace ulpbench::openmp

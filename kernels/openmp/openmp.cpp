#include "kernels/openmp/openmp.h"

#include <algorithm>

#include "kernels/openmp/lanes.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/simd/target.h"

namespace ulpbench::openmp {
namespace {

/// f32 holds neither every s32 nor every sum of products of 8-bit integers.
bool needs_f64(const Problem& problem) {
  if (signature_of(problem.layer).port(1).role == Port::Role::weights && multiplies_integers(problem) &&
      !sums_exactly_without_f64(problem))
    return true;
  return std::ranges::any_of(problem.operands(), [&](const Operand* each) {
    if (!is_wide_integer(each->dtype)) return false;
    const Port::Role role = problem.port_of(*each).role;
    return role != Port::Role::lengths && role != Port::Role::indices;
  });
}

template <class Struct>
constexpr bool kIsBuilt = requires(const Struct& layer, Plan<float>& plan) { build(layer, plan); };

template <class T, class Struct>
Prepared make_plan(const Struct& layer, const Problem& problem, Arena& arena) {
  if constexpr (kIsBuilt<Struct>) {
    // No gradient is an integer.
    auto plan = std::make_unique<Plan<std::conditional_t<std::is_same_v<Struct, Backward>, float, T>>>(
        problem, arena);
    build(layer, *plan);
    return plan;
  }
  return Unsupported{"it lacks this layer"};
}

class OpenMpBackend final : public Backend {
 public:
  [[nodiscard]] std::string library() const override { return "Highway"; }
  [[nodiscard]] std::string version() const override { return simd::highway_version(); }
  [[nodiscard]] std::string isa() const override { return std::string(simd::target_name()); }

  Prepared prepare(const Problem& problem, Arena& arena) override { return prepare_kernel(problem, arena); }
};

}  // namespace

Prepared prepare_kernel(const Problem& problem, Arena& arena) {
  return std::visit(
      [&](const auto& layer) {
        return needs_f64(problem) ? make_plan<double>(layer, problem, arena)
                                  : make_plan<float>(layer, problem, arena);
      },
      problem.layer);
}

bool has_layer(const Layer& layer) {
  return std::visit([]<class Struct>(const Struct&) { return kIsBuilt<Struct>; }, layer);
}

std::unique_ptr<Backend> create_backend(std::optional<Isa> cap) {
  if (cap) simd::cap_targets(*cap);
  return std::make_unique<OpenMpBackend>();
}

}  // namespace ulpbench::openmp

#include "kernels/openmp/simd/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "kernels/openmp/simd/compiled_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/target.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

int64_t this_target() { return HWY_TARGET; }

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(this_target);

namespace {
std::optional<Isa> stated_cap;
}

bool may_use(Isa isa) {
  const std::vector<Isa> available = available_isas();
  return isa <= stated_cap.value_or(isa) && std::ranges::find(available, isa) != available.end();
}

void cap_targets(Isa cap) {
  stated_cap = cap;
  int64_t allowed = hwy::SupportedTargets();
  if (cap < Isa::avx512) allowed &= ~HWY_AVX3;
  if (cap < Isa::avx2) allowed &= ~HWY_AVX2;
  hwy::SetSupportedTargetsForTest(allowed);
}

std::string_view target_name() {
  switch (HWY_DYNAMIC_DISPATCH(this_target)()) {
    case HWY_AVX3: return "avx512";
    case HWY_AVX2: return "avx2";
    case HWY_SSE4: return "sse4";
    case HWY_NEON: return "neon";
    default: return "portable";
  }
}

std::string highway_version() { return fmt::format("{}.{}.{}", HWY_MAJOR, HWY_MINOR, HWY_PATCH); }

}  // namespace ulpbench::openmp::simd
#endif

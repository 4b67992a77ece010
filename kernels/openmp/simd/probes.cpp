#include "kernels/openmp/simd/compiled_targets.h"
#include "kernels/openmp/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/openmp/simd/probes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/openmp/simd/spans-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ulpbench::openmp::simd::HWY_NAMESPACE {

/// Independent chains: enough to hide the latency of every unit, and few enough to stay in registers.
constexpr int kFusedChains = kRegisters * 3 / 4;
constexpr int kReadChains = 8;

template <int kCount>
HWY_INLINE void keep_alive(const Vector<float> (&chains)[kCount]) {
  Vector<float> total = chains[0];
#pragma GCC unroll 24
  for (int i = 1; i < kCount; ++i) total = total + chains[i];
  [[maybe_unused]] const volatile float sink = hn::GetLane(hn::SumOfLanes(Tag<float>(), total));
}

double multiply_add(Dim rounds) {
  const volatile float unknown = 0.5F;
  const Vector<float> factor = hn::Set(Tag<float>(), unknown);
  Vector<float> chains[kFusedChains];
#pragma GCC unroll 24
  for (Vector<float>& chain : chains) chain = hn::Set(Tag<float>(), unknown);
  for (Dim round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Vector<float>& chain : chains) chain = hn::MulAdd(chain, factor, factor);
  }
  keep_alive(chains);
  return 2.0 * static_cast<double>(rounds * kFusedChains * kLanes<float>);
}

void read(const float* x, Dim count, Dim times) {
  Vector<float> chains[kReadChains];
#pragma GCC unroll 8
  for (Vector<float>& chain : chains) chain = hn::Zero(Tag<float>());
  // Far apart, since one stream alone does not keep the memory busy.
  const Dim part = count / kReadChains * 2;
  for (Dim time = 0; time < times; ++time) {
    for (Dim i = 0; i < part; i += 2 * kLanes<float>) {
#pragma GCC unroll 8
      for (Dim c = 0; c < kReadChains; ++c)
        chains[c] = chains[c] + hn::Load(Tag<float>(), x + c / 2 * part + i + c % 2 * kLanes<float>);
    }
  }
  keep_alive(chains);
}

void fill_probes(ProbeRoutines* table) { *table = {multiply_add, read}; }

}  // namespace ulpbench::openmp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpbench::openmp::simd {

HWY_EXPORT(fill_probes);

const ProbeRoutines& probes() {
  static const auto table = filled_by(HWY_DYNAMIC_DISPATCH(fill_probes));
  return table;
}

}  // namespace ulpbench::openmp::simd
#endif

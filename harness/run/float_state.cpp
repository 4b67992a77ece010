#include "harness/run/float_state.h"

#include <limits>

namespace ulpbench {
namespace {

/// By arithmetic first, since on x86 fegetround does not see what _MM_SET_ROUNDING_MODE sets.
Rounding rounding_in_effect() {
  const volatile float one = 1;
  const volatile float minus_one = -1;
  const volatile float tiny = 0x1p-40F;
  const int stated = std::fegetround();
  if (one + tiny > one || stated == FE_UPWARD) return Rounding::upward;
  if (minus_one - tiny < minus_one || stated == FE_DOWNWARD) return Rounding::downward;
  return one - tiny < one || stated == FE_TOWARDZERO ? Rounding::toward_zero : Rounding::to_nearest;
}

bool flushes_subnormals() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float half = least / 2;
  return half * 2 != least;
}

}  // namespace

void FloatState::note_this_thread() {
  if (rounding == Rounding::to_nearest) rounding = rounding_in_effect();
  flushes = flushes || flushes_subnormals();
}

void FloatModes::restore_everywhere(FloatState& found) const {
#pragma omp parallel
  {
#pragma omp critical
    found.note_this_thread();
    restore();
  }
}

}  // namespace ulpbench

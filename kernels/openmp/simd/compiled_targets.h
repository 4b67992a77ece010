// Included before Highway. Each target costs compile time, so only those that --isa can name are built, and
// the compiler's baseline. SVE is out because its vectors cannot form the arrays of a register tile.
#pragma once

#define ULPBENCH_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)
#define HWY_DISABLED_TARGETS (~ULPBENCH_TARGETS)

#pragma once

/// For a tight loop that the compiler vectorizes. Without contraction, both versions give the same bits for
/// each element.
#if defined(__x86_64__)
#define ULPBENCH_ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ULPBENCH_ALSO_FOR_AVX2
#endif

#pragma once

/// For a tight loop that the compiler vectorizes. Without contraction, all versions give the same bits for
/// each element.
#if defined(__x86_64__)
#define ULPBENCH_ALSO_FOR_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define ULPBENCH_ALSO_FOR_WIDE_VECTORS
#endif

#pragma once

#include <omp.h>

#include <algorithm>

#include "reference/tensor/shape.h"

namespace ulpbench::openmp {

/// Below this many element operations, waking the other threads costs more than they save.
constexpr Dim kLeastParallelWork = 16384;

inline Dim thread_count() { return omp_get_max_threads(); }
inline Dim thread_index() { return omp_get_thread_num(); }

/// Gives each thread one contiguous share of [0, count), as `body(begin, end)`.
template <class Body>
void share_out(Dim count, Dim work_per_item, const Body& body) {
  if (count <= 0) return;
  if (count == 1 || work_per_item < kLeastParallelWork / count || thread_count() == 1) return body(0, count);
#pragma omp parallel
  {
    const Dim threads = omp_get_num_threads();
    const Dim begin = count * thread_index() / threads;
    const Dim end = count * (thread_index() + 1) / threads;
    if (begin < end) body(begin, end);
  }
}

template <class Body>
void for_each_item(Dim count, Dim work_per_item, const Body& body) {
  share_out(count, work_per_item, [&](Dim begin, Dim end) {
    for (Dim item = begin; item < end; ++item) body(item);
  });
}

}  // namespace ulpbench::openmp

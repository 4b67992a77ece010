#pragma once

#include <omp.h>

#include <algorithm>

#include "reference/tensor/shape.h"

namespace ulpbench::openmp {

/// Below this many element operations, waking the other threads costs more than they save.
constexpr Dim kLeastParallelWork = 16384;

inline Dim thread_count() { return omp_get_max_threads(); }
inline Dim thread_index() { return omp_get_thread_num(); }

/// More pieces than this for each thread would even out little more.
constexpr Dim kPiecesPerThread = 8;

using RangeBody = void (*)(const void* closure, Dim begin, Dim end);
void share_out_in_parallel(Dim count, Dim work_per_item, RangeBody body, const void* closure);

/// Calls `body(begin, end)` on pieces of [0, count). Each thread starts with a contiguous share, which its
/// cache may still hold, and then helps with the others': cores that are shared, or of two kinds, differ in
/// speed.
template <class Body>
void share_out(Dim count, Dim work_per_item, const Body& body) {
  if (count <= 0) return;
  if (count == 1 || work_per_item < kLeastParallelWork / count || thread_count() == 1) return body(0, count);
  share_out_in_parallel(
      count, work_per_item,
      [](const void* closure, Dim begin, Dim end) { (*static_cast<const Body*>(closure))(begin, end); },
      &body);
}

template <class Body>
void for_each_item(Dim count, Dim work_per_item, const Body& body) {
  share_out(count, work_per_item, [&](Dim begin, Dim end) {
    for (Dim item = begin; item < end; ++item) body(item);
  });
}

}  // namespace ulpbench::openmp

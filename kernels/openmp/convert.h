// Runs of elements between memory and the arithmetic type. Highway's own narrow conversions are not used:
// version 1.0.3 truncates bf16, and mangles f16 below AVX2.
#pragma once

#include "kernels/openmp/view.h"

namespace ulpbench::openmp {

constexpr Dim kLongestRun = 2048;

/// The coordinates [first, first + count) of a plane's last axis, in the row at offset `row`.
struct Run {
  Dim row;
  Dim first;
  Dim count;
};

/// Returns the elements where they lie if they are contiguous and of type T, and otherwise `buffer`.
template <class T>
const T* load(const Plane& plane, Run run, T* buffer);

/// Rounds to nearest even; integers and f8_e4m3 saturate.
template <class T>
void store(const T* values, const Plane& plane, Run run);

/// The run's address if it is contiguous and of type T, and otherwise null.
template <class T>
T* contiguous(const Plane& plane, Run run) {
  const Offsets& axis = plane.axes.back();
  if (!plane.holds<T>() || !axis.linear() || axis.stride != 1 || run.row < 0) return nullptr;
  return reinterpret_cast<T*>(plane.data) + run.row + run.first;
}

}  // namespace ulpbench::openmp

// Runs of elements between memory and the arithmetic type.
#pragma once

#include <array>
#include <utility>

#include "kernels/openmp/view.h"

namespace ulpbench::openmp {

constexpr Dim kLongestRun = 2048;

template <class T>
using RunBuffer = std::array<T, kLongestRun>;

/// The coordinates [first, first + count) of a plane's last axis, in the row at offset `row` and in any that
/// follow it.
struct Run {
  Dim row;
  Dim first;
  Dim count;
  Dim rows = 1;
  Dim row_step = 0;

  [[nodiscard]] Dim size() const { return rows * count; }
  [[nodiscard]] Run one_row(Dim index) const { return {row + index * row_step, first, count}; }
};

/// Whether the run's elements follow each other in the plane.
inline bool is_consecutive(const Plane& plane, Run run) {
  const Offsets& axis = plane.axes.back();
  return axis.linear() && axis.stride == 1 && run.row >= 0 && (run.rows == 1 || run.row_step == run.count);
}

inline bool has_nibbles(const Plane& plane) {
  const auto* dtype = std::get_if<DType>(&plane.type);
  return dtype != nullptr && traits(*dtype).bits == 4;
}

/// Returns the elements where they lie if they are contiguous and of type T, and otherwise `buffer`.
template <class T>
const T* load(const Plane& plane, Run run, T* buffer);

/// Rounds to nearest even; types without infinity saturate.
template <class T>
void store(const T* values, const Plane& plane, Run run);

/// y = clamp(values op the plane's run)
template <class T>
void combine(Binary op, const T* values, const Plane& plane, Run run, T* y, simd::Clamp clamp = {});

/// The run's address if it is contiguous and of type T, and otherwise null.
template <class T>
T* contiguous(const Plane& plane, Run run) {
  if (!plane.holds<T>() || !is_consecutive(plane, run)) return nullptr;
  return reinterpret_cast<T*>(plane.data) + run.row + run.first;
}

/// Like load, but the real numbers that the elements stand for. `run_in(plane)` gives the run in each plane.
template <class T, class RunIn>
const T* load_real(const View& view, const RunIn& run_in, T* buffer) {
  const T* values = load(view.stored, run_in(view.stored), buffer);
  if (view.zero_point)
    combine(Binary::Op::sub, std::exchange(values, buffer), *view.zero_point, run_in(*view.zero_point),
            buffer);
  if (view.scale)
    combine(Binary::Op::mul, std::exchange(values, buffer), *view.scale, run_in(*view.scale), buffer);
  return values;
}

/// Part of a row of a view whose other axes but the last two have size 1.
template <class T>
const T* load_matrix_row(const View& matrix, Dim row, Dim first, Dim count, T* buffer) {
  const auto run_in = [&](const Plane& plane) {
    return Run{plane.origin + plane.axes[plane.axes.size() - 2][row], first, count};
  };
  return load_real(matrix, run_in, buffer);
}

}  // namespace ulpbench::openmp

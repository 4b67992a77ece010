// Convolutions work on channels-last images, where a patch is a few contiguous runs and one row of a GEMM.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// An image with its padding in it.
template <class U>
struct Patches {
  const simd::ElementOf<U>* image;
  Dims windows;  ///< Where each begins, over all items.
  Dims taps;     ///< From there.
  Dim channels;
};

/// `x` has its channels last, and is read `run` elements at a time.
template <class U, class T>
Patches<U> patches_of(const View& x, WindowAxes axes, Plan<T>& plan, Dim run = 1);

/// These take the plan's operands, but not its layer's window.
template <class T>
void add_conv(const Conv& conv, const WindowAxes& axes, Plan<T>& plan);
template <class T>
void add_conv_transpose(Dim groups, const WindowAxes& axes, Plan<T>& plan);

}  // namespace ulpbench::openmp

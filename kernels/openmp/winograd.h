// Winograd's F(2x2, 3x3): 16 products for each 2x2 tile of outputs, in place of 36.
//
// Its transforms mix a tile's neighbouring pixels and a filter's taps, so it is as accurate as the direct sum
// only while those are of one magnitude. Each run tests the data first, and otherwise takes the direct path.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// Whether it is an ungrouped, dense, 2-D 3x3 convolution with enough channels; and the case asks for
/// Winograd, or leaves the choice and is large enough to gain.
bool suits_winograd(const Conv& conv, const WindowAxes& axes, const Problem& problem);

template <class T>
struct WinogradConv {
  WindowAxis height;
  WindowAxis width;
  Dim batch;
  Dim channels;
  Dim filters;
  const T* x;  ///< [batch, height, width, channels]
  const T* w;  ///< [filters, 3, 3, channels]
  const T* bias;
};

/// `add_direct` adds the steps to take when the data does not suit.
template <class T>
void add_winograd(const WinogradConv<T>& conv, const Result<T>& result,
                  const std::function<void()>& add_direct, Plan<T>& plan);

}  // namespace ulpbench::openmp

// Windows that treat each channel on its own, over channels-last images: pooling and depthwise convolution.
#pragma once

#include <array>

#include "kernels/openmp/plan.h"
#include "kernels/openmp/simd/routines.h"

namespace ulpbench::openmp {

/// Depth, height and width; axes that the layer lacks have size 1.
using Window3d = std::array<WindowAxis, 3>;
Window3d as_3d(const WindowAxes& axes);

template <class T>
struct ChannelwiseWindow {
  simd::WindowOp op;
  Window3d axes;
  Dim batch;
  Dim channels;
  const T* x;
  const T* weights = nullptr;  ///< [taps, channels]
  const T* bias = nullptr;
  bool count_include_pad = false;
};

template <class T>
void add_channelwise_window(Plan<T>& plan, const ChannelwiseWindow<T>& window, const Result<T>& result);

}  // namespace ulpbench::openmp

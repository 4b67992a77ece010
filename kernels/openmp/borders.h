// A convolution without its padding. Windows that have the same taps inside the image are one kind of row, so
// the image is read where it lies and no zeros are multiplied.
#pragma once

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/window.h"

namespace ulpbench::openmp {

/// A dense channels-last image, and the weights of one group.
struct Convolution {
  Window3d axes;
  Dim batch;
  Dim channels;  ///< Of a pixel.
  Dim lanes;     ///< That a group takes of each tap.
  Dim filters;   ///< Of a group.
  Dim outputs;   ///< Of a pixel.
};

/// Whether there is padding, and leaving it out is quicker than copying the image into it.
bool gains_without_padding(const Convolution& conv);

ProductShape shape_without_padding(const Convolution& conv);

}  // namespace ulpbench::openmp

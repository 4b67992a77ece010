// A convolution without its zeros: those of its padding, or those that a transposed one has between its
// inputs. Windows that have the same taps on the image are one kind of row, so the image is read where it
// lies.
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
  bool is_transposed = false;
};

/// Whether there is padding, and leaving it out is quicker than copying the image into it.
bool gains_without_padding(const Convolution& conv);

/// For a transposed one: whether that is quicker than making all products first, and then adding them up.
bool gains_by_gathering(const Convolution& conv);

ProductShape shape_without_zeros(const Convolution& conv);

/// For a `shape` over an image that holds its padding, with whole segments for each tap of the outermost
/// axis. Each few rows leave out those of that axis's taps that meet only padding. Empty if there are too
/// many kinds.
std::vector<RowKind> kinds_along(const WindowAxis& outermost, Dim batch, const ProductShape& shape);

}  // namespace ulpbench::openmp

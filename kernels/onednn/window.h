#pragma once

#include "reference/layers/window.h"

namespace ulpbench::onednn {

/// A window in oneDNN's terms, where a dilation of 0 is dense.
struct WindowLists {
  explicit WindowLists(const WindowAxes& axes) {
    for (const WindowAxis& axis : axes) {
      kernel.push_back(axis.kernel);
      strides.push_back(axis.stride);
      dilations.push_back(axis.dilation - 1);
      pads_begin.push_back(axis.pad_begin);
      pads_end.push_back(axis.pad_end);
    }
  }

  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims pads_begin;
  Dims pads_end;
};

}  // namespace ulpbench::onednn

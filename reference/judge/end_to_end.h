#pragma once

#include "reference/naive/array.h"

namespace ulpbench {

/// How far a graph's outputs lie from the reference's. It is a figure, and no verdict.
struct EndToEnd {
  double max_error = 0;
  double relative_rms = 0;  ///< Of the output where it is largest.
};

EndToEnd end_to_end_error(const naive::Arrays& expected, const std::vector<Values>& actual);

}  // namespace ulpbench

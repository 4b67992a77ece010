#pragma once

#include "reference/judge/element.h"
#include "reference/layers/problem.h"

namespace ulpbench {

/// An element that is out of tolerance.
struct Miss {
  Dim position;  ///< Row-major.
  double expected;
  double actual;
  double tolerance;
};
using Misses = std::vector<Miss>;

Misses find_misses(const naive::Array& expected, const Values& actual, const Tolerance& tolerance);

/// The part of an output in which all the misses lie.
struct Region {
  std::string phrase;  ///< Empty for the whole output.
  Dim elements;
};

/// Names a region only if the misses are unlikely to have fallen there by chance.
Region locate(const Misses& misses, const Problem& problem, const Shape& shape);

}  // namespace ulpbench

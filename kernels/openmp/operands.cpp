#include "kernels/openmp/operands.h"

#include <cmath>

namespace ulpbench::openmp {
namespace {

double largest_magnitude(const Operand& operand) {
  const DTypeTraits& type = traits(operand.dtype);
  if (!operand.zero_point) return std::max(-type.lowest, type.highest);
  const Plane zero_points{operand.zero_point->data, operand.zero_point->dtype, {{1}}};
  double largest = 0;
  for (Dim i = 0; i < element_count(operand.zero_point->shape); ++i) {
    double buffer = 0;
    const double zero = *load(zero_points, {0, i, 1}, &buffer);
    largest = std::max({largest, zero - type.lowest, type.highest - zero});
  }
  return largest;
}

}  // namespace

bool sums_fit_pairs(const Problem& problem, Dim depth) {
  if (!is_integer(problem.input(0).dtype) || !is_integer(problem.input(1).dtype)) return false;
  const double a = largest_magnitude(problem.input(0));
  const double b = largest_magnitude(problem.input(1));
  return std::max(a, b) <= INT16_MAX && a * b * static_cast<double>(depth) <= INT32_MAX;
}

}  // namespace ulpbench::openmp

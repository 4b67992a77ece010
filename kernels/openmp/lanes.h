// Which arithmetic a product of two operands gets. Sums of integers are exact in all of them.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// What a lane of the operands holds.
enum class Lanes : uint8_t { plain, pairs, quads, small_quads };

/// Whether a conv's or matmul's two operands are both integers, so that their sums must be exact.
inline bool multiplies_integers(const Problem& problem) {
  return is_integer(problem.input(0).dtype) && is_integer(problem.input(1).dtype);
}

/// Whether each channel of a convolution has one filter of its own.
inline bool is_depthwise(Dim groups, const Shape& weights) {
  return groups > 1 && weights[0] == groups && weights[1] == 1;
}

/// Whether it multiplies integers whose scales have one value over each sum, and so can wait until after it.
bool postpones_scales(const Problem& problem);

/// Whether A can be u8 with one zero point, and B s8 with none.
bool fits_quads(const Problem& problem);

Lanes lanes_for(const Problem& problem);

/// Whether a layer that multiplies integers can keep its sums exact without f64.
bool sums_exactly_without_f64(const Problem& problem);

/// Whether both operands are bf16, and the CPU multiplies pairs of those.
bool fits_brain_pairs(const Problem& problem);

/// Those products flush subnormal numbers. This adds a step that looks at the data, and then runs the steps
/// that one of the two adds. A is read `run` elements at a time.
void add_brain_pairs(Dim run, const std::function<void()>& in_pairs, const std::function<void()>& in_f32,
                     Plan<float>& plan);

/// The value of an operand's zero point, which has at most one.
int32_t only_zero_point(const Operand& operand);

}  // namespace ulpbench::openmp

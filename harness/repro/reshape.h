// Changes to the sizes in a case whose sources are all literal values. Layouts, values and dependent
// tensors follow along. The result may be invalid; the shrinker validates it.
#pragma once

#include "harness/suite/case.h"

namespace ulpbench {

/// Which part of an axis survives when it is cut.
enum class Keep : uint8_t { start, end };

/// Which of the other inputs change on the same axis, counted from the end, even if they need not.
enum class Along : uint8_t { none, equals, in_proportion };

/// The numbers in a problem that count something: the inputs' dimensions, then the layer's integer
/// parameters.
std::vector<Dim> sizes_in(const Problem& problem);

/// Sets one of those, and scales as few others along as leave the layer valid. Changes nothing if there is
/// no way.
void change_size(Case& draft, size_t which, Dim size, Along along, Keep keep);

/// Removes an axis of size 1 from the first input, and from whatever else has it.
void drop_axis(Case& draft, Dim axis);

/// Gives the operand another shape of the same rank.
void resize_operand(Case& draft, Operand& operand, const Shape& shape, Keep keep = Keep::start,
                    Dim groups = 0);
void resize_parameter(Case& draft, Tensor& scale_or_zero_point, const Shape& shape, Keep keep = Keep::start);

/// Brings the outputs and the post-ops' inputs into line with the inputs and parameters.
void refit_outputs(Case& draft, Keep keep = Keep::start);

/// For a layout given by strides: the unused elements before each axis starts again, innermost first.
Dims gaps_of(const Layout& layout);
/// The layout with its order of axes, but this shape and these gaps.
Layout with_gaps(const Layout& layout, const Shape& shape, const Dims& gaps);

}  // namespace ulpbench

// What makes a problem valid, whether it comes from a file or from code. Each of these throws InvalidInput.
#pragma once

#include "reference/layers/problem.h"

namespace ulpbench {

constexpr size_t kMaxInputs = 1000;
constexpr size_t kMaxPostOps = 1000;

/// The draft with each tensor named for its role, an entry for each port, and a row-major layout where it has
/// none.
Problem validated(Problem draft);

/// The values of its scales, indices and lengths, where `values` has them.
void require_valid_values(const Problem& problem, const ValuesByName& values);

/// The same without the scales.
void require_valid_indices(const Problem& problem, const ValuesByName& values);

// The parts of validated(), for a reader that says where in its file a fault lies.
void complete_inputs(Problem& problem);
/// How many of the stated blocks lie along each axis.
Shape block_counts(const Operand& operand);
void require_blocks_fit(const Shape& parameter, const Operand& operand);
void require_post_op_input(const Operand& input, const Problem& problem);

}  // namespace ulpbench

// Between a layer's problem and that of its backward pass.
#pragma once

#include "reference/layers/problem.h"

namespace ulpbench {

bool has_gradient(const Layer& layer);
/// Throws InvalidInput unless it has.
void require_gradient(const Layer& layer);

/// The backward pass of each layer that has one, with its default parameters.
const std::vector<Layer>& backward_layers();

/// As a case states them: by the forward layer's outputs and inputs, and empty where there is none.
struct Gradients {
  std::vector<std::optional<Operand>> of_outputs;
  std::vector<std::optional<Operand>> of_inputs;

  /// Given for the first output, and wanted for each float input that has one; all in row-major f32. The
  /// problem's inputs must be valid.
  static Gradients usual(const Problem& forward);
  static Gradients in(const Problem& backward);
};

/// A draft, for validated(). It ignores the forward problem's outputs. Throws InvalidInput.
Problem backward_problem(Problem forward, Gradients gradients);

/// With its first output in row-major f32, and no buffer for that.
Problem forward_problem(Problem backward);

inline const Backward* backward_in(const Problem& problem) { return std::get_if<Backward>(&problem.layer); }

/// Such as input_1, or output_gradient_0.
std::string input_name(const Layer& layer, size_t input);

}  // namespace ulpbench

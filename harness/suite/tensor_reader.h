#pragma once

#include "harness/suite/case.h"
#include "harness/support/json_node.h"

namespace ulpbench {

/// Reads a case's tensors, and notes in the case the sources that they state.
class TensorReader {
 public:
  explicit TensorReader(Case& owner) : case_(owner) {}

  /// `groups` is above 0 for the weights of a convolution.
  Operand read_input(const Node& node, std::string name, const Port& port = {});

  /// `output` comes with its name, its shape, and the dtype and layout to use unless `node` states others.
  Operand read_output(const Node& node, Operand output, Dim groups = 0);

  /// An input that has its name and its shape already.
  Operand read_output_gradient(const Node& node, Operand gradient);

 private:
  Operand read_shaped(const Node& node, Operand operand, Dim groups);
  void read_quantization(const Node& node, Operand& operand);
  Tensor read_parameter(const Node& node, const Operand& operand, Tensor parameter);
  void read_source(const Node& node, const Tensor& tensor);

  Case& case_;
};

}  // namespace ulpbench

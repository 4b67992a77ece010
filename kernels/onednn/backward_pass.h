#pragma once

#include "kernels/onednn/program.h"

namespace ulpbench::onednn {

/// A backward problem's tensors, by the inputs of its forward layer.
class BackwardPass {
 public:
  /// Throws NotAvailable if a tensor that takes part is of a type that no backward primitive takes.
  explicit BackwardPass(Program& to_build);

  Program& program;

  [[nodiscard]] bool wants(size_t input) const { return layer_.wants(input); }
  /// Of an input that is wanted.
  [[nodiscard]] const Operand& gradient(size_t input) const;
  [[nodiscard]] const Operand& output_gradient() const;
  /// Of a layer with several outputs, whose gradients may be absent.
  [[nodiscard]] std::optional<Memory> output_gradient(size_t output) const;

  /// The first input, the output's gradient and the input's.
  struct Flow {
    Memory x;
    Memory dy;
    Memory dx;
  };
  /// For the primitives that want the three in one layout and do not choose it: those that are `any` follow
  /// the first that is not. An unwanted dx is scratch, and dx stands in for an x that is not read.
  [[nodiscard]] Flow flow() const;

 private:
  const Backward& layer_;
};

/// A tensor in the forward product that is only a hint. That must exist, whatever the gradients' types and
/// layouts.
inline Desc hinted(const Memory& tensor, const Memory& dy) {
  return {tensor.dims(), type_of(dy.desc), dnnl::memory::format_tag::any};
}

}  // namespace ulpbench::onednn

// Post-ops, scales, zero points and the math mode, as primitive attributes and their run-time arguments.
#pragma once

#include "kernels/onednn/program.h"

namespace ulpbench::onednn {

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

struct Reduction {
  dnnl::algorithm algorithm;
  std::string_view name;       ///< In benchdnn.
  std::optional<float> power;  ///< Of a norm.
  float epsilon = 0;
};

/// A bit for each axis along which a tensor of this shape varies.
int mask_of(const Shape& shape);
std::optional<Reduction> reduction_for(const Reduce& reduce);
std::optional<Eltwise> eltwise_for(const Unary& unary);
Eltwise required_eltwise(const Unary& unary);
/// oneDNN's pow takes its exponent as a number.
Eltwise power_of(const Operand& exponent);
inline Eltwise times(float factor) { return {dnnl::algorithm::eltwise_linear, factor}; }
std::optional<dnnl::algorithm> binary_for(Binary::Op op);
dnnl::algorithm required_binary(const Binary& binary, bool on_bools = false);

/// The f32 scale of a tensor, which a sum takes as a number; 1 if it has none.
float scale_as_number(const Operand& operand, Program& program);

/// oneDNN calls a convolution or matmul of other types invalid rather than unimplemented.
void need_accumulator(Type source, Type weights, Type destination);

/// An operand as one of the primitive's arguments.
struct Quantized {
  int argument;
  const Operand& operand;
  /// The operand's shape and those of its scale and zero point, in the primitive's own axes.
  std::function<Shape(const Shape&)> in_primitive_axes = [](const Shape& shape) { return shape; };
  /// For weights, a bit for each of those axes that makes up the output's channels.
  int per_channel_mask = 0;
};

class Attributes {
 public:
  explicit Attributes(Program& program);

  /// The source, the weights and the case's math mode. Returns whether a bias may go to the primitive
  /// itself; if not, it must be the first post-op. `channel_axis` is the output's.
  bool bind_contraction(const Quantized& source, const Quantized& weights, int channel_axis);
  /// For a primitive that scales its one input and its output. It comes after any post-ops.
  void bind_conversion(const Operand& source, const Quantized& destination);
  /// A scale on one of several sources.
  void bind_source_scale(int argument, const Operand& source);
  void bind_math_mode(bool integer_weights = false);

  void append(const Eltwise& eltwise);
  void append(dnnl::algorithm binary, const Memory& operand);
  /// The case's post-ops. `in_primitive_axes` takes a shape of the output's rank.
  void append_post_ops(const std::function<Shape(const Shape&)>& in_primitive_axes = std::identity());
  /// Comes last.
  void bind_output(const Quantized& output);

  [[nodiscard]] const Attr& get();
  /// `inputs` and the arguments that the attributes need.
  [[nodiscard]] Arguments with(Arguments inputs) const;

 private:
  /// Repeats in the script, if there is one, a call on the attributes or on their post-ops.
  template <class... Args>
  void note(std::string_view method, const Args&... arguments);
  void bind_scale(const Quantized& each);
  void bind_zero_point(const Quantized& each);
  void bind_accumulation_mode();
  void append_sum(const Operand& addend);
  void append_prelu(const Operand& slopes, const Shape& shape);

  Program& program_;
  Attr attr_;
  dnnl::post_ops post_ops_;
  std::string post_ops_name_;
  Arguments arguments_;
};

}  // namespace ulpbench::onednn

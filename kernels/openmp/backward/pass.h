// One overload of add_gradients for each layer. Each element of a gradient is summed by one thread, in an
// order that the shapes fix, so results repeat.
#pragma once

#include "kernels/openmp/layers.h"

namespace ulpbench::openmp {

/// The plan of a backward pass. Some output's gradient has elements.
class Pass {
 public:
  Pass(const Backward& backward, Plan<float>& steps) : plan(steps), layer(backward) {}

  Plan<float>& plan;
  const Backward& layer;

  [[nodiscard]] View input(size_t index) const { return plan.input(index); }
  [[nodiscard]] const Shape& shape(size_t input) const { return plan.problem.input(input).shape; }
  [[nodiscard]] const std::optional<Operand>& given(size_t output = 0) const {
    return plan.problem.inputs[layer.forward_inputs() + output];
  }
  [[nodiscard]] View dy(size_t output = 0) const { return View::of(given(output).value()); }

  /// Whether it is wanted, and has elements.
  [[nodiscard]] bool wants(size_t input) const {
    return layer.wants(input) && element_count(shape(input)) > 0;
  }
  [[nodiscard]] const Operand& wanted(size_t input) const {
    return plan.problem.outputs[layer.output_for(input).value()];
  }
  [[nodiscard]] View gradient(size_t input) const { return View::of(wanted(input)); }
  /// Where to write it densely, with its axes in that order.
  [[nodiscard]] float* gradient_in_order(size_t input, const Dims& order) const {
    return plan.result(plan.output_preferring(layer.output_for(input).value(), order));
  }

  [[nodiscard]] Stage with(Binary::Op op, double number) const {
    return binary_stage(op, plan.scalar(number));
  }
  /// A new array, laid out like `like`, which has the shape that all else broadcasts to.
  [[nodiscard]] View computed(const View& source, Stages stages, const View& like) const;
  /// The sums over the axes that `shape` has only one of.
  [[nodiscard]] View summed(const View& terms, const Shape& shape, Reduce::Op op = Reduce::Op::sum) const;
  /// Sums over the axes along which the destination broadcasts.
  void add_sums(const View& terms, const View& destination, Stages then = {}) const;
  /// If it is wanted: the sums of terms that have the shape of `like`.
  void give(size_t input, const View& source, Stages stages, const View& like) const;
  void give_zeros(size_t input) const { plan.add(plan.scalar(0), {}, gradient(input)); }

  /// The forward layer's problem, whose result goes to an array laid out like its gradient.
  [[nodiscard]] Problem forward_problem() const;
  /// From the forward pass.
  [[nodiscard]] View saved_result() const;
  /// For a layer that is its own transpose, given these parameters.
  void give_by_layer(const Layer& transpose) const { add_kernel({transpose, {given()}, {wanted(0)}}, plan); }
};

/// For each coordinate of an axis, the coordinates of dy that add to it, and their weights.
using Readers = std::vector<std::vector<std::pair<Dim, float>>>;

/// Adds a step that collects a dense [outer, coordinates of dy, inner] into a dense [outer, readers, inner].
void add_collecting(const float* dy, const std::array<Dim, 3>& shape, std::function<Readers()> readers,
                    float* dx, Plan<float>& plan);
/// `place(i)` is the coordinate that i read.
Readers readers_by_place(Dim size, Dim count, const std::function<Dim(Dim)>& place);

void add_gradients(const Unary& unary, const Pass& pass);
void add_gradients(const Binary& binary, const Pass& pass);
void add_gradients(const Where& where, const Pass& pass);
void add_gradients(const Conv& conv, const Pass& pass);
void add_gradients(const ConvTranspose& conv, const Pass& pass);
void add_gradients(const MatMul& matmul, const Pass& pass);
void add_gradients(const Gemm& gemm, const Pass& pass);
void add_gradients(const GroupedMatMul& matmul, const Pass& pass);
void add_gradients(const Pool& pool, const Pass& pass);
void add_gradients(const Reduce& reduce, const Pass& pass);
void add_gradients(const Softmax& softmax, const Pass& pass);
void add_gradients(const CumSum& running, const Pass& pass);
void add_gradients(const LayerNorm& norm, const Pass& pass);
void add_gradients(const GroupNorm& norm, const Pass& pass);
void add_gradients(const BatchNorm& norm, const Pass& pass);
void add_gradients(const Lrn& lrn, const Pass& pass);
void add_gradients(const Reorder& reorder, const Pass& pass);
void add_gradients(const Cast& cast, const Pass& pass);
void add_gradients(const Reshape& reshape, const Pass& pass);
void add_gradients(const Transpose& transpose, const Pass& pass);
void add_gradients(const Expand& expand, const Pass& pass);
void add_gradients(const Concat& concat, const Pass& pass);
void add_gradients(const Slice& slice, const Pass& pass);
void add_gradients(const Trilu& trilu, const Pass& pass);
void add_gradients(const Shuffle& shuffle, const Pass& pass);
void add_gradients(const Pad& pad, const Pass& pass);
void add_gradients(const Tile& tile, const Pass& pass);
void add_gradients(const Resize& resize, const Pass& pass);
void add_gradients(const Gather& gather, const Pass& pass);
void add_gradients(const GatherElements& gather, const Pass& pass);
void add_gradients(const GatherNd& gather, const Pass& pass);
void add_gradients(const ScatterElements& scatter, const Pass& pass);
void add_gradients(const TopK& top, const Pass& pass);
void add_gradients(const Lstm& lstm, const Pass& pass);
void add_gradients(const Attention& attention, const Pass& pass);

}  // namespace ulpbench::openmp

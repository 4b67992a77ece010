// One overload of evaluate for each layer. Each returns the layer's outputs, or at least those wanted.
#pragma once

#include "reference/naive/functions.h"
#include "reference/naive/reference.h"
#include "reference/support/parallel.h"

namespace ulpbench::naive {

struct Context {
  std::vector<std::optional<Input>> inputs;
  Shapes output_shapes;
  Evaluation evaluation;
  Math math;
  const Arithmetic& arithmetic;
  DType output_type = DType::f32;
  size_t outputs_wanted = 1;
  /// In a backward pass, the type of the forward result, which is that of its gradient.
  DType saved_type = DType::f32;
  Functions functions{arithmetic};

  /// For another layer, which is a step of this one.
  [[nodiscard]] Context for_part(std::vector<std::optional<Input>> operands, Shapes shapes) const {
    return {std::move(operands), std::move(shapes), evaluation, math, arithmetic, DType::f32, 1, saved_type};
  }
  [[nodiscard]] const Input& input(size_t index) const { return inputs.at(index).value(); }
  [[nodiscard]] const Shape& output_shape() const { return output_shapes.front(); }
  [[nodiscard]] InputShapes input_shapes() const {
    InputShapes shapes;
    for (const auto& each : inputs) shapes.push_back(each ? std::optional(each->shape) : std::nullopt);
    return shapes;
  }
  [[nodiscard]] Sum sum() const { return Sum(evaluation.bound); }
  /// For the operands of a dot product, as `math` allows.
  [[nodiscard]] MayRound may_round_factors() const { return {Format::of(math), evaluation.draw}; }
  /// For what a layer computes on its way, if its data is of this type.
  [[nodiscard]] MayRound may_round_like(DType dtype) const {
    return {traits(dtype).bits == 16 ? std::optional(Format::of(dtype)) : std::nullopt, evaluation.draw};
  }
};

/// Roughly the nanoseconds that one element of Real arithmetic takes, for parallel_for.
constexpr Dim kElementCost = 20;

/// A layer's only output. A braced list would copy it.
inline Arrays only(Array y) {
  Arrays outputs;
  outputs.push_back(std::move(y));
  return outputs;
}

/// The array whose element at each position is `element(position)`, which reads `reads` inputs.
template <class Element>
Array tabulate(const Shape& shape, Dim reads, const Element& element) {
  Array y(shape);
  parallel_for(y.size(), kElementCost * (reads + 1),
               [&](Dim position) { y.set(position, element(position)); });
  return y;
}

/// Replaces each element by `change(element, position)`, and its alternatives too.
template <class Change>
void update(Array& y, const Change& change) {
  parallel_for(y.size(), kElementCost, [&](Dim position) {
    y.set(position, change(y[position], position));
    for (Real& alternative : y.alternatives.at(position)) alternative = change(alternative, position);
  });
}

/// The same. Where an element may be either zero, and that is a pole of `change`, each zero gives a right
/// result.
template <class Change>
void update_across_poles(Array& y, const Change& change) {
  for (Dim i = 0; i < y.size() && !y.alternatives.are_ends && !y.alternatives.distinct; ++i) {
    const Real x = y[i];
    if (x.error == 0 || !x.is_exact() || change(x, i).bounded() || !y.alternatives.at(i).empty()) continue;
    y.set(i, {x.value});
    y.alternatives.set(i, std::array{Real{-x.value}});
  }
  update(y, change);
}

Real apply(const Unary& unary, Real x, const Functions& functions = {});
Real apply(const Binary& binary, Real a, Real b, const Functions& functions = {});

/// Replaces a row by its softmax, or by the logarithm of that.
void softmax_row(std::span<Real> row, bool logarithm, const Context& context);

/// By the layer's formula, or by its parts.
Arrays evaluate_layer(const Layer& layer, const Context& context);

Arrays evaluate(const Backward& backward, const Context& context);
Arrays evaluate(const Unary& unary, const Context& context);
Arrays evaluate(const Binary& binary, const Context& context);
Arrays evaluate(const Conv& conv, const Context& context);
Arrays evaluate(const ConvTranspose& conv, const Context& context);
Arrays evaluate(const MatMul& matmul, const Context& context);
Arrays evaluate(const Gemm& gemm, const Context& context);
Arrays evaluate(const Pool& pool, const Context& context);
Arrays evaluate(const Softmax& softmax, const Context& context);
Arrays evaluate(const LayerNorm& norm, const Context& context);
Arrays evaluate(const GroupNorm& norm, const Context& context);
Arrays evaluate(const BatchNorm& norm, const Context& context);
Arrays evaluate(const Lrn& lrn, const Context& context);
Arrays evaluate(const Reduce& reduce, const Context& context);
Arrays evaluate(const Reorder& reorder, const Context& context);
Arrays evaluate(const Pad& pad, const Context& context);
Arrays evaluate(const Transpose& transpose, const Context& context);
Arrays evaluate(const Expand& expand, const Context& context);
Arrays evaluate(const Concat& concat, const Context& context);
Arrays evaluate(const Slice& slice, const Context& context);
Arrays evaluate(const Reshape& reshape, const Context& context);
Arrays evaluate(const Resize& resize, const Context& context);
Arrays evaluate(const Lstm& lstm, const Context& context);
Arrays evaluate(const Attention& attention, const Context& context);
Arrays evaluate(const Where& where, const Context& context);
Arrays evaluate(const Cast& cast, const Context& context);
Arrays evaluate(const Tile& tile, const Context& context);
Arrays evaluate(const Shuffle& shuffle, const Context& context);
Arrays evaluate(const Trilu& trilu, const Context& context);
Arrays evaluate(const Gather& gather, const Context& context);
Arrays evaluate(const GatherElements& gather, const Context& context);
Arrays evaluate(const GatherNd& gather, const Context& context);
Arrays evaluate(const ScatterElements& scatter, const Context& context);
Arrays evaluate(const ArgExtreme& extreme, const Context& context);
Arrays evaluate(const TopK& top, const Context& context);
Arrays evaluate(const CumSum& running, const Context& context);
Arrays evaluate(const GroupedMatMul& matmul, const Context& context);

}  // namespace ulpbench::naive

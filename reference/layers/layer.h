// The set of layers, and what can be asked of any of them. Code elsewhere asks, and never tests which one it
// has.
#pragma once

#include "reference/layers/attention.h"
#include "reference/layers/backward.h"
#include "reference/layers/conv.h"
#include "reference/layers/elementwise.h"
#include "reference/layers/fused.h"
#include "reference/layers/indexing.h"
#include "reference/layers/language.h"
#include "reference/layers/lines.h"
#include "reference/layers/lstm.h"
#include "reference/layers/matmul.h"
#include "reference/layers/movement.h"
#include "reference/layers/norm.h"
#include "reference/layers/pool.h"
#include "reference/layers/recurrent.h"
#include "reference/layers/reduce.h"
#include "reference/layers/resize.h"

namespace ulpbench {

using Layer = std::variant<Conv, ConvTranspose, MatMul, Gemm, Pool, Softmax, BatchNorm, LayerNorm, GroupNorm,
                           Lrn, Unary, Binary, Reduce, Reorder, Pad, Transpose, Expand, Concat, Slice,
                           Reshape, Resize, Lstm, Attention, Where, Cast, Tile, Trilu, Gather, GatherElements,
                           GatherNd, ScatterElements, ArgExtreme, TopK, CumSum, GroupedMatMul,
                           RotaryEmbedding, CrossEntropy, Shuffle, Recurrent, Fused, Backward>;

struct Backward::Forward {
  Layer layer;
};

/// The layer itself, unless it is a backward pass.
inline const Layer& forward_of(const Layer& layer) {
  const auto* backward = std::get_if<Backward>(&layer);
  return backward != nullptr ? backward->forward().layer : layer;
}

const Layer& forward_of(Layer&&) = delete;

/// Every forward layer by name, with its default parameters.
const std::vector<Layer>& all_layers();

/// Also takes ONNX's operator names, and those of backward passes. Throws InvalidInput.
Layer find_layer(std::string_view name);
/// The same, but nothing for an unknown name.
const Layer* layer_called(std::string_view name);

std::string_view name_of(const Layer& layer);
Fields fields_of(Layer& layer);
Signature signature_of(const Layer& layer);

/// Whether it is a convolution or a matrix product, whose inputs are data, weights and a bias.
inline bool is_contraction(const Layer& layer) { return signature_of(layer).family == Family::product; }

/// For a convolution's weights, the groups that a layout may split off their first axis; otherwise 0.
inline Dim weight_groups(const Layer& layer, size_t input) { return signature_of(layer).port(input).groups; }

/// The shapes of all the layer's outputs. Throws InvalidInput unless the inputs and parameters are valid.
Shapes infer_shapes(const Layer& layer, const InputShapes& inputs);
/// Whether they are.
bool fits(const Layer& layer, const InputShapes& inputs);

// These take valid inputs.
/// For an input of indices or lengths.
std::optional<WholeRange> range_of(const Layer& layer, size_t input, const InputShapes& inputs);
/// For each axis of the output `y`, where its result involves no padding; empty if the layer has none.
AxisRanges interior_of(const Layer& layer, const InputShapes& inputs, const Shape& y);
/// Elements that are in no tensor, but that a kernel holds on the way.
double intermediates_of(const Layer& layer, const InputShapes& inputs);
/// Roughly, where it does not depend on the size of the data.
std::optional<double> result_rms(const Layer& layer, const InputShapes& inputs);
/// Sets the parameters whose defaults follow from the shapes.
void state_implied_parameters(Layer& layer, const InputShapes& inputs);

}  // namespace ulpbench

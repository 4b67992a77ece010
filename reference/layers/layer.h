// Layers are a closed set, so a back end that lacks an overload for a new one fails to compile.
#pragma once

#include "reference/layers/attention.h"
#include "reference/layers/conv.h"
#include "reference/layers/elementwise.h"
#include "reference/layers/lstm.h"
#include "reference/layers/matmul.h"
#include "reference/layers/movement.h"
#include "reference/layers/norm.h"
#include "reference/layers/pool.h"
#include "reference/layers/reduce.h"
#include "reference/layers/resize.h"

namespace ulpbench {

using Layer = std::variant<Unary, Binary, Conv, ConvTranspose, MatMul, Gemm, Pool, Softmax, LayerNorm,
                           GroupNorm, BatchNorm, Lrn, Reduce, Reorder, Pad, Transpose, Expand, Concat, Slice,
                           Reshape, Resize, Lstm, Attention>;

/// Every layer by name, with its default parameters.
const std::vector<Layer>& all_layers();

/// Also takes ONNX's operator names. Throws InvalidInput.
Layer find_layer(std::string_view name);

std::string_view name_of(const Layer& layer);
Fields fields_of(Layer& layer);
Signature signature_of(const Layer& layer);

/// Whether it is a convolution or a matrix product, whose inputs are data, weights and a bias.
inline bool is_contraction(const Layer& layer) {
  return std::holds_alternative<Conv>(layer) || std::holds_alternative<ConvTranspose>(layer) ||
         std::holds_alternative<MatMul>(layer) || std::holds_alternative<Gemm>(layer);
}

/// For a convolution's weights, the groups that a layout may split off their first axis; otherwise 0.
Dim weight_groups(const Layer& layer, size_t input);

/// The shapes of all the layer's outputs. Throws InvalidInput unless the inputs and parameters are valid.
Shapes infer_shapes(const Layer& layer, const InputShapes& inputs);

}  // namespace ulpbench

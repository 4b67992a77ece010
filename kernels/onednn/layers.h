// One overload of build for each layer that oneDNN has, and of build_backward for each backward pass. It adds
// the layer's primitives, or throws NotAvailable.
#pragma once

#include "kernels/onednn/attributes.h"
#include "kernels/onednn/backward_pass.h"
#include "kernels/onednn/window.h"

namespace ulpbench::onednn {

constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr auto kTraining = dnnl::prop_kind::forward_training;

void build(const Unary& unary, Program& program);
void build(const Binary& binary, Program& program);
void build(const Conv& conv, Program& program);
void build(const ConvTranspose& conv, Program& program);
void build(const MatMul& matmul, Program& program);
void build(const Gemm& gemm, Program& program);
void build(const Pool& pool, Program& program);
void build(const Softmax& softmax, Program& program);
void build(const LayerNorm& norm, Program& program);
void build(const GroupNorm& norm, Program& program);
void build(const BatchNorm& norm, Program& program);
void build(const Lrn& lrn, Program& program);
void build(const Reduce& reduce, Program& program);
void build(const Reorder& reorder, Program& program);
void build(const Transpose& transpose, Program& program);
void build(const Concat& concat, Program& program);
void build(const Slice& slice, Program& program);
void build(const Reshape& reshape, Program& program);
void build(const Resize& resize, Program& program);
void build(const Lstm& lstm, Program& program);
void build(const Recurrent& layer, Program& program);
void build(const Shuffle& shuffle, Program& program);
void build(const Attention& attention, Program& program);
void build(const Cast& cast, Program& program);
#if ULPBENCH_DNNL_AT_LEAST(3, 9)
void build(const Where& where, Program& program);
#endif

void build_backward(const Unary& unary, const BackwardPass& pass);
void build_backward(const Binary& binary, const BackwardPass& pass);
void build_backward(const Conv& conv, const BackwardPass& pass);
void build_backward(const ConvTranspose& conv, const BackwardPass& pass);
void build_backward(const MatMul& matmul, const BackwardPass& pass);
void build_backward(const Gemm& gemm, const BackwardPass& pass);
void build_backward(const Pool& pool, const BackwardPass& pass);
void build_backward(const Softmax& softmax, const BackwardPass& pass);
void build_backward(const LayerNorm& norm, const BackwardPass& pass);
void build_backward(const GroupNorm& norm, const BackwardPass& pass);
void build_backward(const BatchNorm& norm, const BackwardPass& pass);
void build_backward(const Lrn& lrn, const BackwardPass& pass);
void build_backward(const Shuffle& shuffle, const BackwardPass& pass);
void build_backward(const Resize& resize, const BackwardPass& pass);
void build_backward(const Lstm& lstm, const BackwardPass& pass);
void build_backward(const Recurrent& layer, const BackwardPass& pass);

/// Whether a gemm's backward pass is that of oneDNN's inner product.
bool is_inner_product(const Gemm& gemm, const Problem& backward);

/// For a gemm or a conv that is bound as one.
void add_inner_product(Program& program);
void add_inner_product_backward(const BackwardPass& pass);

// For softmax, lrn and the norms.
void bind_post_ops_and_scale(Attributes& attributes, const Problem& problem);
inline void need_image(const Memory& x) {
  need(rank(x.dims()) <= 5, "oneDNN normalizes tensors of at most five axes");
}

// Primitives that several layers use.
void add_eltwise(const Eltwise& eltwise, const Memory& x, const Memory& y, Program& program,
                 Program::Role role = Program::Role::main);
Memory zeros(const Shape& shape, Type type, Program& program);
/// The cells' tensors go by their DNNL_ARG_ numbers, and so do their gradients. Optional ones may be absent.
void add_cells(const Recurrent& layer, Arguments inputs, Arguments outputs, Program& program);
void add_cells_backward(const Recurrent& layer, Arguments inputs, const Arguments& gradients,
                        Program& program);
void add_softmax(dnnl::algorithm algorithm, Dim axis, const Memory& x, const Memory& y,
                 Attributes& attributes, Program& program);
void add_matmul(const Memory& a, const Memory& b, const std::optional<Memory>& bias, const Memory& y,
                Attributes& attributes, Program& program);
/// Undoes a broadcast: sums over the axes where `sum`, which has the same rank, has size 1.
void add_sum(const Memory& terms, const Memory& sum, Program& program);

}  // namespace ulpbench::onednn

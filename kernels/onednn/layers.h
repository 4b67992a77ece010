// One overload of build for each layer that oneDNN has. It adds the layer's primitives, or throws
// NotAvailable.
#pragma once

#include "kernels/onednn/attributes.h"
#include "kernels/onednn/window.h"

namespace ulpbench::onednn {

constexpr auto kInference = dnnl::prop_kind::forward_inference;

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
void build(const Attention& attention, Program& program);
void build(const Cast& cast, Program& program);
#if ULPBENCH_DNNL_AT_LEAST(3, 9)
void build(const Where& where, Program& program);
#endif

// Primitives that several layers use.
void add_eltwise(const Eltwise& eltwise, const Memory& x, const Memory& y, Program& program,
                 Program::Role role = Program::Role::main);
void add_softmax(dnnl::algorithm algorithm, Dim axis, const Memory& x, const Memory& y,
                 Attributes& attributes, Program& program);
void add_matmul(const Memory& a, const Memory& b, const std::optional<Memory>& bias, const Memory& y,
                Attributes& attributes, Program& program);

}  // namespace ulpbench::onednn

// One overload of build for each layer. It adds the layer's steps to the plan.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

// clang-format off
template <class T> void build(const Unary& unary, Plan<T>& plan);
template <class T> void build(const Binary& binary, Plan<T>& plan);
template <class T> void build(const Conv& conv, Plan<T>& plan);
template <class T> void build(const ConvTranspose& conv, Plan<T>& plan);
template <class T> void build(const MatMul& matmul, Plan<T>& plan);
template <class T> void build(const Gemm& gemm, Plan<T>& plan);
template <class T> void build(const Pool& pool, Plan<T>& plan);
template <class T> void build(const Softmax& softmax, Plan<T>& plan);
template <class T> void build(const LayerNorm& norm, Plan<T>& plan);
template <class T> void build(const GroupNorm& norm, Plan<T>& plan);
template <class T> void build(const BatchNorm& norm, Plan<T>& plan);
template <class T> void build(const Lrn& lrn, Plan<T>& plan);
template <class T> void build(const Reduce& reduce, Plan<T>& plan);
template <class T> void build(const Reorder& reorder, Plan<T>& plan);
template <class T> void build(const Pad& pad, Plan<T>& plan);
template <class T> void build(const Transpose& transpose, Plan<T>& plan);
template <class T> void build(const Expand& expand, Plan<T>& plan);
template <class T> void build(const Concat& concat, Plan<T>& plan);
template <class T> void build(const Slice& slice, Plan<T>& plan);
template <class T> void build(const Reshape& reshape, Plan<T>& plan);
template <class T> void build(const Resize& resize, Plan<T>& plan);
template <class T> void build(const Lstm& lstm, Plan<T>& plan);
template <class T> void build(const Attention& attention, Plan<T>& plan);
template <class T> void build(const Where& where, Plan<T>& plan);
template <class T> void build(const Cast& cast, Plan<T>& plan);
template <class T> void build(const Tile& tile, Plan<T>& plan);
template <class T> void build(const Shuffle& shuffle, Plan<T>& plan);
template <class T> void build(const Trilu& trilu, Plan<T>& plan);
template <class T> void build(const Gather& gather, Plan<T>& plan);
template <class T> void build(const GatherElements& gather, Plan<T>& plan);
template <class T> void build(const GatherNd& gather, Plan<T>& plan);
template <class T> void build(const ScatterElements& scatter, Plan<T>& plan);
template <class T> void build(const ArgExtreme& extreme, Plan<T>& plan);
template <class T> void build(const TopK& top, Plan<T>& plan);
template <class T> void build(const CumSum& running, Plan<T>& plan);
template <class T> void build(const GroupedMatMul& matmul, Plan<T>& plan);
template <class T> void build(const RotaryEmbedding& rotary, Plan<T>& plan);
template <class T> void build(const CrossEntropy& loss, Plan<T>& plan);
// clang-format on
void build(const Backward& backward, Plan<float>& plan);

/// For a composition: a kernel for each of its parts, one after the other.
template <class T>
void add_parts(Plan<T>& plan);

template <class T>
void build(const Recurrent& /*layer*/, Plan<T>& plan) {
  add_parts(plan);
}

/// A float array as an operand of another problem. The view is strided.
Operand operand_of(const View& view);

/// Adds the kernel of another problem as a step.
template <class T>
void add_kernel(Problem problem, Plan<T>& plan);

/// `output` has the input's rank.
template <class T>
void add_reduction(Reduce::Op op, const View& input, Stages post_ops, const View& output, Plan<T>& plan);

Prepared prepare_kernel(const Problem& problem, Arena& arena);

#define ULPBENCH_INSTANTIATE_BUILD(LayerType)          \
  template void build(const LayerType&, Plan<float>&); \
  template void build(const LayerType&, Plan<double>&)

}  // namespace ulpbench::openmp

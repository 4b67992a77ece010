// C = A' B, on the microkernel of gemm.h. A weight's gradient is such a product, and its sum runs over the
// rows of both operands. A block of each is rearranged at a time, so neither is copied whole.
#pragma once

#include "kernels/openmp/gemm.h"

namespace ulpbench::openmp {

class TransposedProducts {
 public:
  /// C is dense, and has a row for each of the first `rows` columns of A. A row of B is made of the segments.
  TransposedProducts(Dim rows, Dim a_stride, const std::vector<simd::Segment>& segments, Arena& arena);

  [[nodiscard]] Dim tiles() const { return row_parts_ * std::ssize(column_parts_); }
  [[nodiscard]] Dim a_stride() const { return a_stride_; }
  [[nodiscard]] Dim size() const { return rows_ * columns_; }

  /// On this thread: one tile of C, over the rows of B that begin at these offsets, and as many of A.
  void run_tile(Dim tile, const Product<float>& product, std::span<const Dim> b_rows,
                bool accumulate = false) const;

 private:
  struct ColumnPart {
    Dim first;
    Dim count;
    std::vector<simd::Piece> pieces;
  };

  const simd::GemmRoutines<float>& kernel_ = simd::gemm<float>();
  Dim rows_;
  Dim columns_ = 0;
  Dim a_stride_;
  Dim row_parts_;
  std::vector<ColumnPart> column_parts_;
  Dims transposed_rows_;
  Dims c_offsets_;  ///< Of a strip.
  Dim buffer_size_ = 0;
  float* buffers_ = nullptr;  ///< For each thread, a block of A and then one of B.
};

/// Adds a step that runs products with consecutive results. Where they have few tiles, it splits their sums
/// too.
void add_transposed_products(const TransposedProducts& products, std::vector<Product<float>> batch,
                             Dims b_rows, Plan<float>& plan);

}  // namespace ulpbench::openmp

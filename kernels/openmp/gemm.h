// The one matrix product behind conv, matmul, lstm and attention.
//
// B is packed into panels one register tile wide, in blocks that fit the L2 cache. A strip of rows of A stays
// in L1 while the block streams past it, so A is never copied: its rows lie at any offsets, and each is a
// list of contiguous segments. That lets a convolution read its patches straight from the image.
#pragma once

#include "kernels/openmp/plan.h"
#include "kernels/openmp/simd/routines.h"

namespace ulpbench::openmp {

/// What all the products of a batch have in common.
struct ProductShape {
  Dims row_offsets;                     ///< Of each row of A.
  std::vector<simd::Segment> segments;  ///< Of a row of A, in the order of the rows of B.
  Dim columns;
  Dim b_row_stride;
  Dim b_column_stride;
  Dim c_row_stride;
};

/// Row offsets for a plain matrix.
Dims evenly_spaced(Dim count, Dim stride);

/// C = A B + bias
template <class T>
struct Product {
  const T* a;
  const T* b;
  T* c;
  const T* bias = nullptr;  ///< One value for each column.
};

/// When B is packed.
enum class Packing : uint8_t {
  by_block,  ///< Inside run(), a block at a time.
  ahead,     ///< By pack(), which the owner calls whenever B has changed.
};

template <class T>
class Products {
 public:
  Products(ProductShape shape, std::vector<Product<T>> batch, Packing packing, Plan<T>& plan);

  void pack() const;

  /// Calls `result.finish` on each completed piece of C.
  void run(const Result<T>& result = {}) const;

 private:
  /// Consecutive rows of B, and the segments of A that meet them.
  struct DepthBlock {
    Dim first = 0;
    Dim depth = 0;
    std::vector<simd::Segment> segments;
  };

  void cut_depth_blocks();
  void choose_parts();
  void pack_block(const T* b, Dim first_row, Dim depth, Dim first_column, Dim columns, T* panels) const;
  void run_task(Dim task, const Result<T>& result) const;

  const simd::GemmRoutines<T>& kernel_ = simd::gemm<T>();
  ProductShape shape_;
  std::vector<Product<T>> batch_;
  Dim rows_;
  Dim panels_;
  Dim depth_ = 0;
  std::vector<DepthBlock> blocks_;
  Dim row_parts_ = 1;
  Dim column_parts_ = 1;
  std::vector<T*> packed_b_;       ///< For each product, when packed ahead.
  std::vector<T*> block_buffers_;  ///< For each thread, when packed by block.
};

/// Adds a step that runs the products. With Packing::ahead, B is packed now.
template <class T>
void add_products(Plan<T>& plan, ProductShape shape, std::vector<Product<T>> batch, Packing packing,
                  const Result<T>& result) {
  Products<T> products(std::move(shape), std::move(batch), packing, plan);
  if (packing == Packing::ahead) products.pack();
  plan.add([products = std::move(products), result] { products.run(result); });
}

}  // namespace ulpbench::openmp

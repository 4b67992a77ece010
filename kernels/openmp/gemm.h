// The one matrix product behind conv, matmul, lstm and attention.
//
// B is packed into panels one register tile wide, in blocks that fit the L2 cache. A strip of rows of A stays
// in L1 while the block streams past it, so A is never copied: its rows lie at any offsets, and each is a
// list of contiguous segments. That lets a convolution read its patches straight from the image. Where A has
// too few rows to repay packing, B is read where it lies, a few whole rows at a time.
#pragma once

#include "kernels/openmp/plan.h"

namespace ulpbench::openmp {

/// Consecutive rows of A that meet the same rows of B. They stand for zeros at the others.
struct RowKind {
  Dim rows;
  std::vector<simd::Segment> segments;
};

/// What all the products of a batch have in common.
struct ProductShape {
  Dims row_offsets;                     ///< Of each row of A.
  std::vector<simd::Segment> segments;  ///< Of a row of A, in the order of the rows of B.
  Dim columns;
  Dim b_row_stride;
  Dim b_column_stride;
  Dim c_row_stride;
  /// In place of each product's B: one matrix of a narrow type, which is decoded a block at a time.
  std::optional<View> coded_b;
  /// If not empty, the rows are of these kinds, and `segments` only gives the depth.
  std::vector<RowKind> kinds;
  Dims c_offsets;  ///< Of each row of C, if they are not in A's order.
};

/// With up to this many rows of A, packing B costs more than it saves.
constexpr Dim kFewRows = 12;

/// The rows of a matrix to read side by side: no more than the hardware prefetches at once.
constexpr Dim kStreamedRows = 8;

/// Row offsets for a plain matrix.
Dims evenly_spaced(Dim count, Dim stride);

/// Half of the L2 cache: what a block may take, and leave room for the rest to pass through.
Dim block_bytes();

/// Whether so much data stays close enough for prefetching to cost more than it saves: twice the threads' L2.
bool is_near(Dim bytes);

/// C = A B + bias
template <class U, class T = simd::SumOf<U>>
struct Product {
  const simd::ElementOf<U>* a;
  const T* b;
  T* c;
  const T* bias = nullptr;  ///< One value for each column.
};

/// When B is packed.
enum class Packing : uint8_t {
  by_block,  ///< Inside run(), a block at a time.
  ahead,     ///< By pack(), which the owner calls whenever B has changed.
};

/// U is what a lane of the operands holds. B's strides, and every depth, count lanes.
template <class U>
class Products {
 public:
  using Element = simd::ElementOf<U>;
  using T = simd::SumOf<U>;

  Products(ProductShape shape, std::vector<Product<U>> batch, Packing packing, Arena& arena);

  void pack() const;

  /// On all threads. Calls `result.finish` on each completed piece of C.
  void run(const Result<T>& result = {}) const;

  /// On this thread: some rows of one product, with `a` for its A. The first of them goes to `c`.
  void run_rows(Dim item, const Element* a, Dim first_row, Dim rows, T* c) const;

 private:
  /// How the microkernel gets B.
  enum class Supply : uint8_t {
    packed_ahead,
    packed_by_block,
    streamed,  ///< Where it lies, for A has few rows.
    decoded,   ///< From `coded_b`, a block at a time.
  };

  /// Consecutive rows of B, and for each kind of row the segments that meet them.
  struct DepthBlock {
    Dim first = 0;
    Dim depth = 0;
    std::vector<std::vector<simd::Segment>> segments;
  };

  /// Where a kind of row lies, and which blocks it starts and ends with.
  struct Kind {
    Dim first_row;
    Dim end_row;
    Dim depth = 0;
    Dim first_block = 0;
    Dim last_block = 0;
  };

  /// Some rows and columns of one product.
  struct Part {
    Dim item;
    const Element* a;
    Dim first_row;
    Dim rows;
    T* c;
    Dim first_c_row;
    Dim first_column;
    Dim columns;
  };

  [[nodiscard]] Dim choose_fold() const;
  void cut_depth_blocks(Dim limit);
  /// The first row after that share of the work.
  [[nodiscard]] Dim row_after(Dim parts, Dim of) const;
  /// Returns the parts that the rows are split into.
  Dim choose_parts();
  void list_tasks(Dim row_parts);
  void allocate_packed(Arena& arena);
  [[nodiscard]] Part with_columns(Part part, Dim column_part) const;
  [[nodiscard]] const T* stored_block(const Part& part, const DepthBlock& block) const;
  [[nodiscard]] T* packed_block(const Part& part, const DepthBlock& block) const;
  void pack_block(const Part& part, const DepthBlock& block, T* panels) const;
  [[nodiscard]] simd::Panels<T> panels_for(const Part& part, const DepthBlock& block) const;
  void multiply_block(const Part& part, Dim block, const Result<T>& result) const;
  void multiply_rows(simd::Strips<U> strips, bool prefetches, const Result<T>* unfinished) const;
  void run_part(const Part& part, const Result<T>& result) const;

  const simd::GemmRoutines<U>& kernel_ = simd::gemm<U>();
  ProductShape shape_;
  std::vector<Product<U>> batch_;
  Dim rows_;
  Dim panels_;
  Supply supply_ = Supply::packed_ahead;
  Dim depth_ = 0;
  Dim fold_ = 1;
  bool is_near_ = false;
  std::vector<Kind> kinds_;
  std::vector<DepthBlock> blocks_;
  std::vector<Part> tasks_;
  Dim column_parts_ = 1;
  std::vector<T*> packed_b_;       ///< For each product, when packed ahead.
  Dims distinct_items_;            ///< The first product with each B.
  std::vector<T*> block_buffers_;  ///< For each thread, when packed by block.
};

/// Adds a step that runs the products. With Packing::ahead, B is packed now.
template <class U, class T>
void add_products(Plan<T>& plan, ProductShape shape, std::vector<Product<U>> batch, Packing packing,
                  const Result<simd::SumOf<U>>& result) {
  Products<U> products(std::move(shape), std::move(batch), packing, plan.arena);
  if (packing == Packing::ahead) products.pack();
  plan.add([products = std::move(products), result] { products.run(result); });
}

}  // namespace ulpbench::openmp

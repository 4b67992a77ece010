#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// numpy.matmul, plus a bias that broadcasts to the result.
///   A [batch..., M, K]   B [batch..., K, N]   ->   [batch..., M, N]
struct MatMul {
  /// The three shapes at one rank of 2 or more: a vector has become a row of A or a column of B.
  struct Matrices {
    Shape a;
    Shape b;
    Shape y;
  };

  static std::string_view name() { return "matmul"; }
  static Fields fields() { return {}; }
  static Signature signature() {
    return product_signature({{"A"}, {"B"}, bias_port("bias")}, Axes::rows, Layouts::row_major);
  }
  static Shapes output_shapes(const InputShapes& inputs);
  static double operations(const InputShapes& inputs, const Shape& output);

  static Matrices as_matrices(const Shape& a, const Shape& b);
};

/// alpha * A B + beta * C, on matrices that may be stored transposed. As in BLAS, a beta of 0 ignores C.
struct Gemm {
  float alpha = 1;
  float beta = 1;
  bool trans_a = false;
  bool trans_b = false;

  static std::string_view name() { return "gemm"; }
  Fields fields() { return {{"alpha", &alpha}, {"beta", &beta}, {"transA", &trans_a}, {"transB", &trans_b}}; }
  static Signature signature() {
    return product_signature({{"A"}, {"B"}, bias_port("C")}, Axes::rows, Layouts::row_major);
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;
};

/// Multiplies each row by the matrix of its own group, as a mixture of experts does.
///   A [M, K]   B [groups, K, N]   groups [M]   bias [groups, N]   ->   [M, N]
struct GroupedMatMul {
  static std::string_view name() { return "grouped_matmul"; }
  static Fields fields() { return {}; }
  static Signature signature();
  static Shapes output_shapes(const InputShapes& inputs);
  static double operations(const InputShapes& inputs, const Shape& output) {
    return MatMul::operations(inputs, output);
  }
  static std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs);
};

}  // namespace ulpbench

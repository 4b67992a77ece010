#include "reference/layers/matmul.h"

#include "reference/support/error.h"

namespace ulpbench {

MatMul::Matrices MatMul::as_matrices(const Shape& a, const Shape& b) {
  require(!a.empty() && !b.empty(), "inputs A and B need at least one axis each");
  const Shape right = rank(b) == 1 ? Shape{b[0], 1} : b;
  Matrices matrices{.a = with_rank(a, rank(right)), .b = with_rank(right, rank(a))};
  const Dim rows = rank(matrices.a) - 2;
  require(a.back() == matrices.b[rows], "input A {} has {} columns, but input B {} has {} rows", a, a.back(),
          b, matrices.b[rows]);
  matrices.y = within("batch axes of inputs A and B", [&] {
    return broadcast(sub_shape(matrices.a, 0, rows), sub_shape(matrices.b, 0, rows));
  });
  matrices.y.insert(matrices.y.end(), {matrices.a[rows], matrices.b.back()});
  return matrices;
}

Shapes MatMul::output_shapes(const InputShapes& inputs) {
  Shape y = as_matrices(*inputs[0], *inputs[1]).y;
  if (rank(*inputs[0]) == 1) y.erase(y.end() - 2);
  if (rank(*inputs[1]) == 1) y.pop_back();
  require_broadcasts_to("bias", inputs[2], y);
  return {y};
}

double MatMul::operations(const InputShapes& inputs, const Shape& output) {
  return operations_per_element(2 * static_cast<double>(inputs[0]->back()), output);
}

Shapes Gemm::output_shapes(const InputShapes& inputs) const {
  Shape a = *inputs[0];
  Shape b = *inputs[1];
  require(rank(a) == 2 && rank(b) == 2, "inputs A {} and B {} must be matrices", a, b);
  if (trans_a) std::swap(a[0], a[1]);
  if (trans_b) std::swap(b[0], b[1]);
  const Shape y = MatMul::as_matrices(a, b).y;
  require_broadcasts_to("C", inputs[2], y);
  return {y};
}

double Gemm::operations(const InputShapes& inputs, const Shape& output) const {
  return operations_per_element(2 * static_cast<double>((*inputs[0])[trans_a ? 0 : 1]), output);
}

Signature GroupedMatMul::signature() {
  return {.inputs = {{"A"},
                     {.name = "B", .role = Port::Role::weights, .is_table = true},
                     index_port("groups"),
                     bias_port("bias")},
          .axes = Axes::rows,
          .layouts = Layouts::row_major,
          .multiplies = true,
          .sums = true,
          .has_dot_products = true};
}

Shapes GroupedMatMul::output_shapes(const InputShapes& inputs) {
  const Shape& a = *inputs[0];
  const Shape& b = *inputs[1];
  require(rank(a) == 2 && rank(b) == 3 && b[0] > 0 && a[1] == b[1],
          "inputs A {} and B {} must be [M, K] and [groups, K, N], with at least one group", a, b);
  require_shape("groups", inputs[2], {a[0]});
  require_shape("bias", inputs[3], {b[0], b[2]});
  return {{a[0], b[2]}};
}

std::optional<WholeRange> GroupedMatMul::range_of(size_t input, const InputShapes& inputs) {
  if (input != 2) return std::nullopt;
  return WholeRange{"a group", 0, inputs[1]->front() - 1};
}

}  // namespace ulpbench

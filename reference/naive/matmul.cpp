#include "reference/naive/contraction.h"

namespace ulpbench::naive {
namespace {

/// A matrix inside an input, seen as `lines` rows or columns along which the sum runs.
struct Matrix {
  const Input& input;
  Dim first;
  Dim lines;
  Dim line_stride;
  Dim depth_stride;
  const Dims* chosen = nullptr;  ///< If set, only these lines.

  [[nodiscard]] Dim position(Dim line, Dim k) const {
    return first + (chosen != nullptr ? (*chosen)[line] : line) * line_stride + k * depth_stride;
  }

  /// Calls `visit(line, its elements)` for each line from `begin` until `end`.
  template <class Visit>
  void for_each(const Contraction& contraction, Dim begin, Dim end, Dim depth, const Visit& visit) const {
    // Neighbouring columns share their cache lines, so they are read together.
    const Dim most_at_once = line_stride == 1 && chosen == nullptr ? 16 : 1;
    std::vector<Code> band(depth * most_at_once);
    Dims positions(depth);
    Contraction::Row row;
    for (Dim line = begin; line < end; line += most_at_once) {
      const Dim width = std::min(most_at_once, end - line);
      for (Dim k = 0; k < depth; ++k)
        std::copy_n(&input.stored.codes[position(line, k)], width, &band[k * width]);
      for (Dim i = 0; i < width; ++i) {
        row.factors.values.resize(depth);
        for (Dim k = 0; k < depth; ++k) {
          positions[k] = position(line + i, k);
          row.factors.values[k] = decode(input.stored.dtype, band[k * width + i]);
        }
        contraction.interpret(input, positions, row);
        visit(line + i, row);
      }
    }
  }
};

/// Calls `store(m, n, row m of a, column n of b)` for each element of the product.
template <class Store>
void multiply(const Contraction& contraction, const Matrix& a, const Matrix& b, Dim depth,
              const Store& store) {
  std::vector<Contraction::Row> rows(a.lines);
  parallel_ranges(a.lines, depth * 4, [&](Dim begin, Dim end) {
    a.for_each(contraction, begin, end, depth, [&](Dim m, const Contraction::Row& row) { rows[m] = row; });
  });
  parallel_ranges(b.lines, depth * 4 + a.lines * (depth / 2 + kElementCost), [&](Dim begin, Dim end) {
    b.for_each(contraction, begin, end, depth, [&](Dim n, const Contraction::Row& column) {
      for (Dim m = 0; m < a.lines; ++m) store(m, n, rows[m], column);
    });
  });
}

}  // namespace

Arrays evaluate(const MatMul& /*matmul*/, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const auto& bias = context.inputs[2];
  const MatMul::Matrices shapes = MatMul::as_matrices(a.shape, b.shape);
  const Dim batch_axes = rank(shapes.y) - 2;
  const Dim rows = shapes.y[batch_axes];
  const Dim columns = shapes.y.back();
  const Dim depth = shapes.a.back();
  const Shape batch = sub_shape(shapes.y, 0, batch_axes);
  const bool scales_factor_out = a.scale.count_along(rank(a.shape) - 1) == 1 &&
                                 b.scale.count_along(std::max<Dim>(rank(b.shape) - 2, 0)) == 1;
  const Contraction contraction(a, b, scales_factor_out, context);

  Array y(context.output_shape());
  const auto multiply_item = [&](Dim item) {
    const Dim item_of_a = broadcast_position(item, batch, sub_shape(shapes.a, 0, batch_axes));
    const Dim item_of_b = broadcast_position(item, batch, sub_shape(shapes.b, 0, batch_axes));
    multiply(contraction, {a, item_of_a * rows * depth, rows, depth, 1},
             {b, item_of_b * depth * columns, columns, 1, columns}, depth,
             [&](Dim m, Dim n, const auto& row, const auto& column) {
               const Dim position = (item * rows + m) * columns + n;
               y[position] = contraction.dot(
                   row, column, bias ? std::optional(bias->broadcast(position, y.shape)) : std::nullopt);
             });
  };
  parallel_for(element_count(batch), rows * columns * (depth / 2 + kElementCost), multiply_item);
  return only(std::move(y));
}

Arrays evaluate(const Gemm& gemm, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const auto& c = context.inputs[2];
  Array y(context.output_shape());
  const Dim rows = y.shape[0];
  const Dim columns = y.shape[1];
  const Dim depth = a.shape[gemm.trans_a ? 0 : 1];
  const bool scales_factor_out =
      a.scale.count_along(gemm.trans_a ? 0 : 1) == 1 && b.scale.count_along(gemm.trans_b ? 1 : 0) == 1;
  const Contraction contraction(a, b, scales_factor_out, context);

  multiply(contraction, gemm.trans_a ? Matrix{a, 0, rows, 1, rows} : Matrix{a, 0, rows, depth, 1},
           gemm.trans_b ? Matrix{b, 0, columns, depth, 1} : Matrix{b, 0, columns, 1, columns}, depth,
           [&](Dim m, Dim n, const auto& row, const auto& column) {
             const Dim position = m * columns + n;
             std::optional<Real> bias;
             if (c && gemm.beta != 0) bias = c->broadcast(position, y.shape);
             if (bias && gemm.beta != 1) bias = Real{gemm.beta} * *bias;
             y[position] = contraction.dot(row, column, bias, gemm.alpha);
           });
  return only(std::move(y));
}

Arrays evaluate(const GroupedMatMul& /*matmul*/, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const Input& groups = context.input(2);
  const auto& bias = context.inputs[3];
  const Dim depth = a.shape[1];
  const Dim columns = b.shape[2];
  const Contraction contraction(a, b, !a.scale && !b.scale, context);
  std::map<Dim, Dims> rows_by_group;
  for (Dim m = 0; m < a.shape[0]; ++m) rows_by_group[static_cast<Dim>(groups[m].value)].push_back(m);

  Array y(context.output_shape());
  for (const auto& entry : rows_by_group) {
    const Dim group = entry.first;
    const Dims& rows = entry.second;
    multiply(contraction, {a, 0, std::ssize(rows), depth, 1, &rows},
             {b, group * depth * columns, columns, 1, columns}, depth,
             [&](Dim m, Dim n, const auto& row, const auto& column) {
               Real& result = y[rows[m] * columns + n] = contraction.dot(
                   row, column, bias ? std::optional((*bias)[group * columns + n]) : std::nullopt);
               if (groups[rows[m]].error != 0) result.error = kNotJudged;
             });
  }
  return only(std::move(y));
}

}  // namespace ulpbench::naive

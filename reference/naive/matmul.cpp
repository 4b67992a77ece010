#include "reference/naive/contraction.h"
#include "reference/naive/gradient.h"
#include "reference/support/clones.h"

namespace ulpbench::naive {
namespace {

constexpr Dim kColumnsInCacheLine = 16;

/// `count` offsets that lie `stride` apart, from each of `firsts`.
Dims strided(const Dims& firsts, Dim count, Dim stride) {
  Dims offsets;
  offsets.reserve(firsts.size() * count);
  for (const Dim first : firsts) {
    for (Dim i = 0; i < count; ++i) offsets.push_back(first + i * stride);
  }
  return offsets;
}

ULPBENCH_ALSO_FOR_WIDE_VECTORS void decode_all(DType dtype, std::span<const Code> codes, double* values) {
  if (dtype == DType::f32) {
    for (size_t i = 0; i < codes.size(); ++i) values[i] = decode(DType::f32, codes[i]);
  } else {
    for (size_t i = 0; i < codes.size(); ++i) values[i] = decode(dtype, codes[i]);
  }
}

/// A matrix inside an input, seen as rows or columns along which the sum runs.
struct Matrix {
  const Input& input;
  Dims lines;  ///< Where each begins.
  Dims terms;  ///< From there to each element.

  [[nodiscard]] Matrix transposed() const { return {input, terms, lines}; }

  /// Fills `rows` with the lines from `first` on.
  void read(const Contraction& contraction, Dim first, std::span<Contraction::Row> rows) const {
    const Dim depth = std::ssize(terms);
    const Dim count = std::ssize(rows);
    if (input.is_computed()) {
      for (Dim i = 0; i < count; ++i) rows[i] = contraction.computed_row(input, lines[first + i], terms);
      return;
    }
    // Neighbouring columns share their cache lines, so they are read together.
    const Dim most_at_once = lines.size() > 1 && lines[1] == lines[0] + 1 ? kColumnsInCacheLine : 1;
    Dims positions(depth);
    for (Dim done = 0; done < count; done += most_at_once) {
      const auto some = rows.subspan(done, std::min(most_at_once, count - done));
      decode_lines(first + done, some);
      for (Dim i = 0; i < std::ssize(some); ++i) {
        std::ranges::transform(terms, positions.begin(),
                               [start = lines[first + done + i]](Dim term) { return start + term; });
        contraction.interpret(input, positions, some[i]);
      }
    }
  }

  /// Some terms of each line in turn. They are copied first, since a column's would evict each other.
  void decode_lines(Dim first, std::span<Contraction::Row> rows) const {
    constexpr Dim kTermsAtOnce = 64;
    const Dim depth = std::ssize(terms);
    const Dim count = std::ssize(rows);
    const DType dtype = input.stored.dtype;
    const Code* const codes = input.stored.codes.data();
    const Dim* const starts = &lines[first];
    for (Contraction::Row& row : rows) row.factors.values.resize(depth);
    for (Dim begin = 0; begin < depth; begin += kTermsAtOnce) {
      const Dim some = std::min(kTermsAtOnce, depth - begin);
      Code copies[kColumnsInCacheLine][kTermsAtOnce];
      for (Dim k = 0; k < some; ++k) {
        const Dim ahead = terms[std::min(depth - 1, begin + k + kTermsAtOnce / 4)];
        __builtin_prefetch(codes + starts[0] + ahead);
        __builtin_prefetch(codes + starts[count - 1] + ahead);
        for (Dim i = 0; i < count; ++i) copies[i][k] = codes[starts[i] + terms[begin + k]];
      }
      for (Dim i = 0; i < count; ++i)
        decode_all(dtype, std::span(copies[i], some), &rows[i].factors.values[begin]);
    }
  }
};

Matrix rows_of(const Input& input, Dim first, Dim rows, Dim columns) {
  return {input, strided({first}, rows, columns), strided({0}, columns, 1)};
}

/// Calls `store(m, n, the meeting of row m of a and column n of b)` for `count` rows from `first` on.
template <class Store>
void multiply_rows(const Contraction& contraction, const Matrix& a, Dim first, Dim count, const Matrix& b,
                   const Store& store) {
  const Dim depth = std::ssize(a.terms);
  std::vector<Contraction::Row> rows(count);
  parallel_ranges(count, depth * 4, [&](Dim begin, Dim end) {
    a.read(contraction, first + begin, std::span(rows).subspan(begin, end - begin));
  });
  // A task is a block of columns, or where those are few, some rows of one.
  constexpr Dim kWideBlock = 128;
  constexpr Dim kFewestTasks = 8;
  const Dim width = count < Dim{ProductTile::kFewestLines} ? kColumnsInCacheLine : kWideBlock;
  const Dim blocks = ceil_div(std::ssize(b.lines), width);
  const Dim parts = std::max<Dim>(1, std::min(kFewestTasks / std::max<Dim>(blocks, 1), count / kWideBlock));
  const Dim cost =
      std::min(width, std::ssize(b.lines)) * (depth * 4 + count / parts * (depth / 8 + kElementCost));
  parallel_ranges(blocks * parts, cost, [&](Dim begin, Dim end) {
    std::vector<Contraction::Row> columns;
    for (Dim task = begin; task < end; ++task) {
      const Dim left = task / parts * width;
      const Dim top = count * (task % parts) / parts;
      const Dim bottom = count * (task % parts + 1) / parts;
      columns.resize(std::min(width, std::ssize(b.lines) - left));
      b.read(contraction, left, columns);
      contraction.for_each_meeting(
          std::span(rows).subspan(top, bottom - top), columns,
          [&](Dim m, Dim n, const auto& meeting) { store(first + top + m, left + n, meeting); });
    }
  });
}

/// The same for all rows. They take twice their size in f64, so they come in bands that repay reading B
/// again.
template <class Store>
void multiply(const Contraction& contraction, const Matrix& a, const Matrix& b, const Store& store) {
  constexpr Dim kRowsOfBand = 1000;
  constexpr Dim kElementsOfBand = 1 << 20;
  const Dim count = std::ssize(a.lines);
  const Dim bands = ceil_div(count, std::max(kRowsOfBand, kElementsOfBand / (std::ssize(a.terms) + 1)));
  for (Dim band = 0; band < bands; ++band) {
    const Dim first = count * band / bands;
    multiply_rows(contraction, a, first, count * (band + 1) / bands - first, b, store);
  }
}

/// Sets the elements of `gradient` that lie where `operand`'s do. The others' lines match its lines and its
/// terms.
void multiply_into(Array& gradient, const Matrix& operand, const Matrix& dy, const Matrix& other,
                   const Context& context, double alpha = 1) {
  const Contraction contraction(dy.input, other.input, false, context);
  multiply(contraction, dy, other, [&](Dim line, Dim k, const auto& meeting) {
    gradient.set(operand.lines[line] + operand.terms[k], contraction.dot(meeting, std::nullopt, alpha));
  });
}

/// The matrices of a MatMul.
struct Batch {
  explicit Batch(const Context& context)
      : shapes(MatMul::as_matrices(context.input(0).shape, context.input(1).shape)),
        items(sub_shape(shapes.y, 0, rank(shapes.y) - 2)),
        rows(shapes.y[rank(items)]),
        columns(shapes.y.back()),
        depth(shapes.a.back()) {}

  /// Where an item's matrix begins in a tensor of one of the shapes.
  [[nodiscard]] Dim first(Dim item, const Shape& shape) const {
    return broadcast_position(item, items, sub_shape(shape, 0, rank(items))) * shape[rank(items)] *
           shape.back();
  }

  MatMul::Matrices shapes;
  Shape items;
  Dim rows;
  Dim columns;
  Dim depth;
};

/// The rows of A and the columns of B.
std::array<Matrix, 2> operands_of(const Gemm& gemm, const Context& context) {
  const auto lines = [](const Input& input, bool are_columns) {
    const Matrix rows = rows_of(input, 0, input.shape[0], input.shape[1]);
    return are_columns ? rows.transposed() : rows;
  };
  return {lines(context.input(0), gemm.trans_a), lines(context.input(1), !gemm.trans_b)};
}

std::map<Dim, Dims> rows_by_group(const Input& groups) {
  std::map<Dim, Dims> rows;
  for (Dim m = 0; m < groups.shape[0]; ++m) rows[static_cast<Dim>(groups[m].value)].push_back(m);
  return rows;
}

Matrix chosen_rows(const Input& input, Dims rows) {
  for (Dim& row : rows) row *= input.shape[1];
  return {input, std::move(rows), strided({0}, input.shape[1], 1)};
}

Matrix columns_of_group(const Input& b, Dim group) {
  return rows_of(b, group * b.shape[1] * b.shape[2], b.shape[1], b.shape[2]).transposed();
}

}  // namespace

Arrays evaluate(const MatMul& /*matmul*/, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const auto& bias = context.inputs[2];
  const Batch batch(context);
  const bool scales_factor_out = a.scale.count_along(rank(a.shape) - 1) == 1 &&
                                 b.scale.count_along(std::max<Dim>(rank(b.shape) - 2, 0)) == 1;
  const Contraction contraction(a, b, scales_factor_out, context);

  Array y(context.output_shape());
  const auto multiply_item = [&](Dim item) {
    multiply(contraction, rows_of(a, batch.first(item, batch.shapes.a), batch.rows, batch.depth),
             rows_of(b, batch.first(item, batch.shapes.b), batch.depth, batch.columns).transposed(),
             [&](Dim m, Dim n, const auto& meeting) {
               const Dim position = (item * batch.rows + m) * batch.columns + n;
               y.set(position,
                     contraction.dot(
                         meeting, bias ? std::optional(bias->broadcast(position, y.shape)) : std::nullopt));
             });
  };
  parallel_for(y.size() > 0 ? element_count(batch.items) : 0,
               batch.rows * batch.columns * (batch.depth / 2 + kElementCost), multiply_item);
  return only(std::move(y));
}

Arrays differentiate(const MatMul& /*matmul*/, const BackwardContext& context) {
  const Batch batch(context);
  const Dim rows = batch.rows;
  const Dim columns = batch.columns;
  const Dim depth = batch.depth;
  return context.each_wanted([&](size_t input) {
    const Input& own = context.input(input);
    if (input == 2) return bias_gradient(input, own.shape, context);
    Array gradient(own.shape);
    // For each matrix of the operand, those of dy and of the other operand in all the items that share it.
    std::map<Dim, std::array<Dims, 2>> meetings;
    for (Dim item = 0; item < element_count(batch.items) && gradient.size() > 0; ++item) {
      auto& [in_dy, in_other] = meetings[batch.first(item, input == 0 ? batch.shapes.a : batch.shapes.b)];
      in_dy.push_back(batch.first(item, batch.shapes.y));
      in_other.push_back(batch.first(item, input == 0 ? batch.shapes.b : batch.shapes.a));
    }
    for (const auto& [first, firsts] : meetings) {
      if (input == 0) {
        multiply_into(gradient, rows_of(own, first, rows, depth),
                      {context.dy(), strided({0}, rows, columns), strided(firsts[0], columns, 1)},
                      {context.input(1), strided({0}, depth, columns), strided(firsts[1], columns, 1)},
                      context);
      } else {
        multiply_into(gradient, rows_of(own, first, depth, columns).transposed(),
                      {context.dy(), strided({0}, columns, 1), strided(firsts[0], rows, columns)},
                      {context.input(0), strided({0}, depth, 1), strided(firsts[1], rows, depth)}, context);
      }
    }
    return gradient;
  });
}

Arrays evaluate(const Gemm& gemm, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const auto& c = context.inputs[2];
  Array y(context.output_shape());
  const bool scales_factor_out =
      a.scale.count_along(gemm.trans_a ? 0 : 1) == 1 && b.scale.count_along(gemm.trans_b ? 1 : 0) == 1;
  const Contraction contraction(a, b, scales_factor_out, context);
  const auto [rows, columns] = operands_of(gemm, context);
  multiply(contraction, rows, columns, [&](Dim m, Dim n, const auto& meeting) {
    const Dim position = m * y.shape[1] + n;
    std::optional<Real> bias;
    if (c && gemm.beta != 0) bias = c->broadcast(position, y.shape);
    if (bias && gemm.beta != 1) bias = Real{gemm.beta} * *bias;
    y.set(position, contraction.dot(meeting, bias, gemm.alpha));
  });
  return only(std::move(y));
}

Arrays differentiate(const Gemm& gemm, const BackwardContext& context) {
  const std::array<Matrix, 2> operands = operands_of(gemm, context);
  const Matrix dy = rows_of(context.dy(), 0, context.output_shape()[0], context.output_shape()[1]);
  return context.each_wanted([&](size_t input) {
    if (input == 2) return bias_gradient(input, context.input(input).shape, context, gemm.beta);
    Array gradient(context.input(input).shape);
    multiply_into(gradient, operands[input], input == 0 ? dy : dy.transposed(),
                  operands[1 - input].transposed(), context, gemm.alpha);
    return gradient;
  });
}

Arrays evaluate(const GroupedMatMul& /*matmul*/, const Context& context) {
  const Input& a = context.input(0);
  const Input& b = context.input(1);
  const Input& groups = context.input(2);
  const auto& bias = context.inputs[3];
  const Dim columns = b.shape[2];
  const Contraction contraction(a, b, !a.scale && !b.scale, context);

  Array y(context.output_shape());
  for (const auto& entry : rows_by_group(groups)) {
    const Dim group = entry.first;
    const Dims& rows = entry.second;
    multiply(contraction, chosen_rows(a, rows), columns_of_group(b, group),
             [&](Dim m, Dim n, const auto& meeting) {
               Real result = contraction.dot(
                   meeting, bias ? std::optional((*bias)[group * columns + n]) : std::nullopt);
               if (groups[rows[m]].error != 0) result.error = kNotJudged;
               y.set(rows[m] * columns + n, result);
             });
  }
  return only(std::move(y));
}

Arrays differentiate(const GroupedMatMul& /*matmul*/, const BackwardContext& context) {
  const Input& groups = context.input(2);
  const Dim columns = context.output_shape()[1];
  return context.each_wanted([&](size_t input) {
    if (input == 3) {
      const MayRound may_round = context.may_round_factors();
      Total bias(context.input(input).shape, context);
      for (Dim i = 0; i < groups.shape[0] * columns; ++i)
        bias.add(static_cast<Dim>(groups[i / columns].value) * columns + i % columns,
                 may_round(context.dy()[i]));
      return bias.take();
    }
    Array gradient(context.input(input).shape);
    for (const auto& [group, rows] : rows_by_group(groups)) {
      const std::array operands = {chosen_rows(context.input(0), rows),
                                   columns_of_group(context.input(1), group)};
      const Matrix dy = chosen_rows(context.dy(), rows);
      multiply_into(gradient, operands[input], input == 0 ? dy : dy.transposed(),
                    operands[1 - input].transposed(), context);
    }
    return gradient;
  });
}

}  // namespace ulpbench::naive

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/operands.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// y = post_ops(alpha * a b + bias), where all views have the same rank, 2 or more.
struct Matrices {
  View a;
  View b;
  View y;
  std::optional<View> bias;
  Stages post_ops;
  float alpha = 1;

  [[nodiscard]] Dim row_axis() const { return rank(y.shape) - 2; }
  [[nodiscard]] Dim rows() const { return y.shape[row_axis()]; }
  [[nodiscard]] Dim columns() const { return y.shape.back(); }
  [[nodiscard]] Dim depth() const { return a.shape.back(); }
  [[nodiscard]] Dim items() const { return element_count(y.shape) / rows() / columns(); }
};

bool is_constant_along(const std::optional<Plane>& plane, Dim axis) {
  return !plane || (plane->axes[axis].linear() && plane->axes[axis].stride == 0);
}

bool is_contiguous_along(const View& view, Dim axis) {
  return view.shape[axis] <= 1 || (view.stored.axes[axis].linear() && view.stored.axes[axis].stride == 1);
}

View transposed(const View& view) {
  return view.permuted(moved_last(rank(view.shape) - 2, rank(view.shape)));
}

/// Sums of integers are exact only if the scales wait until after them. Moves them into stages where they
/// can.
Stages postpone_scales(Matrices& m) {
  const Dim rows = m.row_axis();
  if (!is_constant_along(m.a.scale, rows + 1) || !is_constant_along(m.b.scale, rows)) return {};
  Stages stages;
  for (auto [scale, summed_axis] :
       {std::pair{m.a.take_scale(), rows + 1}, std::pair{m.b.take_scale(), rows}}) {
    if (!scale) continue;
    scale->shape[summed_axis] = 1;
    stages.push_back(binary_stage(Binary::Op::mul, *scale));
  }
  return stages;
}

template <class T>
const T* matrix_in_batch(const View& view, const Shape& y, Dim item) {
  const T* matrix = view.stored.first<T>();
  for (Dim axis = rank(y) - 3; axis >= 0; --axis) {
    if (view.shape[axis] > 1) matrix += view.stored.axes[axis][item % y[axis]];
    item /= y[axis];
  }
  return matrix;
}

/// `m` has views of U.
template <class U, class T>
void add_batch(Plan<T>& plan, const Matrices& m, const U* bias, Packing packing, const Result<U>& result,
               const std::optional<View>& coded_b = {}) {
  std::vector<Product<U>> batch;
  for (Dim item = 0; item < m.items(); ++item) {
    batch.push_back({matrix_in_batch<U>(m.a, m.y.shape, item),
                     coded_b ? nullptr : matrix_in_batch<U>(m.b, m.y.shape, item),
                     result.data + item * m.rows() * m.columns(), bias});
  }
  add_products(plan,
               {.row_offsets = evenly_spaced(m.rows(), m.a.stored.axes[m.row_axis()].stride),
                .segments = {{0, m.depth()}},
                .columns = m.columns(),
                .b_row_stride = m.b.stored.axes[m.row_axis()].stride,
                .b_column_stride = m.b.stored.axes.back().stride,
                .c_row_stride = m.columns(),
                .coded_b = coded_b},
               std::move(batch), packing, result);
}

template <class T>
void add_pair_products(Plan<T>& plan, Matrices m, Stages stages) {
  plan.core = "gemm_s16";
  const auto in_pairs = [&](const View& view, bool now) {
    Shape shape = view.shape;
    shape.back() = ceil_div(shape.back(), 2);
    return View::dense(embedded<simd::Pair>(plan, view, view.shape, {}, now), shape);
  };
  const bool prepacks = plan.problem.input(1).layout.any;
  m.a = in_pairs(m.a, false);
  m.b = transposed(in_pairs(transposed(m.b), prepacks));
  add_batch<simd::Pair>(plan, m, nullptr, prepacks ? Packing::ahead : Packing::by_block,
                        plan.template finished_result<simd::Pair>(m.y, std::move(stages)));
}

/// For a few vectors and one matrix whose rows run along the sum, which a product would have to transpose:
/// y[v, r] = vectors[v] . matrix[r]
template <class T>
void add_dots(Plan<T>& plan, const View& vectors, const View& matrix, const Result<T>& result) {
  static constexpr Dim kRowsPerTask = 64;
  static constexpr Dim kRowsAtOnce = simd::kDotsAtOnce;
  plan.core = "dots";
  const Dim depth = matrix.shape.back();
  const Dim rows = matrix.shape[rank(matrix.shape) - 2];
  const Dim count = element_count(vectors.shape) / depth;
  plan.add([=, x = plan.dense(vectors)] {
    for_each_item(ceil_div(rows, kRowsPerTask), kRowsPerTask * depth * count / 4, [&](Dim task) {
      const Dim begin = task * kRowsPerTask;
      const Dim end = std::min(rows, begin + kRowsPerTask);
      alignas(64) std::array<RunBuffer<T>, kRowsAtOnce> buffers;
      for (Dim row = begin; row < end; row += kRowsAtOnce) {
        for (Dim first = 0; first < depth; first += kLongestRun) {
          const Dim length = std::min(kLongestRun, depth - first);
          simd::Dots<T> dots{
              .count = std::min(kRowsAtOnce, end - row), .depth = length, .accumulate = first > 0};
          for (Dim i = 0; i < dots.count; ++i)
            dots.rows[i] = load_matrix_row(matrix, row + i, first, length, buffers[i].data());
          for (Dim v = 0; v < count; ++v)
            simd::gemm<T>().dots(dots, x + v * depth + first, result.data + v * rows + row);
        }
      }
      for (Dim v = 0; v < count; ++v) result.finish(result.data + v * rows + begin, end - begin);
    });
  });
}

/// Whether `add_row_sums` can read the matrix.
bool has_packed_rows(const View& matrix) {
  const Offsets& rows = matrix.stored.axes[rank(matrix.shape) - 2];
  return rows.linear() &&
         (!has_nibbles(matrix.stored) || (rows.stride % 2 == 0 && matrix.stored.origin % 2 == 0));
}

/// For a few vectors and one matrix of a narrow type, which is quicker to decode again for each vector than
/// to store: y[v] = the sum over r of vectors[v, r] * matrix[r]
void add_row_sums(Plan<float>& plan, const View& vectors, const View& matrix, const Result<float>& result) {
  static constexpr Dim kColumnsPerItem = 128;  // Whole tiles on any target.
  plan.core = "row_sums";
  const Dim row_axis = rank(matrix.shape) - 2;
  const Dim depth = matrix.shape[row_axis];
  const Dim columns = matrix.shape.back();
  const Dim count = element_count(vectors.shape) / depth;
  const auto row_of = [row_axis](const std::optional<Plane>& plane, Dim row) {
    return plane ? plane->origin + plane->axes[row_axis][row] : 0;
  };
  Dims block_starts = {0};  // The rows of a block share their scales and zero points.
  for (Dim row = 1; row <= depth; ++row) {
    if (row == depth || row - block_starts.back() == kStreamedRows ||
        row_of(matrix.scale, row) != row_of(matrix.scale, row - 1) ||
        row_of(matrix.zero_point, row) != row_of(matrix.zero_point, row - 1))
      block_starts.push_back(row);
  }
  const auto sum_columns = [=, x = plan.dense(vectors)](Dim first, Dim width) {
    alignas(64) RunBuffer<float> zeros{};
    alignas(64) RunBuffer<float> ones;
    ones.fill(1);
    for (Dim v = 0; v < count; ++v) std::fill_n(result.data + v * columns + first, width, 0.0F);
    simd::CodedRows rows{
        matrix.stored.type, matrix.stored.data, 0, matrix.stored.axes[row_axis].stride, 0, width,
        zeros.data(),       ones.data()};
    for (size_t block = 0; block + 1 < block_starts.size(); ++block) {
      const Dim row = block_starts[block];
      const auto update = [&](const std::optional<Plane>& plane, const float*& values, float* buffer) {
        if (plane && (row == 0 || row_of(plane, row) != row_of(plane, row - 1)))
          values = load(*plane, {row_of(plane, row), first, width}, buffer);
      };
      update(matrix.zero_point, rows.zero_points, zeros.data());
      update(matrix.scale, rows.scales, ones.data());
      rows.first = matrix.stored.origin + row * rows.row_stride + first;
      rows.rows = block_starts[block + 1] - row;
      for (Dim v = 0; v < count; ++v)
        simd::conversions<float>().add_coded_rows(rows, x + v * depth + row,
                                                  result.data + v * columns + first);
    }
    for (Dim v = 0; v < count; ++v) result.finish(result.data + v * columns + first, width);
  };
  plan.add([=] {
    share_out(ceil_div(columns, kColumnsPerItem), kColumnsPerItem * depth * count / 4,
              [&](Dim begin, Dim end) {
                const Dim last = std::min(columns, end * kColumnsPerItem);
                for (Dim first = begin * kColumnsPerItem; first < last; first += kLongestRun)
                  sum_columns(first, std::min(kLongestRun, last - first));
              });
  });
}

template <class T>
void add_matrices(Plan<T>& plan, Matrices m) {
  // Below this depth, adding up a vector's lanes outweighs the products.
  constexpr Dim kShallowestDot = 64;
  constexpr Dim kMostRowSums = 3;
  plan.core = "gemm";
  if (element_count(m.y.shape) == 0) return;
  const bool integers = multiplies_integers(plan.problem);
  Stages stages = integers ? postpone_scales(m) : Stages{};
  const bool in_pairs = !m.a.scale && !m.b.scale && m.depth() > 0 && sums_fit_pairs(plan.problem, m.depth());
  const bool may_be_dots = !in_pairs && m.items() == 1 && m.depth() >= kShallowestDot;
  const bool dots_with_b =
      may_be_dots && m.rows() <= kFewRows && !plan.may_prepack(1) && is_contiguous_along(m.b, m.row_axis());
  const bool dots_with_a = may_be_dots && m.columns() == 1 && is_contiguous_along(m.a, m.row_axis() + 1);
  const bool is_one_matrix = element_count(sub_shape(m.b.shape, 0, m.row_axis())) == 1;
  const bool decodes = !m.b.stored.holds<T>() && is_one_matrix && is_contiguous_along(m.b, m.row_axis() + 1);
  const bool sums_rows = std::is_same_v<T, float> && decodes && m.items() * m.rows() <= kMostRowSums &&
                         m.depth() > 0 && has_packed_rows(m.b);

  if (m.alpha != 1) stages.push_back(binary_stage(Binary::Op::mul, plan.scalar(m.alpha)));
  const T* column_bias = nullptr;
  if (m.bias && stages.empty() && !integers && !dots_with_a && !dots_with_b && !sums_rows &&
      m.bias->shape.back() == m.columns() && element_count(m.bias->shape) == m.columns()) {
    column_bias = plan.dense(*m.bias);
  } else if (m.bias) {
    stages.push_back(binary_stage(Binary::Op::add, *m.bias));
  }
  stages.insert(stages.end(), m.post_ops.begin(), m.post_ops.end());
  if constexpr (std::is_same_v<T, double>) {
    if (in_pairs) return add_pair_products(plan, std::move(m), std::move(stages));
  }

  const Result<T> result = plan.template finished_result<T>(m.y, std::move(stages));
  if (dots_with_a) return add_dots(plan, m.b, m.a, result);
  if (dots_with_b) return add_dots(plan, m.a, transposed(m.b), result);
  if constexpr (std::is_same_v<T, float>) {
    if (sums_rows) return add_row_sums(plan, m.a, m.b, result);
  }
  if (!m.a.is_strided<T>() || !is_contiguous_along(m.a, m.row_axis() + 1)) m.a = plan.copy(m.a);
  if (decodes) {
    plan.core = "gemm_decoding";
    return add_batch(plan, m, column_bias, Packing::by_block, result, m.b);
  }
  if (!m.b.is_strided<T>()) m.b = plan.copy(m.b);
  add_batch(plan, m, column_bias, plan.may_prepack(1) ? Packing::ahead : Packing::by_block, result);
}

}  // namespace

template <class T>
void build(const MatMul& /*matmul*/, Plan<T>& plan) {
  const View a = plan.input(0);
  const View b = plan.input(1);
  const MatMul::Matrices shapes = MatMul::as_matrices(a.shape, b.shape);
  // Gives a view that broadcasts to the output the axes that a vector operand leaves out.
  const auto as_matrices = [&](const View& view) {
    View full = view.broadcast_to(with_rank(view.shape, rank(plan.problem.output().shape)));
    if (rank(b.shape) == 1) full = full.unsqueezed(rank(full.shape));
    return rank(a.shape) == 1 ? full.unsqueezed(rank(full.shape) - 1) : full;
  };
  Matrices m{a.broadcast_to(shapes.a), (rank(b.shape) == 1 ? b.unsqueezed(1) : b).broadcast_to(shapes.b),
             as_matrices(plan.output()), std::nullopt, plan.post_ops()};
  if (plan.problem.inputs[2]) m.bias = as_matrices(plan.input(2));
  for (Stage& stage : m.post_ops) {
    if (stage.operand) stage.operand = as_matrices(*stage.operand);
  }
  add_matrices(plan, std::move(m));
}

template <class T>
void build(const Gemm& gemm, Plan<T>& plan) {
  Matrices m{plan.input(0), plan.input(1), plan.output(), std::nullopt, plan.post_ops(), gemm.alpha};
  if (gemm.trans_a) m.a = m.a.permuted({1, 0});
  if (gemm.trans_b) m.b = m.b.permuted({1, 0});
  if (plan.problem.inputs[2] && gemm.beta != 0) {
    const View c = plan.input(2).broadcast_to(with_rank(plan.problem.input(2).shape, 2));
    m.bias = gemm.beta == 1 ? c : plan.scratch(c.shape);
    if (gemm.beta != 1) plan.add(c, {binary_stage(Binary::Op::mul, plan.scalar(gemm.beta))}, *m.bias);
  }
  add_matrices(plan, std::move(m));
}

ULPBENCH_INSTANTIATE_BUILD(MatMul);
ULPBENCH_INSTANTIATE_BUILD(Gemm);

}  // namespace ulpbench::openmp

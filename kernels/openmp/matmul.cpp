#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"

namespace ulpbench::openmp {
namespace {

bool is_constant_along(const std::optional<Plane>& plane, Dim axis) {
  return !plane || (plane->axes[axis].linear() && plane->axes[axis].stride == 0);
}

/// Sums of integers are exact only if the scales wait until after them. Moves them into stages where they
/// can.
Stages postpone_scales(View& a, View& b, const Shape& y) {
  const Dim rows = rank(y) - 2;
  const Dim columns = rank(y) - 1;
  if (!is_constant_along(a.scale, columns) || !is_constant_along(b.scale, rows)) return {};
  Stages stages;
  for (auto [scale, summed_axis] : {std::pair{a.take_scale(), columns}, std::pair{b.take_scale(), rows}}) {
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

/// y = post_ops(alpha * a b + bias), where all views have the same rank, 2 or more.
struct Matrices {
  View a;
  View b;
  View y;
  std::optional<View> bias;
  Stages post_ops;
  float alpha = 1;
};

template <class T>
void add_matrices(Plan<T>& plan, Matrices m) {
  plan.core = "gemm";
  const Shape& shape = m.y.shape;
  if (element_count(shape) == 0) return;
  const Dim rows = rank(shape) - 2;
  const Dim columns = rank(shape) - 1;

  Stages stages = multiplies_integers(plan.problem) ? postpone_scales(m.a, m.b, shape) : Stages{};
  if (m.alpha != 1) stages.push_back(binary_stage(Binary::Op::mul, plan.scalar(m.alpha)));
  const T* column_bias = nullptr;
  if (m.bias && stages.empty() && !multiplies_integers(plan.problem) &&
      m.bias->shape.back() == shape.back() && element_count(m.bias->shape) == shape.back()) {
    column_bias = plan.dense(*m.bias);
  } else if (m.bias) {
    stages.push_back(binary_stage(Binary::Op::add, *m.bias));
  }
  stages.insert(stages.end(), m.post_ops.begin(), m.post_ops.end());

  const Dim depth = m.a.shape.back();
  if (!m.a.is_strided<T>() || (depth > 1 && m.a.stored.axes.back().stride != 1)) m.a = plan.copy(m.a);
  if (!m.b.is_strided<T>()) m.b = plan.copy(m.b);
  const Result<T> result = plan.result(m.y, std::move(stages));

  std::vector<Product<T>> batch;
  const Dim size = shape[rows] * shape[columns];
  for (Dim item = 0; item < element_count(shape) / size; ++item) {
    batch.push_back({matrix_in_batch<T>(m.a, shape, item), matrix_in_batch<T>(m.b, shape, item),
                     result.data + item * size, column_bias});
  }
  add_products(plan,
               {.row_offsets = evenly_spaced(shape[rows], m.a.stored.axes[rows].stride),
                .segments = {{0, depth}},
                .columns = shape[columns],
                .b_row_stride = m.b.stored.axes[rows].stride,
                .b_column_stride = m.b.stored.axes[columns].stride,
                .c_row_stride = shape[columns]},
               std::move(batch), plan.may_prepack(1) ? Packing::ahead : Packing::by_block, result);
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

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/backward/transposed_products.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

View strided(const View& view, Plan<float>& plan) {
  if (view.is_strided<float>()) return view;
  View copy = plan.scratch_like(view);
  plan.add(view, {}, copy);
  return copy;
}

/// y = alpha a b, summed over the batch axes that y lacks. With `may_prepack`, b keeps its values.
void add_product(const View& a, const View& b, bool may_prepack, const View& y, float alpha,
                 const Pass& pass) {
  Plan<float>& plan = pass.plan;
  const Shape shape = MatMul::as_matrices(a.shape, b.shape).y;
  if (shape != y.shape || alpha != 1) {
    const View products = plan.scratch(shape);
    add_product(a, b, may_prepack, products, 1, pass);
    return pass.add_sums(products, y, alpha != 1 ? Stages{pass.with(Binary::Op::mul, alpha)} : Stages{});
  }
  if (rank(shape) == 2 && !y.is_in_order())
    return add_product(transposed(b), transposed(a), false, transposed(y), 1, pass);
  float* const c = plan.result(y);
  if (rank(shape) == 2 && !a.is_in_order() && b.is_in_order()) {
    plan.core = "transposed_gemm";
    const TransposedProducts products(shape[0], shape[0], {{0, shape[1]}}, plan.arena);
    return add_transposed_products(products, {{plan.dense(transposed(a)), plan.dense(b), c}},
                                   evenly_spaced(b.shape[0], shape[1]), plan);
  }
  plan.core = "gemm";
  Problem product{MatMul(),
                  {operand_of(strided(a, plan)), operand_of(strided(b, plan))},
                  {operand_of(View::dense(c, shape))}};
  product.inputs[1].value().layout.any = may_prepack;
  add_kernel(std::move(product), plan);
}

/// The rows of all its matrices, as one.
View stacked(const View& view, Plan<float>& plan) {
  return View::dense(plan.dense(view),
                     {element_count(sub_shape(view.shape, 0, rank(view.shape) - 1)), view.shape.back()});
}

/// A view whose batch axes all have size 1, without them.
View lone_matrix(View view) {
  const Dim batch_axes = rank(view.shape) - 2;
  view.shape.erase(view.shape.begin(), view.shape.begin() + batch_axes);
  for (Plane* plane : view.planes()) plane->axes.erase(plane->axes.begin(), plane->axes.begin() + batch_axes);
  return view;
}

}  // namespace

void add_gradients(const MatMul& /*matmul*/, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  const MatMul::Matrices shapes = MatMul::as_matrices(pass.shape(0), pass.shape(1));
  const auto as_a = [&](const View& view) { return view.broadcast_to(shapes.a); };
  const auto as_b = [&](const View& view) {
    return (rank(view.shape) == 1 ? view.unsqueezed(1) : view).broadcast_to(shapes.b);
  };
  View dy = pass.dy();
  if (rank(pass.shape(1)) == 1) dy = dy.unsqueezed(rank(dy.shape));
  if (rank(pass.shape(0)) == 1) dy = dy.unsqueezed(rank(dy.shape) - 1);
  const View a = as_a(pass.input(0));
  if (pass.wants(0))
    add_product(dy, transposed(as_b(pass.input(1))), plan.may_prepack(1), as_a(pass.gradient(0)), 1, pass);
  if (pass.wants(1) && element_count(sub_shape(shapes.b, 0, rank(shapes.b) - 2)) == 1) {
    add_product(transposed(stacked(a, plan)), stacked(dy, plan), false, lone_matrix(as_b(pass.gradient(1))),
                1, pass);
  } else if (pass.wants(1)) {
    add_product(transposed(a), dy, false, as_b(pass.gradient(1)), 1, pass);
  }
  if (pass.wants(2)) pass.add_sums(pass.dy(), pass.gradient(2));
}

void add_gradients(const Gemm& gemm, const Pass& pass) {
  const auto as_a = [&](const View& view) { return gemm.trans_a ? transposed(view) : view; };
  const auto as_b = [&](const View& view) { return gemm.trans_b ? transposed(view) : view; };
  if (pass.wants(0))
    add_product(pass.dy(), transposed(as_b(pass.input(1))), pass.plan.may_prepack(1), as_a(pass.gradient(0)),
                gemm.alpha, pass);
  if (pass.wants(1))
    add_product(transposed(as_a(pass.input(0))), pass.dy(), false, as_b(pass.gradient(1)), gemm.alpha, pass);
  if (pass.wants(2))
    gemm.beta == 0 ? pass.give_zeros(2)
                   : pass.add_sums(pass.dy(), pass.gradient(2), {pass.with(Binary::Op::mul, gemm.beta)});
}

void add_gradients(const GroupedMatMul& matmul, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "grouped_gemm";
  const Dim rows = pass.shape(0)[0];
  const Dim groups = pass.shape(1)[0];
  const Dim depth = pass.shape(1)[1];
  const Dim columns = pass.shape(1)[2];
  if (pass.wants(0)) {
    add_kernel({matmul,
                {pass.given(), operand_of(transposed(strided(pass.input(1), plan))), plan.problem.input(2)},
                {pass.wanted(0)}},
               plan);
  }
  const auto members = [=, group_of = plan.indices(2)] {
    return readers_by_place(groups, rows, [&](Dim row) { return group_of[row]; });
  };
  if (pass.wants(3))
    add_collecting(plan.dense(pass.dy()), {1, rows, columns}, members, plan.result(pass.gradient(3)), plan);
  if (!pass.wants(1)) return;
  plan.add([=, products = TransposedProducts(depth, depth, {{0, columns}}, plan.arena),
            a = plan.dense(pass.input(0)), dy = plan.dense(pass.dy()), sorted = plan.allocate(rows * depth),
            db = plan.result(pass.gradient(1))] {
    Dims b_rows;
    Dims starts = {0};
    for (const auto& own : members()) {
      for (const auto& member : own) b_rows.push_back(member.first * columns);
      starts.push_back(std::ssize(b_rows));
    }
    for_each_item(rows, depth,
                  [&](Dim i) { std::copy_n(a + b_rows[i] / columns * depth, depth, sorted + i * depth); });
    for_each_item(groups * products.tiles(), products.size() / products.tiles(), [&](Dim task) {
      const Dim group = task / products.tiles();
      products.run_tile(task % products.tiles(),
                        {sorted + starts[group] * depth, dy, db + group * products.size()},
                        std::span(b_rows).subspan(starts[group], starts[group + 1] - starts[group]));
    });
  });
}

}  // namespace ulpbench::openmp

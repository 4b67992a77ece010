#include <utility>

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

/// The shape of a matrix, or of its scales, once the matrix is transposed.
std::function<Shape(const Shape&)> transposed_if(bool transposed, const Operand& matrix) {
  for (const std::optional<Tensor>& parameter : {matrix.scale, matrix.zero_point}) {
    need(!transposed || !parameter || parameter->shape[0] == 1 || parameter->shape[1] == 1,
         "oneDNN cannot read the scales of " + matrix.name + " transposed");
  }
  return [transposed](const Shape& shape) { return transposed ? Shape{shape[1], shape[0]} : shape; };
}

/// A shape that broadcasts to the product of a and b, with the axes that the product of a vector lacks.
Shape like_product(const Shape& shape, const Shape& a, const Shape& b) {
  const Dim lacking = (rank(a) == 1 ? 1 : 0) + (rank(b) == 1 ? 1 : 0);
  Shape result = with_rank(shape, rank(MatMul::as_matrices(a, b).y) - lacking);
  if (rank(b) == 1) result.push_back(1);
  if (rank(a) == 1) result.insert(result.end() - 1, 1);
  return result;
}

Shape batch_of(const Memory& matrices) { return sub_shape(matrices.dims(), 0, rank(matrices.dims()) - 2); }

Memory transpose_of(const Memory& matrices) {
  Dims order = resolve_axes({}, rank(matrices.dims()));
  std::swap(order.back(), order[order.size() - 2]);
  return matrices.permuted(order);
}

/// The shape of a batch of matrices as one tall matrix.
Shape stacked(const Memory& matrices) {
  const Shape shape = matrices.dims();
  return {element_count(sub_shape(shape, 0, rank(shape) - 1)), shape.back()};
}

/// oneDNN's reshape may lose the padding of a blocked layout.
bool can_stack(const Memory& matrices) {
  return !is_blocked(matrices.desc) && matrices.can_reshape(stacked(matrices));
}

/// gradient = factor * a b, summed over the batch axes that the gradient lacks.
void add_product_gradient(const Memory& a, const Memory& b, const Memory& gradient, float factor,
                          Program& program) {
  Attributes attributes(program);
  attributes.bind_math_mode();
  if (factor != 1) attributes.append(times(factor));
  const Shape shape = MatMul::as_matrices(a.dims(), b.dims()).y;
  if (shape == gradient.dims()) return add_matmul(a, b, std::nullopt, gradient, attributes, program);
  const Memory products = program.scratch(shape);
  add_matmul(a, b, std::nullopt, products, attributes, program);
  add_sum(products, gradient, program);
}

}  // namespace

void add_matmul(const Memory& a, const Memory& b, const std::optional<Memory>& bias, const Memory& y,
                Attributes& attributes, Program& program) {
  need(ULPBENCH_DNNL_AT_LEAST(3, 0) || element_count(batch_of(y)) > 0,
       "this version of oneDNN multiplies no empty batch");
  need_accumulator(type_of(a.desc), type_of(b.desc), type_of(y.desc));
  Arguments inputs = {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}};
  if (bias) inputs[DNNL_ARG_BIAS] = *bias;
  program.add(describe<dnnl::matmul>(attributes.get(), a.requested(), b.requested(),
                                     bias ? bias->desc : Desc(), y.requested()),
              attributes.with(inputs), {{DNNL_ARG_DST, y}});
}

void build(const MatMul& /*matmul*/, Program& program) {
  const Problem& problem = program.problem;
  const Operand& a = problem.input(0);
  const Operand& b = problem.input(1);
  const MatMul::Matrices shapes = MatMul::as_matrices(a.shape, b.shape);
  const Dim axes = rank(shapes.y);
  const auto like_a = [&](const Shape& shape) { return with_rank(shape, axes); };
  const auto like_b = [&](const Shape& shape) {
    return with_rank(rank(shape) == 1 ? Shape{shape[0], 1} : shape, axes);
  };
  const auto like_y = [&](const Shape& shape) { return like_product(shape, a.shape, b.shape); };

  Attributes attributes(program);
  const int columns = static_cast<int>(axes) - 1;
  const bool takes_bias = attributes.bind_contraction({DNNL_ARG_SRC, a, like_a},
                                                      {DNNL_ARG_WEIGHTS, b, like_b, 1 << columns}, columns);
  std::optional<Memory> bias;
  if (problem.inputs[2]) bias = program.input(2).reshaped(like_y(problem.input(2).shape));
  if (bias && !takes_bias) attributes.append(dnnl::algorithm::binary_add, *std::exchange(bias, std::nullopt));
  attributes.append_post_ops(like_y);
  attributes.bind_output({DNNL_ARG_DST, problem.output(), like_y});
  add_matmul(program.input(0).reshaped(shapes.a), program.input(1).reshaped(shapes.b), bias,
             program.output().reshaped(shapes.y), attributes, program);
}

void build(const Gemm& gemm, Program& program) {
  const Problem& problem = program.problem;
  if (problem.binding == Binding::inner_product) return add_inner_product(program);
  Attributes attributes(program);
  const bool takes_bias = attributes.bind_contraction(
      {DNNL_ARG_SRC, problem.input(0), transposed_if(gemm.trans_a, problem.input(0))},
      {DNNL_ARG_WEIGHTS, problem.input(1), transposed_if(gemm.trans_b, problem.input(1)), 2}, 1);
  if (gemm.alpha != 1) attributes.append(times(gemm.alpha));

  std::optional<Memory> c;
  if (problem.inputs[2] && gemm.beta != 0) c = program.input(2).with_rank(2);
  if (c && gemm.beta != 1) {
    const Memory scaled = program.scratch(c->dims());
    program.add_copy(*c, scaled, Program::Role::helper);
    add_eltwise(times(gemm.beta), scaled, scaled, program, Program::Role::helper);
    c = scaled;
  }
  if (c && (!takes_bias || gemm.alpha != 1)) {
    attributes.append(dnnl::algorithm::binary_add, *std::exchange(c, std::nullopt));
  }
  attributes.append_post_ops();
  attributes.bind_output({DNNL_ARG_DST, problem.output()});
  add_matmul(program.input(0).permuted(gemm.trans_a ? Dims{1, 0} : Dims{}),
             program.input(1).permuted(gemm.trans_b ? Dims{1, 0} : Dims{}), c, program.output(), attributes,
             program);
}

void build_backward(const MatMul& /*matmul*/, const BackwardPass& pass) {
  Program& program = pass.program;
  const Operand& left = program.problem.input(0);
  const Operand& right = program.problem.input(1);
  const MatMul::Matrices shapes = MatMul::as_matrices(left.shape, right.shape);
  const Memory dy = Memory::of(pass.output_gradient()).reshaped(shapes.y);
  if (pass.wants(0)) {
    add_product_gradient(dy, transpose_of(program.input(1).reshaped(shapes.b)),
                         Memory::of(pass.gradient(0)).reshaped(shapes.a), 1, program);
  }
  if (pass.wants(1)) {
    Memory a = program.input(0).reshaped(shapes.a);
    Memory terms = dy;
    Memory db = Memory::of(pass.gradient(1)).reshaped(shapes.b);
    // Where the whole batch shares the weights, one product also sums over it.
    if (element_count(batch_of(db)) == 1 && can_stack(a) && can_stack(dy) && can_stack(db)) {
      for (Memory* each : {&a, &terms, &db}) *each = each->reshaped(stacked(*each));
    }
    add_product_gradient(transpose_of(a), terms, db, 1, program);
  }
  if (pass.wants(2)) {
    const Operand& bias = pass.gradient(2);
    add_sum(dy, Memory::of(bias).reshaped(like_product(bias.shape, left.shape, right.shape)), program);
  }
}

bool is_inner_product(const Gemm& gemm, const Problem& backward) {
  if (gemm.trans_a || !gemm.trans_b || gemm.alpha != 1 || element_count(backward.input(1).shape) == 0)
    return false;
  const auto& layer = std::get<Backward>(backward.layer);
  // The gradient of its bias comes only with that of its weights.
  return !layer.wants(2) || (layer.wants(1) && gemm.beta == 1 &&
                             with_rank(backward.input(2).shape, 2) == Shape{1, backward.input(1).shape[0]});
}

void build_backward(const Gemm& gemm, const BackwardPass& pass) {
  Program& program = pass.program;
  const Memory dy = Memory::of(pass.output_gradient());
  if (is_inner_product(gemm, program.problem)) return add_inner_product_backward(pass);
  if (pass.wants(0)) {
    const Memory b = gemm.trans_b ? transpose_of(program.input(1)) : program.input(1);
    add_product_gradient(gemm.trans_a ? b : dy, transpose_of(gemm.trans_a ? dy : b),
                         Memory::of(pass.gradient(0)), gemm.alpha, program);
  }
  if (pass.wants(1)) {
    const Memory a = gemm.trans_a ? transpose_of(program.input(0)) : program.input(0);
    add_product_gradient(transpose_of(gemm.trans_b ? dy : a), gemm.trans_b ? a : dy,
                         Memory::of(pass.gradient(1)), gemm.alpha, program);
  }
  if (!pass.wants(2)) return;
  const Memory dc = Memory::of(pass.gradient(2)).with_rank(2);
  if (gemm.beta == 1) return add_sum(dy, dc, program);
  const Memory sum = program.scratch(dc.dims());
  add_sum(dy, sum, program);
  add_eltwise(times(gemm.beta), sum, sum, program, Program::Role::helper);
  program.add_copy(sum, dc, Program::Role::helper);
}

}  // namespace ulpbench::onednn

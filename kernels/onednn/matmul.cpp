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

}  // namespace

void add_matmul(const Memory& a, const Memory& b, const std::optional<Memory>& bias, const Memory& y,
                Attributes& attributes, Program& program) {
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
  const Shape batch = sub_shape(shapes.y, 0, axes - 2);
  need(ULPBENCH_DNNL_AT_LEAST(3, 0) || element_count(batch) > 0 ||
           (sub_shape(shapes.a, 0, axes - 2) == batch && sub_shape(shapes.b, 0, axes - 2) == batch),
       "this version of oneDNN does not broadcast to an empty batch");
  const auto like_a = [&](const Shape& shape) { return with_rank(shape, axes); };
  const auto like_b = [&](const Shape& shape) {
    return with_rank(rank(shape) == 1 ? Shape{shape[0], 1} : shape, axes);
  };
  const auto like_y = [&](const Shape& shape) {
    Shape result = with_rank(shape, rank(problem.output().shape));
    if (rank(b.shape) == 1) result.push_back(1);
    if (rank(a.shape) == 1) result.insert(result.end() - 1, 1);
    return result;
  };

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

}  // namespace ulpbench::onednn

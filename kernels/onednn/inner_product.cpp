#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

Shape as_rows(const Shape& shape) { return sub_shape(shape, 0, 2); }

void need_inner_product(const Problem& problem, const Shape& y) {
  const Shape& x = problem.input(0).shape;
  const Shape& w = problem.input(1).shape;
  const Layer& layer = forward_of(problem.layer);
  bool is_plain = element_count(w) > 0 && problem.input(1).layout.dims == w &&
                  sub_shape(x, 1, rank(x)) == sub_shape(w, 1, rank(w)) &&
                  element_count(spatial_shape(y)) == 1 &&
                  (!problem.inputs[2] || with_rank(problem.input(2).shape, 2) == Shape{1, w[0]});
  if (const auto* gemm = std::get_if<Gemm>(&layer)) {
    is_plain = is_plain && !gemm->trans_a && gemm->trans_b && gemm->alpha == 1 &&
               (gemm->beta == 1 || !problem.inputs[2]);
  } else {
    is_plain = is_plain && std::ranges::all_of(std::get<Conv>(layer).axes(x, w), [](const WindowAxis& axis) {
                 return axis.pad_begin == 0 && axis.extent() == axis.kernel;
               });
  }
  need(is_plain,
       "oneDNN's inner product multiplies each whole item by each row of its weights, and adds one bias for "
       "each");
}

}  // namespace

void add_inner_product(Program& program) {
  const Problem& problem = program.problem;
  need_inner_product(problem, problem.output().shape);
  const Memory x = program.input(0);
  const Memory w = program.input(1);
  const Memory y = program.output().reshaped(as_rows(problem.output().shape));
  need_accumulator(type_of(x.desc), type_of(w.desc), type_of(y.desc));
  Attributes attributes(program);
  const bool takes_bias = attributes.bind_contraction(
      {DNNL_ARG_SRC, problem.input(0)},
      {.argument = DNNL_ARG_WEIGHTS, .operand = problem.input(1), .per_channel_mask = 1}, 1);
  Arguments inputs = {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}};
  Desc bias;
  if (problem.inputs[2] && takes_bias) {
    bias = (inputs[DNNL_ARG_BIAS] = program.input(2).reshaped({y.dims()[1]})).desc;
  } else if (problem.inputs[2]) {
    attributes.append(dnnl::algorithm::binary_add, program.input(2).with_rank(2));
  }
  attributes.append_post_ops(as_rows);
  attributes.bind_output({DNNL_ARG_DST, problem.output(), as_rows});
  program.add(describe<dnnl::inner_product_forward>(attributes.get(), kInference, x.requested(),
                                                    w.requested(), bias, y.requested()),
              attributes.with(inputs), {{DNNL_ARG_DST, y}});
}

void add_inner_product_backward(const BackwardPass& pass) {
  Program& program = pass.program;
  if (program.problem.binding == Binding::inner_product)
    need_inner_product(program.problem, pass.output_gradient().shape);
  need(!pass.wants(2) || pass.wants(1),
       "oneDNN's inner product gives the gradient of its bias only with that of its weights");
  const Memory dy = Memory::of(pass.output_gradient()).reshaped(as_rows(pass.output_gradient().shape));
  Attributes attributes(program);
  attributes.bind_math_mode();
  const Attr attr = attributes.get();
  const auto forward = [&](const Memory& x, const Memory& w) {
    need_accumulator(type_of(x.desc), type_of(w.desc), type_of(dy.desc));
    return describe<dnnl::inner_product_forward>(attr, kTraining, hinted(x, dy), hinted(w, dy),
                                                 hinted(dy, dy));
  };
  if (pass.wants(0)) {
    const Memory dx = Memory::of(pass.gradient(0));
    const Memory w = program.input(1);
    program.add(describe_backward<dnnl::inner_product_backward_data>(forward(dx, w), attr, dx.requested(),
                                                                     w.requested(), dy.requested()),
                {{DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, dy}}, {{DNNL_ARG_DIFF_SRC, dx}});
  }
  if (!pass.wants(1)) return;
  const Memory x = program.input(0);
  const Memory dw = Memory::of(pass.gradient(1));
  Arguments outputs = {{DNNL_ARG_DIFF_WEIGHTS, dw}};
  Desc bias;
  if (pass.wants(2))
    bias = (outputs[DNNL_ARG_DIFF_BIAS] = Memory::of(pass.gradient(2)).reshaped({dy.dims()[1]})).desc;
  program.add(describe_backward<dnnl::inner_product_backward_weights>(forward(x, dw), attr, x.requested(),
                                                                      dw.requested(), bias, dy.requested()),
              {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}}, outputs);
}

}  // namespace ulpbench::onednn

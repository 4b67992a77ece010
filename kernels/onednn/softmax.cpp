#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

dnnl::algorithm softmax_algorithm(const Softmax& softmax) {
  return softmax.log ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate;
}

}  // namespace

void add_softmax(dnnl::algorithm algorithm, Dim axis, const Memory& x, const Memory& y,
                 Attributes& attributes, Program& program) {
  program.add(describe<SoftmaxPrimitive>(attributes.get(), kInference, algorithm, x.desc, y.desc,
                                         static_cast<int>(axis)),
              attributes.with({{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
}

void build(const Softmax& softmax, Program& program) {
  const Operand& x = program.problem.input(0);
  Attributes attributes(program);
  bind_post_ops_and_scale(attributes, program.problem);
  add_softmax(softmax_algorithm(softmax), resolve_axis(softmax.axis, rank(x.shape)), program.input(0),
              program.output(), attributes, program);
}

void build_backward(const Softmax& softmax, const BackwardPass& pass) {
  Program& program = pass.program;
  const auto [x, dy, dx] = pass.flow();
  const Memory y = program.scratch(x.requested());
  const dnnl::algorithm algorithm = softmax_algorithm(softmax);
  const auto axis = static_cast<int>(resolve_axis(softmax.axis, rank(x.dims())));
  const Attr attr = Attributes(program).get();
  const auto forward = describe<SoftmaxPrimitive>(attr, kTraining, algorithm, x.requested(), y.desc, axis);
  program.add(forward, {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}}, Program::Role::forward);
  program.add(describe_backward<SoftmaxBackward>(forward, attr, algorithm, dx.requested(), dy.requested(),
                                                 y.desc, axis),
              {{DNNL_ARG_DST, y}, {DNNL_ARG_DIFF_DST, dy}}, {{DNNL_ARG_DIFF_SRC, dx}});
}

}  // namespace ulpbench::onednn

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

dnnl::algorithm lrn_algorithm(const Lrn& lrn) {
  return lrn.within_channel ? dnnl::algorithm::lrn_within_channel : dnnl::algorithm::lrn_across_channels;
}

DescriptionOf<dnnl::lrn_forward> describe_lrn(const Lrn& lrn, const Attr& attr, dnnl::prop_kind kind,
                                              const Desc& x, [[maybe_unused]] const Desc& y) {
  need(lrn.size % 2 == 1, "oneDNN's lrn has no window of even size");
  return describe<dnnl::lrn_forward>(attr, kind, lrn_algorithm(lrn), ULPBENCH_AND_DESTINATION(x, y), lrn.size,
                                     lrn.alpha, lrn.beta, lrn.bias);
}

}  // namespace

void build(const Lrn& lrn, Program& program) {
  need(!program.problem.in_place, "oneDNN's lrn does not run in place");
  const Memory x = program.input(0);
  const Memory y = program.output();
  need_image(x);
  program.add(describe_lrn(lrn, Attributes(program).get(), kInference, x.desc, y.desc), {{DNNL_ARG_SRC, x}},
              {{DNNL_ARG_DST, y}});
}

void build_backward(const Lrn& lrn, const BackwardPass& pass) {
  Program& program = pass.program;
  const auto [x, dy, dx] = pass.flow();
  need_image(x);
  const Memory y = program.scratch(x.requested());
  const Attr attr = Attributes(program).get();
  const auto forward = describe_lrn(lrn, attr, kTraining, x.requested(), y.desc);
  // Some implementations keep the denominators in a workspace.
  program.add(forward, {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}}, Program::Role::forward);
  const auto on = [&](const auto&... tensors) {
    return describe_backward<dnnl::lrn_backward>(forward, attr, lrn_algorithm(lrn), tensors.requested()...,
                                                 lrn.size, lrn.alpha, lrn.beta, lrn.bias);
  };
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  const Description backward = on(dx, dy, x);
#else
  const Description backward = on(x, dx);
#endif
  program.add(backward, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}}, {{DNNL_ARG_DIFF_SRC, dx}});
}

}  // namespace ulpbench::onednn

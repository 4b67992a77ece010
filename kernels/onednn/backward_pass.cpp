#include "kernels/onednn/backward_pass.h"

namespace ulpbench::onednn {
namespace {

Memory laid_out_like(const Operand& operand, const Operand& model) {
  Memory memory = Memory::of(operand);
  if (!memory.any) return memory;
  Tensor converted = operand;
  if (model.shape == operand.shape) {
    converted.layout = model.layout;
  } else if (model.shape.size() == operand.shape.size() && !model.layout.tag.empty()) {
    converted.layout = Layout::from_tag(model.layout.tag, operand.shape);
  }
  memory.preferred = Memory::of(converted).desc;
  return memory;
}

}  // namespace

BackwardPass::BackwardPass(Program& to_build)
    : program(to_build), layer_(std::get<Backward>(to_build.problem.layer)) {
  for (const Operand* operand : program.problem.operands()) {
    const bool is_taken = !is_integer(operand->dtype) && traits(operand->dtype).bits >= 8;
    const Port port = program.problem.port_of(*operand);
    need(is_taken || port.is_unread || port.role == Port::Role::lengths,
         "oneDNN's backward passes take no integers or 4-bit floats");
  }
}

const Operand& BackwardPass::gradient(size_t input) const {
  return program.problem.outputs[layer_.output_for(input).value()];
}

const Operand& BackwardPass::output_gradient() const {
  return program.problem.input(layer_.forward_inputs());
}

std::optional<Memory> BackwardPass::output_gradient(size_t output) const {
  const size_t index = layer_.forward_inputs() + output;
  if (index >= program.problem.inputs.size() || !program.problem.inputs[index]) return std::nullopt;
  return program.input(index);
}

BackwardPass::Flow BackwardPass::flow() const {
  const Problem& problem = program.problem;
  const Operand& x = problem.port_of(problem.input(0)).is_unread ? gradient(0) : problem.input(0);
  const Operand* model = x.layout.any ? &output_gradient() : &x;
  if (model->layout.any && wants(0)) model = &gradient(0);
  const Memory dy = laid_out_like(output_gradient(), *model);
  return {laid_out_like(x, *model), dy,
          wants(0) ? laid_out_like(gradient(0), *model) : program.scratch(dy.requested())};
}

}  // namespace ulpbench::onednn

// oneDNN orders the gates input, forget, cell, output and has one bias, so reorders translate ONNX's weights.
// They are timed, unless the weights' layout is `any`.
#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

using Role = Program::Role;

const Dims kGateOrder = {Lstm::kInputGate, Lstm::kForgetGate, Lstm::kCellGate, Lstm::kOutputGate};
const Dims kPeepholeOrder = {Lstm::kInputGate, Lstm::kForgetGate, Lstm::kOutputGate};

/// A row-major copy whose last axis but one has the gates in `order`.
Memory with_gates_in(const Dims& order, const Memory& source, Program& program) {
  const Dim axis = rank(source.dims()) - 2;
  Memory arranged = program.scratch(source.dims(), type_of(source.desc));
  for (Dim gate = 0; gate < rank(order); ++gate) {
    program.add_copy(source.sliced(axis, order[gate], 1), arranged.sliced(axis, gate, 1),
                     source.any ? Role::preparing : Role::helper);
  }
  arranged.any = source.any;
  return arranged;
}

Memory weights(Lstm::Input input, const Lstm::Sizes& size, Program& program) {
  const Memory stated = program.input(input);
  const Shape by_gate = {1, size.directions, Lstm::kGates, size.hidden, stated.dims().back()};
  return with_gates_in(kGateOrder, stated.reshaped(by_gate).permuted({0, 1, 4, 2, 3}), program);
}

Memory summed_bias(const Lstm::Sizes& size, Program& program) {
  const Shape shape = {1, size.directions, Lstm::kGates, size.hidden};
  if (!program.problem.inputs[Lstm::kB]) return zeros(shape, Type::f32, program);
  const Memory both = program.input(Lstm::kB).reshaped({size.directions, 2, Lstm::kGates * size.hidden});
  const Memory sum = program.scratch({size.directions, 1, Lstm::kGates * size.hidden});
  const Memory second = program.scratch(sum.dims());
  program.add_copy(both.sliced(1, 0, 1), sum, Role::helper);
  program.add_copy(both.sliced(1, 1, 1), second, Role::helper);
  program.add(describe<dnnl::binary>(Attributes(program).get(), dnnl::algorithm::binary_add, sum.desc,
                                     second.desc, sum.desc),
              {{DNNL_ARG_SRC_0, sum}, {DNNL_ARG_SRC_1, second}}, {{DNNL_ARG_DST, sum}}, Role::helper);
  return with_gates_in(kGateOrder, sum.reshaped(shape), program);
}

void need_full_sequences(Dim steps, Program& program) {
  if (!program.problem.inputs[Lstm::kSequenceLens]) return;
  const Memory stated = program.input(Lstm::kSequenceLens);
  const Memory lengths = program.scratch(stated.dims(), Type::s32);
  program.add_copy(stated, lengths, Role::preparing);
  for (Dim i = 0; i < stated.dims()[0]; ++i) {
    need(reinterpret_cast<const int32_t*>(lengths.data)[i] == steps, "oneDNN's LSTM has no sequence lengths");
  }
}

dnnl::rnn_direction direction_of(const Lstm& lstm) {
  if (lstm.direction == Lstm::Direction::bidirectional) return dnnl::rnn_direction::bidirectional_concat;
  return lstm.direction == Lstm::Direction::reverse ? dnnl::rnn_direction::unidirectional_right2left
                                                    : dnnl::rnn_direction::unidirectional_left2right;
}

}  // namespace

void build(const Lstm& lstm, Program& program) {
  const Problem& problem = program.problem;
  const Lstm::Sizes size = lstm.sizes(problem.input(Lstm::kX).shape, problem.input(Lstm::kR).shape);
  need(element_count(problem.input(Lstm::kX).shape) > 0 && size.hidden > 0,
       "oneDNN's LSTM takes no empty tensors");
  need_full_sequences(size.steps, program);

  const Memory x = program.input(Lstm::kX);
  const Shape state = {1, size.directions, size.batch, size.hidden};
  const auto initial = [&](Lstm::Input input, Type type) {
    return problem.inputs[input] ? program.input(input).reshaped(state) : zeros(state, type, program);
  };
  const auto last = [&](size_t output, Type type) {
    return output < problem.outputs.size() ? program.output(output).reshaped(state)
                                           : program.scratch(state, type);
  };
  Arguments inputs = {{DNNL_ARG_SRC_LAYER, x},
                      {DNNL_ARG_SRC_ITER, initial(Lstm::kInitialH, type_of(x.desc))},
                      {DNNL_ARG_SRC_ITER_C, initial(Lstm::kInitialC, Type::f32)},
                      {DNNL_ARG_WEIGHTS_LAYER, weights(Lstm::kW, size, program)},
                      {DNNL_ARG_WEIGHTS_ITER, weights(Lstm::kR, size, program)},
                      {DNNL_ARG_BIAS, summed_bias(size, program)}};
  // oneDNN accepts a packed matrix beside a plain one, but then cannot run; so it chooses for both or for
  // neither.
  bool& layer_any = inputs.at(DNNL_ARG_WEIGHTS_LAYER).any;
  bool& iter_any = inputs.at(DNNL_ARG_WEIGHTS_ITER).any;
  layer_any = iter_any = layer_any && iter_any;
  Desc peepholes;
  if (problem.inputs[Lstm::kPeepholes]) {
    const Memory stated = program.input(Lstm::kPeepholes).reshaped({1, size.directions, 3, size.hidden});
    peepholes = (inputs[DNNL_ARG_WEIGHTS_PEEPHOLE] = with_gates_in(kPeepholeOrder, stated, program)).desc;
  }

  // oneDNN puts the two directions side by side in the last axis.
  const Memory y = program.output().permuted({0, 2, 1, 3});
  const Shape side_by_side = {size.steps, size.batch, size.directions * size.hidden};
  const Arguments outputs = {
      {DNNL_ARG_DST_LAYER,
       size.directions == 1 ? y.reshaped(side_by_side) : program.scratch(side_by_side, type_of(y.desc))},
      {DNNL_ARG_DST_ITER, last(1, type_of(y.desc))},
      {DNNL_ARG_DST_ITER_C, last(2, Type::f32)}};

  Attributes attributes(program);
  attributes.bind_math_mode();
  program.add(describe<dnnl::lstm_forward>(
                  attributes.get(), kInference, direction_of(lstm), x.desc, inputs.at(DNNL_ARG_SRC_ITER).desc,
                  inputs.at(DNNL_ARG_SRC_ITER_C).desc, inputs.at(DNNL_ARG_WEIGHTS_LAYER).requested(),
                  inputs.at(DNNL_ARG_WEIGHTS_ITER).requested(), peepholes, inputs.at(DNNL_ARG_BIAS).desc,
                  outputs.at(DNNL_ARG_DST_LAYER).desc, outputs.at(DNNL_ARG_DST_ITER).desc,
                  outputs.at(DNNL_ARG_DST_ITER_C).desc),
              inputs, outputs);
  if (size.directions == 2)
    program.add_copy(outputs.at(DNNL_ARG_DST_LAYER).reshaped(y.dims()), y, Role::helper);
}

}  // namespace ulpbench::onednn

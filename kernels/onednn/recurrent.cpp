#include <cstring>

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

constexpr std::array kRecurrentInputs = {
    DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,     DNNL_ARG_BIAS,
    DNNL_ARG_SRC_ITER,  DNNL_ARG_SRC_ITER_C,    DNNL_ARG_WEIGHTS_PEEPHOLE, DNNL_ARG_WEIGHTS_PROJECTION};
constexpr std::array kRecurrentOutputs = {DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C};

Description describe_cell(const Recurrent& layer, const Attr& attr, Arguments all) {
  using enum dnnl::rnn_direction;
  using dnnl::algorithm;
  const dnnl::rnn_direction direction = std::array{unidirectional_left2right, unidirectional_right2left,
                                                   bidirectional_concat, bidirectional_sum}
                                            .at(static_cast<size_t>(layer.direction));
  const auto stated = [&](int argument) { return all[argument].desc; };
  const auto requested = [&](int argument) { return all[argument].requested(); };
  const Desc x = stated(DNNL_ARG_SRC_LAYER);
  const Desc h = stated(DNNL_ARG_SRC_ITER);
  const Desc w = requested(DNNL_ARG_WEIGHTS_LAYER);
  const Desc r = requested(DNNL_ARG_WEIGHTS_ITER);
  const Desc b = stated(DNNL_ARG_BIAS);
  const Desc y = stated(DNNL_ARG_DST_LAYER);
  const Desc last = stated(DNNL_ARG_DST_ITER);
  switch (layer.cell) {
    case Recurrent::Cell::lstm:
      return describe<dnnl::lstm_forward>(attr, kInference, direction, x, h, stated(DNNL_ARG_SRC_ITER_C), w,
                                          r, stated(DNNL_ARG_WEIGHTS_PEEPHOLE),
                                          requested(DNNL_ARG_WEIGHTS_PROJECTION), b, y, last,
                                          stated(DNNL_ARG_DST_ITER_C));
    case Recurrent::Cell::gru:
      return describe<dnnl::gru_forward>(attr, kInference, direction, x, h, w, r, b, y, last);
    case Recurrent::Cell::lbr_gru:
      return describe<dnnl::lbr_gru_forward>(attr, kInference, direction, x, h, w, r, b, y, last);
    default: break;
  }
  const dnnl::algorithm function =
      std::array{algorithm::eltwise_tanh, algorithm::eltwise_relu, algorithm::eltwise_logistic}.at(
          static_cast<size_t>(layer.cell));
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  return describe<dnnl::vanilla_rnn_forward>(attr, kInference, function, direction, x, h, w, r, b, y, last,
                                             layer.alpha);
#else
  return describe<dnnl::vanilla_rnn_forward>(attr, kInference, function, direction, x, h, w, r, b, y, last,
                                             dnnl::rnn_flags::undef, layer.alpha);
#endif
}

}  // namespace

Memory zeros(const Shape& shape, Type type, Program& program) {
  Memory memory = program.scratch(shape, type);
  std::memset(memory.data, 0, memory.desc.get_size());
  return memory;
}

void build(const Recurrent& layer, Program& program) {
  const Problem& problem = program.problem;
  const Recurrent::Sizes size = layer.sizes(problem.input_shapes());
  for (const Operand* operand : problem.operands()) {
    need(element_count(operand->shape) > 0, "oneDNN's recurrent cells take no empty tensors");
    need(!is_integer(operand->dtype) && traits(operand->dtype).bits >= 16,
         "oneDNN's recurrent cells quantize in a way of their own");
  }
  Arguments inputs;
  Arguments outputs;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    if (problem.inputs[i]) inputs[kRecurrentInputs.at(i)] = program.input(i);
  }
  for (size_t i = 0; i < problem.outputs.size(); ++i) outputs[kRecurrentOutputs.at(i)] = program.output(i);
  const auto or_zeros = [&](int argument, Dim rows, Dim columns, Type type) {
    if (!inputs.contains(argument))
      inputs[argument] = zeros({size.layers, size.directions, rows, columns}, type, program);
  };
  or_zeros(DNNL_ARG_BIAS, layer.biases(), size.hidden, Type::f32);
  // An LSTM takes its two states together.
  if (layer.cell == Recurrent::Cell::lstm) {
    or_zeros(DNNL_ARG_SRC_ITER, size.batch, size.state, type_of(program.input(0).desc));
    or_zeros(DNNL_ARG_SRC_ITER_C, size.batch, size.hidden, Type::f32);
    if (outputs.size() == 2)
      outputs[DNNL_ARG_DST_ITER_C] = program.scratch({size.layers, size.directions, size.batch, size.hidden});
  }
  // oneDNN accepts a packed matrix beside a plain one, but then cannot run.
  const auto is_any = [&](int argument) { return !inputs.contains(argument) || inputs.at(argument).any; };
  const std::array matrices = {DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PROJECTION};
  if (!std::ranges::all_of(matrices, is_any)) {
    for (auto& [argument, memory] : inputs) memory.any = false;
  }
  Attributes attributes(program);
  attributes.bind_math_mode();
  Arguments all = inputs;
  all.insert(outputs.begin(), outputs.end());
  program.add(describe_cell(layer, attributes.get(), std::move(all)), inputs, outputs);
}

}  // namespace ulpbench::onednn

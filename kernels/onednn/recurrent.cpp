#include <cstring>

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

constexpr std::array kRecurrentInputs = {
    DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER,     DNNL_ARG_BIAS,
    DNNL_ARG_SRC_ITER,  DNNL_ARG_SRC_ITER_C,    DNNL_ARG_WEIGHTS_PEEPHOLE, DNNL_ARG_WEIGHTS_PROJECTION};
constexpr std::array kRecurrentOutputs = {DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C};
constexpr std::array kMatrices = {DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PROJECTION};
/// From the number of a tensor to that of its gradient.
constexpr int kToGradient = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC;
static_assert(DNNL_ARG_DST_ITER_C + kToGradient == DNNL_ARG_DIFF_DST_ITER_C &&
              DNNL_ARG_BIAS + kToGradient == DNNL_ARG_DIFF_BIAS);

bool is_matrix(int argument) { return std::ranges::count(kMatrices, argument) > 0; }

const Dims kBatchFirst = {1, 0, 2};

bool is_dense(const Memory& memory) {
  return memory.desc == row_major_desc(memory.dims(), type_of(memory.desc));
}
bool is_batch_first(const Memory& memory) {
  return rank(memory.dims()) == 3 && is_dense(memory.permuted(kBatchFirst));
}

struct CellPasses {
  Description forward;
  Description backward;
};

/// Without `backward` tensors, the forward pass is for inference.
CellPasses describe_cells(const Recurrent& layer, Program& program, Arguments forward, Arguments backward) {
  using enum dnnl::rnn_direction;
  using dnnl::algorithm;
  Attributes attributes(program);
  attributes.bind_math_mode();
  const Attr attr = attributes.get();
  const std::tuple direction(std::array{unidirectional_left2right, unidirectional_right2left,
                                        bidirectional_concat, bidirectional_sum}
                                 .at(static_cast<size_t>(layer.direction)));
  const dnnl::prop_kind kind = backward.empty() ? kInference : kTraining;
  const auto passes = [&]<class Forward, class Backward, int... kTensors>(
                          std::integer_sequence<int, kTensors...>, const auto& before, const auto& after) {
    const auto hint = std::apply([&](const auto&... all) { return describe<Forward>(attr, kind, all...); },
                                 std::tuple_cat(before, std::tuple{forward[kTensors].requested()...}, after));
    const auto describe_all = [&](const auto&... all) {
      return describe_backward<Backward>(hint, attr, dnnl::prop_kind::backward, all...);
    };
    const std::tuple tensors{backward[kTensors].requested()..., backward[kTensors + kToGradient].desc...};
    return CellPasses{hint, std::apply(describe_all, std::tuple_cat(before, tensors, after))};
  };
  constexpr std::integer_sequence<int, DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_WEIGHTS_LAYER,
                                  DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_BIAS, DNNL_ARG_DST_LAYER, DNNL_ARG_DST_ITER>
      kUsual;
  constexpr std::integer_sequence<int, DNNL_ARG_SRC_LAYER, DNNL_ARG_SRC_ITER, DNNL_ARG_SRC_ITER_C,
                                  DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PEEPHOLE,
                                  DNNL_ARG_WEIGHTS_PROJECTION, DNNL_ARG_BIAS, DNNL_ARG_DST_LAYER,
                                  DNNL_ARG_DST_ITER, DNNL_ARG_DST_ITER_C>
      kOfLstm;
  const std::tuple none;
  switch (layer.cell) {
    case Recurrent::Cell::lstm:
      return passes.operator()<dnnl::lstm_forward, dnnl::lstm_backward>(kOfLstm, direction, none);
    case Recurrent::Cell::gru:
      return passes.operator()<dnnl::gru_forward, dnnl::gru_backward>(kUsual, direction, none);
    case Recurrent::Cell::lbr_gru:
      return passes.operator()<dnnl::lbr_gru_forward, dnnl::lbr_gru_backward>(kUsual, direction, none);
    default: break;
  }
  const std::tuple function(
      std::array{algorithm::eltwise_tanh, algorithm::eltwise_relu, algorithm::eltwise_logistic}.at(
          static_cast<size_t>(layer.cell)));
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  const std::tuple slope(layer.alpha);
#else
  const std::tuple slope(dnnl::rnn_flags::undef, layer.alpha);
#endif
  return passes.operator()<dnnl::vanilla_rnn_forward, dnnl::vanilla_rnn_backward>(
      kUsual, std::tuple_cat(function, direction), slope);
}

/// Adds what oneDNN cannot do without, and with `all_outputs` a place for each result. Returns all tensors.
Arguments complete(const Recurrent& layer, Arguments& inputs, Arguments& outputs, bool all_outputs,
                   Program& program) {
  for (const Operand* operand : program.problem.operands()) {
    if (program.problem.port_of(*operand).role == Port::Role::lengths) continue;
    need(element_count(operand->shape) > 0, "oneDNN's recurrent cells take no empty tensors");
    need(!is_integer(operand->dtype) && traits(operand->dtype).bits >= 16,
         "oneDNN's recurrent cells quantize in a way of their own");
  }
  const Dims x = inputs.at(DNNL_ARG_SRC_LAYER).dims();
  const Dims r = inputs.at(DNNL_ARG_WEIGHTS_ITER).dims();
  const Dim batch = x[1];
  const Dim hidden = r[4];
  const auto projection = inputs.find(DNNL_ARG_WEIGHTS_PROJECTION);
  const Dim result = projection != inputs.end() ? projection->second.dims()[3] : hidden;
  const Type data = type_of(inputs.at(DNNL_ARG_SRC_LAYER).desc);
  const auto or_zeros = [&](Arguments& tensors, int argument, Dim rows, Dim columns, Type type) {
    if (!tensors.contains(argument)) tensors[argument] = zeros({r[0], r[1], rows, columns}, type, program);
  };
  or_zeros(inputs, DNNL_ARG_BIAS, layer.biases(), hidden, Type::f32);
  if (all_outputs) {
    const Dim columns = layer.direction == Recurrent::Direction::concat ? 2 * result : result;
    // oneDNN takes the order of the result for that of the input too.
    outputs[DNNL_ARG_DST_LAYER] = is_batch_first(inputs.at(DNNL_ARG_SRC_LAYER))
                                      ? program.scratch({batch, x[0], columns}, data).permuted(kBatchFirst)
                                      : program.scratch({x[0], batch, columns}, data);
    or_zeros(outputs, DNNL_ARG_DST_ITER, batch, result, data);
  }
  // An LSTM takes its two states together.
  if (layer.cell == Recurrent::Cell::lstm) {
    or_zeros(inputs, DNNL_ARG_SRC_ITER, batch, r[2], data);
    or_zeros(inputs, DNNL_ARG_SRC_ITER_C, batch, hidden, Type::f32);
    if (outputs.size() == 2) or_zeros(outputs, DNNL_ARG_DST_ITER_C, batch, hidden, Type::f32);
  }
  // oneDNN accepts a packed matrix beside a plain one, but then cannot run.
  const bool chooses = std::ranges::all_of(
      kMatrices, [&](int argument) { return !inputs.contains(argument) || inputs.at(argument).any; });
  for (Arguments* tensors : {&inputs, &outputs}) {
    for (auto& [argument, memory] : *tensors) memory.any = chooses && is_matrix(argument);
  }
  Arguments all = inputs;
  all.insert(outputs.begin(), outputs.end());
  return all;
}

/// The backward pass wants a matrix with the axis of its input last.
Memory transposed_copy(const Memory& matrix, Program& program) {
  const bool has_gates = rank(matrix.dims()) == 5;
  const Dims stored = matrix.permuted(has_gates ? Dims{0, 1, 3, 4, 2} : Dims{0, 1, 3, 2}).dims();
  Memory copy = program.scratch(stored, type_of(matrix.desc))
                    .permuted(has_gates ? Dims{0, 1, 4, 2, 3} : Dims{0, 1, 3, 2});
  program.add_copy(matrix, copy, Program::Role::helper);
  return copy;
}

Arguments stated_inputs(const Program& program) {
  Arguments inputs;
  for (size_t i = 0; i < kRecurrentInputs.size(); ++i) {
    if (program.problem.inputs[i]) inputs[kRecurrentInputs.at(i)] = program.input(i);
  }
  return inputs;
}

}  // namespace

Memory zeros(const Shape& shape, Type type, Program& program) {
  Memory memory = program.scratch(shape, type);
  std::memset(memory.data, 0, memory.desc.get_size());
  return memory;
}

void add_cells(const Recurrent& layer, Arguments inputs, Arguments outputs, Program& program) {
  Arguments all = complete(layer, inputs, outputs, false, program);
  program.add(describe_cells(layer, program, std::move(all), {}).forward, inputs, outputs);
}

void add_cells_backward(const Recurrent& layer, Arguments inputs, const Arguments& gradients,
                        Program& program) {
  using enum Program::Role;
  Arguments results;
  const Arguments all = complete(layer, inputs, results, true, program);
  Arguments read = all;
  Arguments written;
  std::vector<std::pair<Memory, Memory>> conversions;
  for (const auto& [argument, tensor] : all) {
    if (is_matrix(argument) && !tensor.any) read[argument] = transposed_copy(tensor, program);
    // Every gradient is f32 to oneDNN.
    const auto stated = gradients.find(argument);
    const bool is_stated = stated != gradients.end();
    const bool fits = is_stated && type_of(stated->second.desc) == Type::f32 &&
                      (is_dense(stated->second) || is_batch_first(stated->second));
    Memory gradient = fits ? stated->second : zeros(tensor.dims(), Type::f32, program);
    gradient.any = false;
    if (results.contains(argument)) {
      if (is_stated && !fits) program.add_copy(stated->second, gradient, helper);
      read[argument + kToGradient] = gradient;
      continue;
    }
    if (is_stated && !fits) conversions.emplace_back(gradient, stated->second);
    // The gradients of weights and biases are added to what is there.
    if (argument >= DNNL_ARG_WEIGHTS)
      program.add_copy(zeros(tensor.dims(), Type::f32, program), gradient, reloading);
    written[argument + kToGradient] = gradient;
  }
  Arguments described = read;
  described.insert(written.begin(), written.end());
  const CellPasses passes = describe_cells(layer, program, all, std::move(described));
  // A backward pass uses up the workspace.
  program.add(passes.forward, inputs, results, reloading);
  program.add(passes.backward, read, written);
  for (const auto& [from, to] : conversions) program.add_copy(from, to, to.any ? exporting : helper);
}

void build(const Recurrent& layer, Program& program) {
  Arguments outputs;
  for (size_t i = 0; i < program.problem.outputs.size(); ++i)
    outputs[kRecurrentOutputs.at(i)] = program.output(i);
  add_cells(layer, stated_inputs(program), outputs, program);
}

void build_backward(const Recurrent& layer, const BackwardPass& pass) {
  Arguments gradients;
  for (size_t i = 0; i < kRecurrentInputs.size(); ++i) {
    if (pass.wants(i)) gradients[kRecurrentInputs.at(i)] = Memory::of(pass.gradient(i));
  }
  for (size_t i = 0; i < kRecurrentOutputs.size(); ++i) {
    if (const auto given = pass.output_gradient(i)) gradients[kRecurrentOutputs.at(i)] = *given;
  }
  add_cells_backward(layer, stated_inputs(pass.program), gradients, pass.program);
}

}  // namespace ulpbench::onednn

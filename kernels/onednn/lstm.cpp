// oneDNN orders the gates input, forget, cell, output and has one bias, so reorders translate ONNX's weights
// and their gradients. They are timed, unless the layout is `any` or they belong to the pass before.
#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

using Role = Program::Role;

const Dims kGateOrder = {Lstm::kInputGate, Lstm::kForgetGate, Lstm::kCellGate, Lstm::kOutputGate};
const Dims kPeepholeOrder = {Lstm::kInputGate, Lstm::kForgetGate, Lstm::kOutputGate};

constexpr std::pair<Lstm::Input, int> kGatedInputs[] = {{Lstm::kW, DNNL_ARG_WEIGHTS_LAYER},
                                                        {Lstm::kR, DNNL_ARG_WEIGHTS_ITER},
                                                        {Lstm::kPeepholes, DNNL_ARG_WEIGHTS_PEEPHOLE}};
constexpr std::pair<Lstm::Input, int> kFirstStates[] = {{Lstm::kInitialH, DNNL_ARG_SRC_ITER},
                                                        {Lstm::kInitialC, DNNL_ARG_SRC_ITER_C}};
constexpr std::pair<size_t, int> kLastStates[] = {{1, DNNL_ARG_DST_ITER}, {2, DNNL_ARG_DST_ITER_C}};

class LstmBinding {
 public:
  LstmBinding(const Lstm& lstm, Program& program)
      : program_(program),
        size_(lstm.sizes(program.problem.input(Lstm::kX).shape, program.problem.input(Lstm::kR).shape)),
        cells_{.cell = Recurrent::Cell::lstm,
               .direction = static_cast<Recurrent::Direction>(lstm.direction)} {
    need(element_count(program.problem.input(Lstm::kX).shape) > 0 && size_.hidden > 0,
         "oneDNN's LSTM takes no empty tensors");
    need_full_sequences();
  }

  void add_forward() {
    const Arguments inputs = translate_inputs(Role::helper);
    const Memory y = by_step(program_.output());
    Arguments outputs = {{DNNL_ARG_DST_LAYER, side_by_side(y)}};
    for (const auto& [output, argument] : kLastStates) {
      if (output < program_.problem.outputs.size()) outputs[argument] = as_state(program_.output(output));
    }
    add_cells(cells_, inputs, outputs, program_);
    if (size_.directions == 2)
      program_.add_copy(outputs.at(DNNL_ARG_DST_LAYER).reshaped(y.dims()), y, Role::helper);
  }

  void add_backward(const BackwardPass& pass) {
    const Arguments inputs = translate_inputs(Role::forward);
    Arguments gradients;
    if (const auto given = pass.output_gradient(0)) {
      const Memory dy = by_step(*given);
      const Memory& joined = gradients[DNNL_ARG_DST_LAYER] = side_by_side(dy);
      if (size_.directions == 2) program_.add_copy(dy, joined.reshaped(dy.dims()), Role::helper);
    }
    for (const auto& [output, argument] : kLastStates) {
      if (const auto given = pass.output_gradient(output)) gradients[argument] = as_state(*given);
    }
    const auto wanted = [&](size_t input) { return Memory::of(pass.gradient(input)); };
    if (pass.wants(Lstm::kX)) gradients[DNNL_ARG_SRC_LAYER] = wanted(Lstm::kX);
    for (const auto& [input, argument] : kFirstStates) {
      if (pass.wants(input)) gradients[argument] = as_state(wanted(input));
    }
    for (const auto& [input, argument] : kGatedInputs) {
      if (pass.wants(input)) gradients[argument] = program_.scratch(inputs.at(argument).dims());
    }
    if (pass.wants(Lstm::kB)) gradients[DNNL_ARG_BIAS] = program_.scratch(bias_shape());
    add_cells_backward(cells_, inputs, gradients, program_);

    const auto give = [&](size_t input, int argument, const Memory& view) {
      for (const auto& [ours, theirs] : matching_gates(view, gradients.at(argument)))
        program_.add_copy(theirs, ours, wanted(input).any ? Role::exporting : Role::helper);
    };
    for (const auto& [input, argument] : kGatedInputs) {
      if (pass.wants(input)) give(input, argument, by_gate(wanted(input)));
    }
    for (Dim half = 0; half < 2 && pass.wants(Lstm::kB); ++half)
      give(Lstm::kB, DNNL_ARG_BIAS, half_of_bias(wanted(Lstm::kB), half));
  }

 private:
  void need_full_sequences() {
    if (!program_.problem.inputs[Lstm::kSequenceLens]) return;
    const Memory stated = program_.input(Lstm::kSequenceLens);
    const Memory lengths = program_.scratch(stated.dims(), Type::s32);
    program_.add_copy(stated, lengths, Role::preparing);
    for (Dim i = 0; i < stated.dims()[0]; ++i) {
      need(reinterpret_cast<const int32_t*>(lengths.data)[i] == size_.steps,
           "oneDNN's LSTM has no sequence lengths");
    }
  }

  [[nodiscard]] Shape bias_shape() const { return {1, size_.directions, Lstm::kGates, size_.hidden}; }
  [[nodiscard]] Memory as_state(const Memory& state) const {
    return state.reshaped({1, size_.directions, size_.batch, size_.hidden});
  }
  static Memory by_step(const Memory& y) { return y.permuted({0, 2, 1, 3}); }

  /// oneDNN puts the two directions side by side in the last axis, which takes a copy.
  Memory side_by_side(const Memory& y) {
    const Shape shape = {size_.steps, size_.batch, size_.directions * size_.hidden};
    return size_.directions == 1 ? y.reshaped(shape) : program_.scratch(shape, type_of(y.desc));
  }

  /// A matrix or the peepholes, with oneDNN's axes.
  [[nodiscard]] Memory by_gate(const Memory& stated) const {
    if (rank(stated.dims()) == 2) return stated.reshaped({1, size_.directions, 3, size_.hidden});
    return stated.reshaped({1, size_.directions, Lstm::kGates, size_.hidden, stated.dims().back()})
        .permuted({0, 1, 4, 2, 3});
  }

  [[nodiscard]] Memory half_of_bias(const Memory& both, Dim half) const {
    return both.reshaped({size_.directions, 2, Lstm::kGates, size_.hidden})
        .sliced(1, half, 1)
        .permuted({1, 0, 2, 3});
  }

  /// Each gate of a tensor in ONNX's order, with the same gate of one in oneDNN's.
  static std::vector<std::pair<Memory, Memory>> matching_gates(const Memory& ours, const Memory& theirs) {
    const Dim axis = rank(ours.dims()) - 2;
    const Dims& order = ours.dims()[axis] == Lstm::kGates ? kGateOrder : kPeepholeOrder;
    std::vector<std::pair<Memory, Memory>> gates;
    gates.reserve(order.size());
    for (Dim gate = 0; gate < rank(order); ++gate)
      gates.emplace_back(ours.sliced(axis, order[gate], 1), theirs.sliced(axis, gate, 1));
    return gates;
  }

  Memory rearranged(const Memory& source, Role role) {
    Memory copy = program_.scratch(source.dims(), type_of(source.desc));
    for (const auto& [ours, theirs] : matching_gates(source, copy))
      program_.add_copy(ours, theirs, source.any ? Role::preparing : role);
    copy.any = source.any;
    return copy;
  }

  Memory summed_bias(Role role) {
    const Memory sum = program_.scratch(bias_shape());
    const Memory second = program_.scratch(bias_shape());
    program_.add_copy(half_of_bias(program_.input(Lstm::kB), 0), sum, role);
    program_.add_copy(half_of_bias(program_.input(Lstm::kB), 1), second, role);
    program_.add(describe<dnnl::binary>(Attributes(program_).get(), dnnl::algorithm::binary_add, sum.desc,
                                        second.desc, sum.desc),
                 {{DNNL_ARG_SRC_0, sum}, {DNNL_ARG_SRC_1, second}}, {{DNNL_ARG_DST, sum}}, role);
    return rearranged(sum, role);
  }

  Arguments translate_inputs(Role role) {
    const auto& stated = program_.problem.inputs;
    Arguments inputs = {{DNNL_ARG_SRC_LAYER, program_.input(Lstm::kX)}};
    for (const auto& [input, argument] : kFirstStates) {
      if (stated[input]) inputs[argument] = as_state(program_.input(input));
    }
    for (const auto& [input, argument] : kGatedInputs) {
      if (stated[input]) inputs[argument] = rearranged(by_gate(program_.input(input)), role);
    }
    if (stated[Lstm::kB]) inputs[DNNL_ARG_BIAS] = summed_bias(role);
    return inputs;
  }

  Program& program_;
  Lstm::Sizes size_;
  Recurrent cells_;
};

}  // namespace

void build(const Lstm& lstm, Program& program) { LstmBinding(lstm, program).add_forward(); }

void build_backward(const Lstm& lstm, const BackwardPass& pass) {
  LstmBinding(lstm, pass.program).add_backward(pass);
}

}  // namespace ulpbench::onednn

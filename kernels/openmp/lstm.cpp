// The input's share of every step's gates is one large product; only the recurrent share is done step by
// step.
#include "kernels/openmp/lstm.h"

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/layers.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// The activations of one hidden unit, counted as element operations.
constexpr Dim kCellWork = 20;

/// Advances one sequence by one step. `gates` holds x W' + h R' + bias; it gets their activations, and
/// `spare` is overwritten.
template <class T>
void advance_cell(Dim hidden, const T* peepholes, T* gates, T* spare, T* h, T* c) {
  using Op = Binary::Op;
  const auto& math = simd::elementwise<T>();
  static const Unary sigmoid(Unary::Op::sigmoid);
  static const Unary tanh(Unary::Op::tanh);
  const auto open = [&](Lstm::Gate which) {
    T* const gate = gates + which * hidden;
    if (peepholes != nullptr) {
      math.binary(Op::mul, peepholes + which * hidden, c, spare, hidden);
      math.binary(Op::add, gate, spare, gate, hidden);
    }
    math.unary(sigmoid, gate, gate, hidden);
    return gate;
  };
  T* const candidate = gates + Lstm::kCellGate * hidden;
  math.unary(tanh, candidate, candidate, hidden);
  const T* const admitted = open(Lstm::kInputGate);
  math.binary(Op::mul, open(Lstm::kForgetGate), c, c, hidden);
  math.binary(Op::mul, admitted, candidate, spare, hidden);
  math.binary(Op::add, c, spare, c, hidden);
  math.unary(tanh, c, h, hidden);
  math.binary(Op::mul, open(Lstm::kOutputGate), h, h, hidden);
}

template <class T>
const T* optional_input(Lstm::Input input, Plan<T>& plan) {
  return plan.problem.inputs[input] ? plan.dense(plan.input(input)) : nullptr;
}

/// The running h or c, which is an output if the case asks for it.
template <class T>
T* state(Lstm::Input initial, size_t output, const Shape& shape, Plan<T>& plan) {
  T* const data = output < plan.problem.outputs.size() ? plan.result(plan.output(output))
                                                       : plan.allocate(element_count(shape));
  plan.add(plan.problem.inputs[initial] ? plan.input(initial) : plan.scalar(0), {}, View::dense(data, shape));
  return data;
}

/// x W' + both biases, as [directions, steps, batch, gates].
template <class T>
T* input_gates(const Lstm::Sizes& size, Plan<T>& plan) {
  const Dim gates = Lstm::kGates * size.hidden;
  const Dim rows = size.steps * size.batch;
  const T* bias = nullptr;
  if (plan.problem.inputs[Lstm::kB]) {
    const View both = plan.input(Lstm::kB);
    const View sum = plan.scratch({size.directions, gates});
    plan.add(both.sliced(1, 0, gates), {binary_stage(Binary::Op::add, both.sliced(1, gates, gates))}, sum);
    bias = sum.stored.first<T>();
  }
  const T* x = plan.dense(plan.input(Lstm::kX));
  const T* w = plan.dense(plan.input(Lstm::kW));
  T* const result = plan.allocate(size.directions * rows * gates);
  std::vector<Product<T>> batch;
  for (Dim d = 0; d < size.directions; ++d) {
    batch.push_back({x, w + d * gates * size.features, result + d * rows * gates,
                     bias != nullptr ? bias + d * gates : nullptr});
  }
  add_products<T>(plan,
                  {evenly_spaced(rows, size.features), {{0, size.features}}, gates, 1, size.features, gates},
                  std::move(batch), plan.may_prepack(Lstm::kW) ? Packing::ahead : Packing::by_block, {});
  return result;
}

}  // namespace

template <class T>
LstmHistory<T> add_lstm(const Lstm& lstm, bool keeps_history, Plan<T>& plan) {
  plan.core = "gemm_cell";
  const Lstm::Sizes size = lstm.sizes(plan.problem.input(Lstm::kX).shape, plan.problem.input(Lstm::kR).shape);
  const Dim hidden = size.hidden;
  const Dim gates = Lstm::kGates * hidden;
  const Shape state_shape = {size.directions, size.batch, hidden};
  T* const h = state(Lstm::kInitialH, 1, state_shape, plan);
  T* const c = state(Lstm::kInitialC, 2, state_shape, plan);
  T* const from_input = input_gates(size, plan);
  T* const from_state = plan.allocate(size.directions * size.batch * gates);

  const T* r = plan.dense(plan.input(Lstm::kR));
  std::vector<Product<T>> batch;
  for (Dim d = 0; d < size.directions; ++d) {
    batch.push_back(
        {h + d * size.batch * hidden, r + d * gates * hidden, from_state + d * size.batch * gates});
  }
  const Products<T> recurrence({evenly_spaced(size.batch, hidden), {{0, hidden}}, gates, 1, hidden, gates},
                               std::move(batch), Packing::ahead, plan.arena);
  if (plan.may_prepack(Lstm::kR)) {
    recurrence.pack();
  } else {
    plan.add([recurrence] { recurrence.pack(); });
  }

  LstmHistory<T> history{from_input};
  for (T** each : {&history.h_before, &history.c_before, &history.c_after}) {
    const Dim count = size.steps * element_count(state_shape);
    if (keeps_history) *each = plan.allocate(count);
  }
  plan.add([=, lengths = optional_input(Lstm::kSequenceLens, plan),
            peepholes = optional_input(Lstm::kPeepholes, plan), y = plan.result(plan.output())] {
    const Dim sequences = size.directions * size.batch;
    for (Dim step = 0; step < size.steps; ++step) {
      recurrence.run();
      for_each_item(sequences, kCellWork * hidden, [&](Dim sequence) {
        const Dim d = sequence / size.batch;
        const Dim item = sequence % size.batch;
        const Dim t = lstm.runs_backwards(d) ? size.steps - 1 - step : step;
        T* const output = y + (t * sequences + sequence) * hidden;
        const Dim at = (d * size.steps + t) * size.batch + item;
        const bool is_over = lengths != nullptr && t >= static_cast<Dim>(lengths[item]);
        const auto keep = [&](const T* states, T* kept) {
          if (kept == nullptr) return;
          is_over ? std::fill_n(kept + at * hidden, hidden, T{0})
                  : std::copy_n(states + sequence * hidden, hidden, kept + at * hidden);
        };
        keep(h, history.h_before);
        keep(c, history.c_before);
        if (is_over) {
          keep(c, history.c_after);
          return void(std::fill_n(output, hidden, T{0}));
        }
        T* const sum = from_input + at * gates;
        T* const recurrent = from_state + sequence * gates;
        simd::elementwise<T>().binary(Binary::Op::add, sum, recurrent, sum, gates);
        advance_cell(hidden, peepholes != nullptr ? peepholes + d * 3 * hidden : nullptr, sum, recurrent,
                     h + sequence * hidden, c + sequence * hidden);
        keep(c, history.c_after);
        std::copy_n(h + sequence * hidden, hidden, output);
      });
    }
  });
  return history;
}

template <class T>
void build(const Lstm& lstm, Plan<T>& plan) {
  add_lstm(lstm, false, plan);
}

template LstmHistory<float> add_lstm(const Lstm&, bool, Plan<float>&);
ULPBENCH_INSTANTIATE_BUILD(Lstm);

}  // namespace ulpbench::openmp

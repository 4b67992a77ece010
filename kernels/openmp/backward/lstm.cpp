// Only the state's gradient goes step by step. Those of the input and the weights are large products
// afterwards.
#include "kernels/openmp/lstm.h"

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/backward/transposed_products.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// One step of one sequence.
struct CellStep {
  Dim hidden;
  const float* gates;
  const float* c_before;
  const float* shown;      ///< tanh of the cell after.
  const float* peepholes;  ///< May be null.
  const float* dh;
};

/// Sets the gradients of the gates' sums, and takes the cell's back a step.
void back_through_cell(const CellStep& step, float* of_sums, float* dc) {
  for (Dim j = 0; j < step.hidden; ++j) {
    const auto gate = [&](Lstm::Gate which) { return step.gates[which * step.hidden + j]; };
    // Returns what reaches the cell through the gate's peephole.
    const auto through = [&](Lstm::Gate which, float of_gate) {
      const Dim row = which * step.hidden + j;
      of_sums[row] = of_gate * gate(which) * (1 - gate(which));
      return step.peepholes != nullptr ? of_sums[row] * step.peepholes[row] : 0;
    };
    const float shown = step.shown[j];
    const float candidate = gate(Lstm::kCellGate);
    const float cell = dc[j] + step.dh[j] * gate(Lstm::kOutputGate) * (1 - shown * shown) +
                       through(Lstm::kOutputGate, step.dh[j] * shown);
    of_sums[Lstm::kCellGate * step.hidden + j] = cell * gate(Lstm::kInputGate) * (1 - candidate * candidate);
    dc[j] = cell * gate(Lstm::kForgetGate) + through(Lstm::kInputGate, cell * candidate) +
            through(Lstm::kForgetGate, cell * step.c_before[j]);
  }
}

/// Returns the gradients of all gates' sums, as [directions, steps, batch, gates].
const float* add_steps_back(const Lstm& lstm, const Lstm::Sizes& size, const LstmHistory<float>& history,
                            const Pass& pass) {
  Plan<float>& plan = pass.plan;
  const Dim hidden = size.hidden;
  const Dim gates = Lstm::kGates * hidden;
  const Dim sequences = size.directions * size.batch;
  const Shape state_shape = {size.directions, size.batch, hidden};
  const auto last_state = [&](size_t output) {
    const View state = plan.scratch(state_shape);
    plan.add(pass.given(output) ? pass.dy(output) : plan.scalar(0), {}, state);
    return state.stored.first<float>();
  };
  const auto optional = [&](size_t input) {
    return plan.problem.inputs[input] ? plan.dense(plan.input(input)) : nullptr;
  };
  float* const dh = last_state(1);
  float* const dc = last_state(2);
  float* const of_sums = plan.allocate(size.steps * sequences * gates);
  float* const of_step = plan.allocate(sequences * gates);
  float* const spare = plan.allocate(sequences * hidden);
  const float* const r = plan.dense(pass.input(Lstm::kR));
  std::vector<Product<float>> batch;
  for (Dim d = 0; d < size.directions; ++d)
    batch.push_back(
        {of_step + d * size.batch * gates, r + d * gates * hidden, spare + d * size.batch * hidden});
  plan.add([=,
            recurrence =
                Products<float>({evenly_spaced(size.batch, gates), {{0, gates}}, hidden, hidden, 1, hidden},
                                std::move(batch), Packing::ahead, plan.arena),
            lengths = optional(Lstm::kSequenceLens), peepholes = optional(Lstm::kPeepholes),
            dy = optional(pass.layer.forward_inputs())] {
    const auto& math = simd::elementwise<float>();
    recurrence.pack();
    for (Dim step = size.steps - 1; step >= 0; --step) {
      const auto time_of = [&](Dim sequence) {
        return lstm.runs_backwards(sequence / size.batch) ? size.steps - 1 - step : step;
      };
      const auto is_over = [&](Dim sequence) {
        return lengths != nullptr && time_of(sequence) >= static_cast<Dim>(lengths[sequence % size.batch]);
      };
      for_each_item(sequences, 4 * gates, [&](Dim sequence) {
        const Dim d = sequence / size.batch;
        const Dim at = (d * size.steps + time_of(sequence)) * size.batch + sequence % size.batch;
        float* const own = of_step + sequence * gates;
        float* const of_h = dh + sequence * hidden;
        float* const shown = spare + sequence * hidden;
        std::fill_n(own, gates, 0.F);
        if (!is_over(sequence)) {
          if (dy != nullptr)
            math.binary(Binary::Op::add, of_h, dy + (time_of(sequence) * sequences + sequence) * hidden, of_h,
                        hidden);
          math.unary(Unary(Unary::Op::tanh), history.c_after + at * hidden, shown, hidden);
          back_through_cell({hidden, history.gates + at * gates, history.c_before + at * hidden, shown,
                             peepholes != nullptr ? peepholes + d * 3 * hidden : nullptr, of_h},
                            own, dc + sequence * hidden);
        }
        std::copy_n(own, gates, of_sums + at * gates);
      });
      recurrence.run();
      for (Dim sequence = 0; sequence < sequences; ++sequence) {
        if (!is_over(sequence)) std::copy_n(spare + sequence * hidden, hidden, dh + sequence * hidden);
      }
    }
  });
  if (pass.wants(Lstm::kInitialH)) plan.add(View::dense(dh, state_shape), {}, pass.gradient(Lstm::kInitialH));
  if (pass.wants(Lstm::kInitialC)) plan.add(View::dense(dc, state_shape), {}, pass.gradient(Lstm::kInitialC));
  return of_sums;
}

}  // namespace

void add_gradients(const Lstm& lstm, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  plan.core = "gemm_cell";
  const Lstm::Sizes size = lstm.sizes(pass.shape(Lstm::kX), pass.shape(Lstm::kR));
  const Dim hidden = size.hidden;
  const Dim gates = Lstm::kGates * hidden;
  const Dim rows = size.steps * size.batch;
  const auto forward = std::make_shared<Plan<float>>(pass.forward_problem(), plan.arena);
  const LstmHistory<float> history = add_lstm(lstm, true, *forward);
  plan.in_forward_pass([&] { plan.adopt(forward); });
  const float* const of_sums = add_steps_back(lstm, size, history, pass);

  if (pass.wants(Lstm::kX)) {
    ProductShape shape{evenly_spaced(rows, gates), {}, size.features, size.features, 1, size.features};
    for (Dim d = 0; d < size.directions; ++d) shape.segments.push_back({d * rows * gates, gates});
    add_products<float>(plan, std::move(shape),
                        {{of_sums, plan.dense(pass.input(Lstm::kW)), plan.result(pass.gradient(Lstm::kX))}},
                        Packing::by_block, {});
  }
  const auto give_weights = [&](size_t input, const float* operands, Dim width, Dim direction_stride) {
    float* const gradient = plan.result(pass.gradient(input));
    std::vector<Product<float>> batch;
    for (Dim d = 0; d < size.directions; ++d)
      batch.push_back(
          {of_sums + d * rows * gates, operands + d * direction_stride, gradient + d * gates * width});
    add_transposed_products(TransposedProducts(gates, gates, {{0, width}}, plan.arena), std::move(batch),
                            evenly_spaced(rows, width), plan);
  };
  if (pass.wants(Lstm::kW)) give_weights(Lstm::kW, plan.dense(pass.input(Lstm::kX)), size.features, 0);
  if (pass.wants(Lstm::kR)) give_weights(Lstm::kR, history.h_before, hidden, rows * hidden);
  const View all = View::dense(of_sums, {size.directions, rows, gates});
  if (pass.wants(Lstm::kB)) {
    const View sums = pass.summed(all, {size.directions, 1, gates});
    plan.add(sums.remapped(2, 2 * gates, [&](Dim i) { return i % gates; }), {},
             pass.gradient(Lstm::kB).unsqueezed(1));
  }
  if (!pass.wants(Lstm::kPeepholes)) return;
  const View terms = plan.scratch({size.directions, rows, 3 * hidden});
  for (const Dim gate : {Lstm::kInputGate, Lstm::kOutputGate, Lstm::kForgetGate}) {
    const View cells = View::dense(gate == Lstm::kOutputGate ? history.c_after : history.c_before,
                                   {size.directions, rows, hidden});
    plan.add(all.sliced(2, gate * hidden, hidden), {binary_stage(Binary::Op::mul, cells)},
             terms.sliced(2, gate * hidden, hidden));
  }
  pass.add_sums(terms, pass.gradient(Lstm::kPeepholes).unsqueezed(1));
}

}  // namespace ulpbench::openmp

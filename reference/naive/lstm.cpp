#include "reference/naive/contraction.h"

namespace ulpbench::naive {
namespace {

/// One direction of the layer.
class Pass {
 public:
  Pass(const Lstm& lstm, const Context& context, Dim direction)
      : context_(context),
        size_(lstm.sizes(context.input(Lstm::kX).shape, context.input(Lstm::kR).shape)),
        direction_(direction),
        backwards_(lstm.runs_backwards(direction)),
        weights_(Lstm::kGates * size_.hidden) {
    for (Dim row = 0; row < std::ssize(weights_); ++row) {
      const Dim stored_row = direction * std::ssize(weights_) + row;
      append(weights_[row], context.input(Lstm::kW), stored_row * size_.features, size_.features);
      append(weights_[row], context.input(Lstm::kR), stored_row * size_.hidden, size_.hidden);
    }
  }

  void run(Dim item, Arrays& outputs) const {
    const Dim first_state = (direction_ * size_.batch + item) * size_.hidden;
    const std::span<Real> h = std::span(outputs[1].data).subspan(first_state, size_.hidden);
    const std::span<Real> c = std::span(outputs[2].data).subspan(first_state, size_.hidden);
    for (Dim j = 0; j < size_.hidden; ++j) {
      if (const auto& initial = context_.inputs[Lstm::kInitialH]) h[j] = (*initial)[first_state + j];
      if (const auto& initial = context_.inputs[Lstm::kInitialC]) c[j] = (*initial)[first_state + j];
    }
    const auto& lengths = context_.inputs[Lstm::kSequenceLens];
    const Dim length = lengths ? static_cast<Dim>(lengths->stored[item]) : size_.steps;
    for (Dim i = 0; i < length; ++i) {
      throw_if_stopped();
      const Dim t = backwards_ ? length - 1 - i : i;
      Factors operands;
      append(operands, context_.input(Lstm::kX), (t * size_.batch + item) * size_.features, size_.features);
      append(operands, h, 0, size_.hidden);
      // An error this large is the range of a gate that may have flipped, and such errors do not average out.
      constexpr double kWideOpen = 1.0 / 16;
      const bool is_open = std::ranges::any_of(h, [](Real x) { return kErrorFactor * x.error > kWideOpen; });
      const Bound bound = is_open ? Bound::worst_case : context_.bound;
      for (Dim j = 0; j < size_.hidden; ++j) {
        c[j] = sigmoid(gate(Lstm::kForgetGate, j, operands, c[j], bound)) * c[j] +
               sigmoid(gate(Lstm::kInputGate, j, operands, c[j], bound)) *
                   tanh(gate(Lstm::kCellGate, j, operands, c[j], bound));
        h[j] = sigmoid(gate(Lstm::kOutputGate, j, operands, c[j], bound)) * tanh(c[j]);
        outputs[0][t * outputs[1].size() + first_state + j] = h[j];
      }
    }
  }

 private:
  template <class Source>
  void append(Factors& factors, const Source& source, Dim first, Dim count) const {
    for (Dim i = first; i < first + count; ++i) factors.push(rounded_for_products(source[i], context_.math));
  }

  /// x W' + h R' + both biases + the peephole's view of the cell.
  [[nodiscard]] Real gate(Dim which, Dim unit, const Factors& operands, Real cell, Bound bound) const {
    const Dim row = which * size_.hidden + unit;
    Sum sum = Sum(bound).add_products(operands, weights_[row]);
    if (const auto& bias = context_.inputs[Lstm::kB]) {
      const Dim rows = std::ssize(weights_);
      sum.add((*bias)[2 * direction_ * rows + row]).add((*bias)[(2 * direction_ + 1) * rows + row]);
    }
    if (const auto& peepholes = context_.inputs[Lstm::kPeepholes]; peepholes && which != Lstm::kCellGate) {
      sum.add((*peepholes)[direction_ * 3 * size_.hidden + row] * cell);
    }
    return sum.total();
  }

  const Context& context_;
  Lstm::Sizes size_;
  Dim direction_;
  bool backwards_;
  std::vector<Factors> weights_;  ///< Each row of W followed by that row of R.
};

}  // namespace

Arrays evaluate(const Lstm& lstm, const Context& context) {
  Arrays outputs(context.output_shapes.begin(), context.output_shapes.end());
  const Shape& y = context.output_shape();
  const Dim cost = y[0] * (context.input(Lstm::kW).stored.size() + context.input(Lstm::kR).stored.size());
  for (Dim direction = 0; direction < y[1]; ++direction) {
    const Pass pass(lstm, context, direction);
    parallel_for(y[2], cost, [&](Dim item) { pass.run(item, outputs); });
  }
  return outputs;
}

}  // namespace ulpbench::naive

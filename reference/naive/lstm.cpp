#include "reference/naive/kernels.h"

namespace ulpbench::naive {
namespace {

/// One direction of the layer. With 16-bit data, a kernel may round each step of the cell to that type, as
/// one that is made of a framework's operators does.
class Pass {
 public:
  Pass(const Lstm& lstm, const Context& context, Dim direction)
      : context_(context),
        size_(lstm.sizes(context.input(Lstm::kX).shape, context.input(Lstm::kR).shape)),
        direction_(direction),
        backwards_(lstm.runs_backwards(direction)),
        factor_(context.may_round_factors()),
        narrow_(context.may_round_like(
            traits(context.input(Lstm::kR).dtype).bits <= 16 ? context.input(Lstm::kX).dtype : DType::f32)),
        accumulator_(context.arithmetic.accumulator_for(context.input(Lstm::kX).dtype,
                                                        context.input(Lstm::kR).dtype, context.math)) {
    for (Dim row = direction * rows(); row < (direction + 1) * rows(); ++row) {
      weights_.push_back({factors(context.input(Lstm::kW), row * size_.features, size_.features),
                          factors(context.input(Lstm::kR), row * size_.hidden, size_.hidden)});
    }
  }

  void run(Dim item, Arrays& outputs) const {
    const Functions& f = context_.functions;
    const Dim first_state = (direction_ * size_.batch + item) * size_.hidden;
    const std::span<Real> last_h = std::span(outputs[1].data).subspan(first_state, size_.hidden);
    const std::span<Real> last_c = std::span(outputs[2].data).subspan(first_state, size_.hidden);
    for (Dim j = 0; j < size_.hidden; ++j) {
      if (const auto& initial = context_.inputs[Lstm::kInitialH]) last_h[j] = (*initial)[first_state + j];
      if (const auto& initial = context_.inputs[Lstm::kInitialC]) last_c[j] = (*initial)[first_state + j];
    }
    std::vector<Real> h(size_.hidden);
    std::vector<Real> c(size_.hidden);
    std::ranges::transform(last_h, h.begin(), narrow_);
    std::ranges::transform(last_c, c.begin(), narrow_);
    const auto& lengths = context_.inputs[Lstm::kSequenceLens];
    const Dim length = lengths ? static_cast<Dim>(lengths->stored[item]) : size_.steps;
    for (Dim i = 0; i < length; ++i) {
      throw_if_stopped();
      const Dim t = backwards_ ? length - 1 - i : i;
      const Halves operands = {
          factors(context_.input(Lstm::kX), (t * size_.batch + item) * size_.features, size_.features),
          factors(h, 0, size_.hidden)};
      // An error this large is the range of a gate that may have flipped, and such errors do not average out.
      constexpr double kWideOpen = 1.0 / 16;
      const bool is_open =
          std::ranges::any_of(h, [](Real x) { return kErrorFactor * x.wide_error() > kWideOpen; });
      const Bound bound = is_open ? Bound::worst_case : context_.evaluation.bound;
      for (Dim j = 0; j < size_.hidden; ++j) {
        const auto open = [&](Dim which) {
          return narrow_(f.sigmoid(gate(which, j, operands, c[j], bound)));
        };
        const Real candidate = narrow_(f.tanh(gate(Lstm::kCellGate, j, operands, c[j], bound)));
        last_c[j] = narrow_(open(Lstm::kForgetGate) * c[j]) + narrow_(open(Lstm::kInputGate) * candidate);
        c[j] = narrow_(last_c[j]);
        last_h[j] = open(Lstm::kOutputGate) * narrow_(f.tanh(c[j]));
        h[j] = narrow_(last_h[j]);
        outputs[0][t * outputs[1].size() + first_state + j] = last_h[j];
      }
    }
  }

 private:
  /// That of the input, and that of the state.
  using Halves = std::array<Factors, 2>;

  [[nodiscard]] Dim rows() const { return Lstm::kGates * size_.hidden; }

  template <class Source>
  [[nodiscard]] Factors factors(const Source& source, Dim first, Dim count) const {
    Factors some;
    for (Dim i = first; i < first + count; ++i) some.push(factor_(source[i]));
    return some;
  }

  /// x W' + h R' + both biases + the peephole's view of the cell.
  [[nodiscard]] Real gate(Dim which, Dim unit, const Halves& operands, Real cell, Bound bound) const {
    const Dim row = which * size_.hidden + unit;
    Sum sum(bound);
    for (const Dim half : {0, 1}) {
      Sum own(bound);
      Sum& part = narrow_ ? own : sum;
      part.add_products(operands[half], weights_[row][half]);
      if (const auto& bias = context_.inputs[Lstm::kB])
        part.add((*bias)[(2 * direction_ + half) * rows() + row]);
      if (narrow_) sum.add(narrow_(own.total(accumulator_)));
    }
    if (const auto& peepholes = context_.inputs[Lstm::kPeepholes]; peepholes && which != Lstm::kCellGate) {
      sum.add(narrow_((*peepholes)[direction_ * 3 * size_.hidden + row] * cell));
    }
    return narrow_ ? narrow_(sum.total()) : sum.total(accumulator_);
  }

  const Context& context_;
  Lstm::Sizes size_;
  Dim direction_;
  bool backwards_;
  MayRound factor_;
  MayRound narrow_;
  std::optional<Accumulator> accumulator_;
  std::vector<Halves> weights_;  ///< For each row of W and R.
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

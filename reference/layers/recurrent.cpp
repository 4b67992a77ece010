#include "reference/layers/recurrent.h"

#include "reference/layers/composer.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// Each is some thirty parts.
constexpr double kMostCells = 2048;

/// One layer in one direction, as parts.
class CellParts {
 public:
  using Value = Composition::Value;
  using Cell = Recurrent::Cell;
  using enum Recurrent::Input;
  using enum Binary::Op;

  CellParts(const Recurrent& layer, Composer& make, Dim level, Dim pass)
      : layer_(layer), make_(make), place_{level, pass} {}

  /// Moves h and c on by a step.
  void advance(Value x) {
    const Value from_x = product(x, w_, columns(b_, 0, layer_.gates()));
    if (layer_.is_gru()) {
      advance_gru(from_x);
    } else if (layer_.cell == Cell::lstm) {
      advance_lstm(product(h_, r_, from_x));
    } else {
      Unary function(layer_.cell == Cell::tanh ? Unary::Op::tanh : Unary::Op::sigmoid);
      if (layer_.cell == Cell::relu) function = Unary(Unary::Op::leaky_relu);
      function.alpha = layer_.alpha;
      h_ = make_(function, {product(h_, r_, from_x)});
    }
    make_.may_round_like(h_, kX);
  }

  [[nodiscard]] Value h() const { return h_; }
  [[nodiscard]] Value c() const { return c_; }

 private:
  /// This layer's matrix of an input, which is 0 if that is absent.
  Value own(Recurrent::Input input, const Shape& shape) {
    if (!make_.inputs[input]) return make_(Expand{{}, shape}, {make_.constant(0)});
    return make_.reshaped(make_(Slice{{}, place_, {place_[0] + 1, place_[1] + 1}, {0, 1}}, {input}), shape);
  }
  Value columns(Value x, Dim gate, Dim count = 1) {
    if (make_.shape(x)[1] == count * size_.hidden) return x;
    return make_(Slice{{}, {gate * size_.hidden}, {(gate + count) * size_.hidden}, {1}}, {x});
  }
  Value product(Value a, Value b, Value bias) { return make_(MatMul{}, {a, b, bias}); }
  Value sigmoid(Value x) { return make_(Unary::Op::sigmoid, x); }
  Value tanh(Value x) { return make_(Unary::Op::tanh, x); }

  void advance_lstm(Value sums) {
    const auto gate = [&](Dim which, Dim peephole) {
      const Value sum = columns(sums, which);
      return sigmoid(make_.inputs[kPeepholes] ? make_(add, sum, make_(mul, columns(p_, peephole), c_)) : sum);
    };
    const Value taken = make_(mul, gate(0, 0), tanh(columns(sums, 2)));
    c_ = make_(add, make_(mul, gate(1, 1), c_), taken);
    make_.may_round_like(c_, kInitialC);
    h_ = make_(mul, gate(3, 2), tanh(c_));
    if (!make_.inputs[kProjection]) return;
    make_.may_round_like(h_, kX);
    h_ = product(h_, projection_, make_.constant(0));
  }

  void advance_gru(Value from_x) {
    const Value gates = sigmoid(product(h_, r_, columns(from_x, 0, 2)));
    make_.may_round_like(gates, kX);
    const Value update = columns(gates, 0);
    const Value reset = columns(gates, 1);
    Value sum = columns(from_x, 2);
    if (layer_.cell == Cell::lbr_gru) {
      sum = make_(add, sum, make_(mul, reset, product(h_, r_of_output_, columns(b_, 3))));
    } else {
      const Value kept = make_(mul, reset, h_);
      make_.may_round_like(kept, kX);
      sum = product(kept, r_of_output_, sum);
    }
    const Value fresh = make_(mul, make_(sub, make_.constant(1), update), tanh(sum));
    h_ = make_(add, make_(mul, update, h_), fresh);
  }

  const Recurrent& layer_;
  Composer& make_;
  Dims place_;
  Recurrent::Sizes size_ = layer_.sizes(make_.inputs);
  Value w_ = own(kW, {size_.features, layer_.gates() * size_.hidden});
  Value all_of_r_ = own(kR, {size_.state, layer_.gates() * size_.hidden});
  Value r_ = layer_.is_gru() ? columns(all_of_r_, 0, 2) : all_of_r_;
  Value r_of_output_ = layer_.is_gru() ? columns(all_of_r_, 2) : 0;
  Value b_ = own(kB, {1, layer_.biases() * size_.hidden});
  Value p_ = make_.inputs[kPeepholes] ? own(kPeepholes, {1, 3 * size_.hidden}) : 0;
  Value projection_ = make_.inputs[kProjection] ? own(kProjection, {size_.hidden, size_.result}) : 0;
  Value h_ = own(kInitialH, {size_.batch, size_.state});
  Value c_ = layer_.cell == Cell::lstm ? own(kInitialC, {size_.batch, size_.hidden}) : 0;
};

}  // namespace

Fields Recurrent::fields() {
  return {{"cell", Choice(cell, {"tanh", "relu", "sigmoid", "lstm", "gru", "lbr_gru"})},
          {"direction", Choice(direction, {"forward", "reverse", "concat", "sum"})},
          {"alpha", &alpha}};
}

Signature Recurrent::signature() const {
  Signature result{.inputs = {{"X"},
                              {.name = "W", .domain = Domain::recurrent_weights},
                              {.name = "R", .domain = Domain::recurrent_weights},
                              bias_port("B"),
                              bias_port("initial_h"),
                              bias_port("initial_c"),
                              bias_port("P"),
                              {.name = "projection", .optional = true, .domain = Domain::recurrent_weights}},
                   .outputs = {{"Y"}, {"Y_h"}},
                   .axes = Axes::positions,
                   .layouts = Layouts::row_major,
                   .has_dot_products = true};
  if (cell == Cell::lstm) result.outputs.push_back({"Y_c"});
  return result;
}

Recurrent::Sizes Recurrent::sizes(const InputShapes& inputs) const {
  const Shape& x = *inputs[kX];
  const Shape& r = *inputs[kR];
  require(rank(x) == 3, "input X must be [steps, batch, features], not {}", x);
  require(rank(r) == 5, "input R must be [layers, directions, state, gates, hidden], not {}", r);
  const Dim result =
      inputs[kProjection] && !inputs[kProjection]->empty() ? inputs[kProjection]->back() : r[4];
  return {x[0], x[1], x[2], r[0], directions(), r[2], r[4], result};
}

Shapes Recurrent::output_shapes(const InputShapes& inputs) const {
  const auto [steps, batch, features, layers, passes, state, hidden, result] = sizes(inputs);
  require(steps > 0 && layers > 0, "it needs a step and a layer");
  require(padded_count({steps, layers, passes}) <= kMostCells,
          "steps times layers times directions is past the limit of {}", kMostCells);
  require(layers == 1 || features == result, "stacked layers give {} features, so X needs as many", result);
  require((steps == 1 && !is_gru()) || state == result, "a step gives a state of {}, so R needs as many rows",
          result);
  require(cell == Cell::lstm || !(inputs[kInitialC] || inputs[kPeepholes] || inputs[kProjection]),
          "initial_c, P and projection are for the cell lstm");
  require_shape("W", inputs[kW], {layers, passes, features, gates(), hidden});
  require_shape("R", inputs[kR], {layers, passes, state, gates(), hidden});
  require_shape("B", inputs[kB], {layers, passes, biases(), hidden});
  require_shape("initial_h", inputs[kInitialH], {layers, passes, batch, state});
  require_shape("initial_c", inputs[kInitialC], {layers, passes, batch, hidden});
  require_shape("P", inputs[kPeepholes], {layers, passes, 3, hidden});
  require_shape("projection", inputs[kProjection], {layers, passes, hidden, result});
  Shapes shapes = {{steps, batch, direction == Direction::concat ? 2 * result : result},
                   {layers, passes, batch, result}};
  if (cell == Cell::lstm) shapes.push_back({layers, passes, batch, hidden});
  return shapes;
}

double Recurrent::operations(const InputShapes& inputs, const Shape& output) const {
  double weights = 0;
  for (const Input input : {kW, kR, kProjection})
    weights += operations_per_element(2, inputs[input].value_or(Shape{0}));
  return operations_per_element(weights, {output[0], output[1]});
}

Composition compose(const Recurrent& layer, Composer& make) {
  using Value = Composition::Value;
  const Recurrent::Sizes size = layer.sizes(make.inputs);
  const Shapes shapes = layer.output_shapes(make.inputs);
  std::vector<Value> tokens;
  for (Dim step = 0; step < size.steps; ++step) {
    tokens.push_back(make.reshaped(make(Slice{{}, {step}, {step + 1}, {0}}, {Recurrent::kX}),
                                   {size.batch, size.features}));
  }
  std::vector sequences(size.directions, tokens);
  std::array<std::vector<Value>, 2> last;
  for (Dim level = 0; level < size.layers; ++level) {
    for (Dim pass = 0; pass < size.directions; ++pass) {
      const bool runs_backwards = pass == 1 || layer.direction == Recurrent::Direction::reverse;
      CellParts cell(layer, make, level, pass);
      for (Dim step = 0; step < size.steps; ++step) {
        Value& token = sequences[pass][runs_backwards ? size.steps - 1 - step : step];
        cell.advance(token);
        token = cell.h();
      }
      last[0].push_back(cell.h());
      last[1].push_back(cell.c());
    }
  }
  Value y = make(Concat{{}, 0}, sequences[0]);
  if (size.directions == 2) {
    const Layer join = layer.direction == Recurrent::Direction::sum ? Layer(Binary()) : Concat{{}, 1};
    y = make(join, {y, make(Concat{{}, 0}, sequences[1])});
  }
  std::vector outputs = {make.reshaped(y, shapes[0])};
  for (size_t i = 1; i < shapes.size(); ++i)
    outputs.push_back(make.reshaped(make(Concat{{}, 0}, last[i - 1]), shapes[i]));
  return make.giving(std::move(outputs), Recurrent::kX);
}

}  // namespace ulpbench

#include "reference/layers/lstm.h"

#include "reference/support/error.h"

namespace ulpbench {

Fields Lstm::fields() {
  return {{"hidden_size", &hidden_size},
          {"direction", Choice(direction, {"forward", "reverse", "bidirectional"})},
          {"layout", Fixed{0}},
          {"input_forget", Fixed{0}}};
}

Signature Lstm::signature() {
  return {.inputs = {{"X"},
                     {.name = "W", .domain = Domain::recurrent_weights},
                     {.name = "R", .domain = Domain::recurrent_weights},
                     bias_port("B"),
                     {.name = "sequence_lens", .role = Port::Role::lengths, .optional = true, .plain = true},
                     bias_port("initial_h"),
                     bias_port("initial_c"),
                     bias_port("P")},
          .outputs = {{"Y"}, {"Y_h"}, {"Y_c"}},
          .axes = Axes::positions,
          .layouts = Layouts::row_major,
          .has_dot_products = true};
}

std::optional<WholeRange> Lstm::range_of(size_t input, const InputShapes& inputs) {
  if (input != kSequenceLens) return std::nullopt;
  const Dim steps = inputs[kX]->front();
  return WholeRange{"a sequence length", std::min<Dim>(1, steps), steps};
}

Lstm::Sizes Lstm::sizes(const Shape& x, const Shape& r) const {
  require(rank(x) == 3, "input X must be [steps, batch, features], not {}", x);
  require(rank(r) == 3, "input R must be [directions, 4 * hidden, hidden], not {}", r);
  require(hidden_size == 0 || hidden_size == r[2], "params.hidden_size is {}, but input R {} has {}",
          hidden_size, r, r[2]);
  return {x[0], x[1], x[2], r[2], direction == Direction::bidirectional ? 2 : 1};
}

Shapes Lstm::output_shapes(const InputShapes& inputs) const {
  const auto [steps, batch, features, hidden, directions] = sizes(*inputs[kX], *inputs[kR]);
  const Shape state = {directions, batch, hidden};
  require_shape("W", inputs[kW], {directions, 4 * hidden, features});
  require_shape("R", inputs[kR], {directions, 4 * hidden, hidden});
  require_shape("B", inputs[kB], {directions, 8 * hidden});
  require_shape("sequence_lens", inputs[kSequenceLens], {batch});
  require_shape("initial_h", inputs[kInitialH], state);
  require_shape("initial_c", inputs[kInitialC], state);
  require_shape("P", inputs[kPeepholes], {directions, 3 * hidden});
  return {{steps, directions, batch, hidden}, state, state};
}

double Lstm::operations(const InputShapes& inputs, const Shape& output) {
  return operations_per_element(8 * static_cast<double>(inputs[kX]->back() + output.back()), output);
}

}  // namespace ulpbench

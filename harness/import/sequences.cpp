#include "harness/import/sequences.h"

#include "harness/import/descriptor.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

Recurrent cells_of(const Primitive& primitive) {
  using enum Recurrent::Cell;
  Recurrent layer;
  const std::string algorithm = primitive.setting("alg", "vanilla_rnn");
  const std::string activation = primitive.setting("activation", "relu");
  if (algorithm == "vanilla_rnn") {
    layer.cell = activation.ends_with("relu") ? relu : (activation.ends_with("logistic") ? sigmoid : tanh);
    require(layer.cell != tanh || activation.ends_with("tanh"), "the activation {:.20} is not supported",
            activation);
    if (layer.cell == relu) layer.alpha = static_cast<float>(primitive.number("rnn_alpha", 0));
  } else {
    require(is_among(algorithm, "vanilla_lstm vanilla_gru lbr_gru"), "the cell {:.20} is not supported",
            algorithm);
    layer.cell = algorithm == "vanilla_lstm" ? lstm : (algorithm == "lbr_gru" ? lbr_gru : gru);
  }
  const std::string direction = primitive.setting("direction", "left2right");
  require(is_among(direction.substr(direction.find('_') + 1), "left2right right2left concat sum"),
          "the direction {:.40} is not supported", direction);
  if (direction.ends_with("right2left")) layer.direction = Recurrent::Direction::reverse;
  if (direction.ends_with("concat")) layer.direction = Recurrent::Direction::concat;
  if (direction.ends_with("sum")) layer.direction = Recurrent::Direction::sum;
  return layer;
}

/// As ONNX's layer, which other back ends are likelier to have.
void add_plain_lstm(const Recurrent& cells, const Recurrent::Sizes& size, Draft& draft) {
  const Primitive& primitive = draft.primitive;
  draft.changes.insert(
      "an LSTM of one layer takes ONNX's axes, and so loses its layouts and its last states");
  draft.test.problem().layer = Lstm{.direction = static_cast<Lstm::Direction>(cells.direction)};
  const Memory data{.dtype = draft.source().dtype};
  const Shape state = {size.directions, size.batch, size.hidden};
  draft.add_input(data, {size.steps, size.batch, size.features});
  for (const Dim columns : {size.features, size.hidden})
    draft.add_input({primitive.weights.dtype, "any"}, {size.directions, Lstm::kGates * size.hidden, columns});
  draft.add_input({}, {size.directions, 2 * Lstm::kGates * size.hidden});
  draft.add_absent_input();
  draft.add_input(data, state);
  draft.add_input({}, state);
  if (primitive.flag("with-peephole")) draft.add_input({}, {size.directions, 3 * size.hidden});
  draft.primitive.destination = {primitive.destination.dtype};
  draft.add_output();
}

void add_stack(const Recurrent& layer, const Recurrent::Sizes& size, Draft& draft) {
  const Primitive& primitive = draft.primitive;
  draft.test.problem().layer = layer;
  const auto add = [&](bool is_present, const Memory& memory, Shape shape) {
    shape.insert(shape.begin(), {size.layers, size.directions});
    is_present ? void(draft.add_input(memory, shape)) : draft.add_absent_input();
  };
  const bool is_lstm = layer.cell == Recurrent::Cell::lstm;
  const Memory state{draft.source().dtype};
  // A layout that oneDNN chose suits only the CPU that it chose it for.
  const bool is_plain =
      std::ranges::all_of(primitive.weights.tag, [](unsigned char c) { return std::islower(c); });
  const Memory weights{primitive.weights.dtype, is_plain ? primitive.weights.tag : "any"};
  draft.add_input(draft.source(), {size.steps, size.batch, size.features});
  add(true, weights, {size.features, layer.gates(), size.hidden});
  add(true, weights, {size.state, layer.gates(), size.hidden});
  add(true, {}, {layer.biases(), size.hidden});
  add(true, state, {size.batch, size.state});
  add(is_lstm, {}, {size.batch, size.hidden});
  add(is_lstm && primitive.flag("with-peephole"), {}, {3, size.hidden});
  add(is_lstm && primitive.flag("with-projection"), {weights.dtype, weights.tag == "any" ? "any" : "abx"},
      {size.hidden, size.result});
  draft.add_output();
  draft.add_further_output(state);
  if (is_lstm) draft.add_further_output({});
}

/// In oneDNN every gradient of a cell is f32.
void state_gradients(Draft& draft) {
  Primitive& primitive = draft.primitive;
  if (primitive.setting("flags").find('o') == std::string::npos)
    draft.changes.insert("the gradients of a cell's weights are stored, and not added to earlier ones");
  draft.changes.insert("the last states of a cell have no gradient");
  const auto like = [](const Operand& tensor) {
    return Memory{.tag = tensor.layout.any ? "any" : tensor.layout.tag};
  };
  primitive.output_gradient = like(draft.test.problem().output());
  const auto& inputs = draft.test.problem().inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) primitive.input_gradients[i] = like(*inputs[i]);
  }
}

}  // namespace

void translate_cells(Draft& draft) {
  const Primitive& primitive = draft.primitive;
  require(!is_among(draft.source().dtype, "u8 s8") && primitive.weights.dtype != "s8",
          "int8 cells are not supported");
  const Recurrent layer = cells_of(primitive);
  const Descriptor stated(primitive.descriptor);
  const Dim state = stated.size("sic");
  const Dim hidden = stated.size("dhc", state);
  const Recurrent::Sizes size{.steps = stated.size("t", 1),
                              .batch = stated.size("mb", 2),
                              .features = stated.size("slc", state),
                              .layers = stated.size("l", 1),
                              .directions = layer.directions(),
                              .state = state,
                              .hidden = hidden,
                              .result = stated.size("dic", hidden)};
  if (layer.cell == Recurrent::Cell::relu && !primitive.settings.contains("rnn_alpha"))
    draft.changes.insert("the log lacks the slope of a cell's relu, so it is 0");
  const bool projects = primitive.flag("with-projection");
  require(projects || size.result == hidden,
          "without a projection dic must be dhc, so benchdnn skips it too");
  require(!layer.is_gru() || state == hidden, "in a GRU sic must be dhc, so benchdnn skips it too");
  const bool is_lstm = layer.cell == Recurrent::Cell::lstm;
  if (draft.source().dtype != "f32")
    draft.changes.insert("a cell's bias, and an LSTM's cell state, become f32");
  const bool is_plain = is_lstm && size.layers == 1 && !projects && state == hidden &&
                        layer.direction != Recurrent::Direction::sum;
  is_plain ? add_plain_lstm(layer, size, draft) : add_stack(layer, size, draft);
  if (primitive.is_backward()) state_gradients(draft);
}

void translate_attention(Draft& draft) {
  const Shapes shapes = to_shapes(draft.primitive.descriptor);
  require(shapes.size() == 3 && draft.primitive.sources.size() == 4 &&
              std::ranges::all_of(shapes, [](const Shape& shape) { return rank(shape) == 4; }),
          "it needs three shapes of four axes");
  draft.changes.insert("sdpa is private to oneDNN, so its back end runs two matmuls and a softmax");
  const Shape scores = {shapes[0][0], shapes[0][1], shapes[0][2], shapes[1][3]};
  const std::string mask = draft.primitive.setting("mask");
  require(is_among(mask, "none buffer buffer_1d buffer_2d causal_top_left") ||
              (mask == "causal_bottom_right" && scores[2] == scores[3]),
          "the mask {:.30} is not supported on these shapes", mask);
  draft.test.problem().layer = Attention{.is_causal = mask.starts_with("causal")};
  draft.add_input(draft.source(0), shapes[0]);
  // Its keys come transposed.
  Operand& keys = draft.add_input(draft.source(1), shapes[1]);
  std::swap(keys.shape[2], keys.shape[3]);
  require(!keys.layout.tag.empty(), "strides are not supported");
  keys.layout = Layout::from_tag(with_axes_swapped(keys.layout.tag, 2), keys.shape);
  draft.add_input(draft.source(2), shapes[2]);
  if (mask.starts_with("buffer"))
    draft.add_input(draft.source(3),
                    masked(scores, mask == "buffer" ? 0b1111 : (mask == "buffer_2d" ? 0b1100 : 0b1000)));
  draft.add_output();
}

}  // namespace ulpbench::importing

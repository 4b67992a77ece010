// Draws stand in braced lists or in statements of their own, so that every compiler takes them in one order.
#include "harness/fuzz/geometry.h"
#include <utility>

#include <algorithm>

namespace ulpbench {
namespace {

Dim small(Dice& dice) { return dice.percent(1) ? 0 : dice.pick({1, 1, 1, 2, 2, 3, 4, 5}); }

Dim wide(Dice& dice) {
  if (dice.percent(1)) return 0;
  return dice.percent(5) ? dice.pick({24, 31, 32, 48, 63, 64, 65, 67})
                         : dice.pick({1, 2, 3, 4, 5, 7, 8, 8, 9, 15, 16, 16, 17, 33});
}

Shape any_shape(Dice& dice, Dim least_rank, Dim most_rank) {
  Shape shape(dice.between(least_rank, most_rank));
  for (Dim& size : shape) size = small(dice);
  for (int axes = dice.pick({0, 1, 1, 2}); axes > 0 && !shape.empty(); --axes) {
    const Dim axis = dice.below(rank(shape));
    shape[axis] = wide(dice);
  }
  return shape;
}

Shape image(Dice& dice, Dim least_rank) {
  Shape shape = any_shape(dice, least_rank, 5);
  if (dice.percent(50)) shape[1] = wide(dice);
  return shape;
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::optional<Shape> maybe(Dice& dice, const Shape& shape) {
  return dice.percent(50) ? std::optional(shape) : std::nullopt;
}

/// Returns the input's spatial sizes, and leaves the kernel's in the window.
Shape draw_window(Window& window, bool transposed, Dice& dice) {
  const Dim axes = dice.pick({1, 2, 2, 2, 3});
  const bool pointwise = dice.percent(15);
  window.pads.resize(2 * axes);
  Shape input;
  for (Dim i = 0; i < axes; ++i) {
    window.kernel_shape.push_back(pointwise ? 1 : dice.pick({1, 2, 3, 3, 4}));
    window.strides.push_back(dice.pick({1, 1, 1, 2, 2, 3, 5}));
    window.dilations.push_back(dice.pick({1, 1, 1, 1, 2, 3}));
    for (const Dim end : {i, axes + i}) window.pads[end] = pointwise ? 0 : dice.pick({0, 0, 0, 1, 1, 2, 4});
    const Dim extent = (window.kernel_shape[i] - 1) * window.dilations[i] + 1;
    const Dim least = transposed ? 1 : std::max<Dim>(1, extent - window.pads[i] - window.pads[axes + i]);
    input.push_back(least + (i == axes - 1 ? dice.pick({0, 1, 2, 5, 7, 9, 16}) : dice.below(4)));
  }
  if (dice.percent(8)) {
    window.pads.clear();
    window.auto_pad = static_cast<Window::AutoPad>(dice.between(1, 3));
  }
  return input;
}

InputShapes draw_convolution(Window& window, Dim& group, bool transposed, Dice& dice) {
  const Shape spatial = draw_window(window, transposed, dice);
  const Shape kernel = std::exchange(window.kernel_shape, {});
  const bool depthwise = dice.percent(20);
  group = depthwise ? std::max<Dim>(wide(dice), 2) : dice.pick({1, 1, 1, 2, 3});
  const auto channels = [&] { return depthwise ? 1 : (dice.percent(60) ? wide(dice) : small(dice)); };
  const Dim in = channels();
  const Dim out = channels();
  return {joined({small(dice), group * in}, spatial),
          joined(transposed ? Shape{group * in, out} : Shape{group * out, in}, kernel),
          maybe(dice, {group * out})};
}

InputShapes draw(Conv& conv, Dice& dice) {
  if (dice.percent(20)) conv.algorithm = Conv::Algorithm::direct;
  if (!dice.percent(3)) return draw_convolution(conv.window, conv.group, false, dice);
  // Winograd's transforms are as accurate as the direct sum only over enough channels.
  conv.algorithm = Conv::Algorithm::winograd;
  conv.window.pads = {dice.below(2), dice.below(2), dice.below(2), dice.below(2)};
  const Dim in = dice.pick({16, 17, 33});
  const Dim out = wide(dice);
  return {Shape{small(dice), in, dice.between(3, 7), dice.between(3, 9)}, Shape{out, in, 3, 3},
          maybe(dice, {out})};
}

InputShapes draw(ConvTranspose& conv, Dice& dice) {
  InputShapes inputs = draw_convolution(conv.window, conv.group, true, dice);
  if (dice.percent(25)) {
    for (const Dim stride : conv.window.strides) conv.output_padding.push_back(dice.below(stride));
  }
  return inputs;
}

InputShapes draw(Pool& pool, Dice& dice) {
  if (pool.global) return {image(dice, 3)};
  const Shape spatial = draw_window(pool.window, false, dice);
  pool.ceil_mode = dice.percent(25);
  pool.count_include_pad = pool.op == Pool::Op::average && dice.percent(50);
  return {joined({small(dice), wide(dice)}, spatial)};
}

InputShapes draw(Unary& unary, Dice& dice) {
  if (dice.percent(50)) unary.alpha = dice.pick({0.3F, 2.0F, -1.5F, 0.0F});
  if (dice.percent(50)) unary.approximate = Unary::Approximation::tanh;
  if (dice.percent(80)) unary.min = dice.pick({0.0F, -1.0F, 0.5F});
  if (dice.percent(80)) unary.max = dice.pick({6.0F, 1.0F, 2.0F, -2.0F});
  if (unary.op == Unary::Op::softplus && unary.alpha == 0) unary.alpha = 1;
  if (unary.op == Unary::Op::affine || unary.op == Unary::Op::power)
    unary.beta = dice.pick({2.0F, 3.0F, 0.5F, -1.0F, 1.5F});
  if (unary.op == Unary::Op::is_inf)
    (dice.percent(50) ? unary.detect_negative : unary.detect_positive) = dice.percent(50);
  return {any_shape(dice, 0, 5)};
}

InputShapes draw(Binary& binary, Dice& dice) {
  binary.fmod = binary.op == Binary::Op::mod && dice.percent(50);
  const Shape y = any_shape(dice, 0, 5);
  InputShapes inputs = {y, dice.percent(25) ? y : draw_broadcast(y, dice)};
  if (binary.op != Binary::Op::prelu && dice.percent(20)) inputs[0] = draw_broadcast(y, dice);
  if (binary.signature().variadic && dice.percent(15)) inputs.emplace_back(draw_broadcast(y, dice));
  return inputs;
}

InputShapes draw(MatMul& /*matmul*/, Dice& dice) {
  Shape batch(dice.pick({0, 0, 1, 1, 2}));
  for (Dim& size : batch) size = small(dice);
  const auto size = [&] { return dice.percent(70) ? wide(dice) : small(dice); };
  const auto [m, k, n] = std::array{size(), size(), size()};
  const auto own_batch = [&] { return dice.percent(70) ? batch : draw_broadcast(batch, dice); };
  InputShapes inputs = {joined(own_batch(), {m, k}), joined(own_batch(), {k, n}), std::nullopt};
  if (dice.percent(8)) inputs[dice.below(2)] = Shape{k};
  if (dice.percent(50)) inputs[2] = draw_broadcast(joined(batch, {m, n}), dice);
  return inputs;
}

InputShapes draw(Gemm& gemm, Dice& dice) {
  gemm = {dice.pick({1.0F, 1.0F, 0.3F}), dice.pick({1.0F, 1.0F, 0.0F, -2.0F}), dice.percent(50),
          dice.percent(50)};
  const auto [m, k, n] = std::array{wide(dice), wide(dice), wide(dice)};
  return {gemm.trans_a ? Shape{k, m} : Shape{m, k}, gemm.trans_b ? Shape{n, k} : Shape{k, n},
          maybe(dice, draw_broadcast({m, n}, dice))};
}

InputShapes draw(Softmax& softmax, Dice& dice) {
  const Shape x = any_shape(dice, 1, 5);
  softmax.axis = dice.below(rank(x));
  return {x};
}

InputShapes draw(LayerNorm& norm, Dice& dice) {
  Shape x = any_shape(dice, 1, 4);
  if (dice.percent(60)) x.back() = wide(dice);
  norm.axis = dice.percent(70) ? rank(x) - 1 : dice.below(rank(x));
  const auto per_element = [&] {
    return dice.percent(85) ? sub_shape(x, norm.axis, rank(x)) : draw_broadcast(x, dice);
  };
  InputShapes inputs = {x, per_element()};
  if (!norm.rms) inputs.push_back(maybe(dice, per_element()));
  return inputs;
}

InputShapes draw(GroupNorm& norm, Dice& dice) {
  Shape x = image(dice, 2);
  if (!norm.instance) {
    norm.num_groups = dice.pick({1, 2, 3, 4});
    x[1] *= norm.num_groups;
  }
  return {x, Shape{x[1]}, Shape{x[1]}};
}

InputShapes draw(BatchNorm& norm, Dice& dice) {
  const Shape x = image(dice, 2);
  InputShapes inputs(5, Shape{x[1]});
  inputs[0] = x;
  norm.training_mode = dice.percent(50);
  if (norm.training_mode && dice.percent(50))
    inputs[BatchNorm::kMean] = inputs[BatchNorm::kVariance] = std::nullopt;
  return inputs;
}

InputShapes draw(Lrn& lrn, Dice& dice) {
  lrn = {dice.pick({1, 2, 3, 5, 5, 7, 40}), dice.pick({1e-4F, 0.5F}), dice.pick({0.75F, 0.75F, 0.5F, 1.0F}),
         dice.pick({1.0F, 2.0F})};
  lrn.within_channel = lrn.size < 7 && dice.percent(25);
  return {image(dice, 2)};
}

InputShapes draw(Reduce& reduce, Dice& dice) {
  const Shape x = any_shape(dice, 0, 5);
  for (Dim axis = 0; axis < rank(x); ++axis) {
    if (dice.percent(50)) reduce.axes.push_back(axis);
  }
  reduce.keepdims = dice.percent(70);
  if (reduce.op != Reduce::Op::lp) return {x};
  reduce.p = dice.pick({1.0F, 2.0F, 3.0F});
  reduce.epsilon = dice.pick({0.0F, 0.5F});
  reduce.epsilon_is_floor = dice.percent(50);
  reduce.root = dice.percent(50);
  return {x};
}

InputShapes draw(Reorder& /*reorder*/, Dice& dice) {
  return {dice.percent(20) ? Shape{wide(dice), wide(dice)} : any_shape(dice, 0, 5)};
}

InputShapes draw(Pad& pad, Dice& dice) {
  const Shape x = any_shape(dice, 1, 4);
  for (Dim i = 0; i < 2 * rank(x); ++i) pad.pads.push_back(dice.pick({0, 0, 1, 2, 7, -1}));
  pad.mode = static_cast<Pad::Mode>(dice.below(4));
  pad.constant_value = dice.pick({0.0F, 2.0F});
  return {x};
}

InputShapes draw(Transpose& transpose, Dice& dice) {
  const Shape x = any_shape(dice, 1, 5);
  transpose.perm = dice.order(rank(x));
  return {x};
}

InputShapes draw(Expand& expand, Dice& dice) {
  expand.shape = any_shape(dice, 0, 4);
  return {draw_broadcast(expand.shape, dice)};
}

InputShapes draw(Concat& concat, Dice& dice) {
  const Shape x = any_shape(dice, 1, 5);
  concat.axis = dice.below(rank(x));
  InputShapes inputs(dice.pick({1, 2, 2, 3, 5}), x);
  for (auto& input : inputs) (*input)[concat.axis] = wide(dice);
  return inputs;
}

InputShapes draw(Slice& slice, Dice& dice) {
  const Shape x = any_shape(dice, 1, 4);
  for (const Dim size : x) {
    const Dim step = dice.pick({1, 1, 1, 2, 3, -1, -3});
    slice.steps.push_back(step);
    slice.starts.push_back(step > 0 ? dice.below(size / 2 + 1) : -1);
    slice.ends.push_back(step > 0 ? dice.pick({1000, 1000, -1}) : dice.pick({-1000, 0}));
  }
  return {x};
}

InputShapes draw(Reshape& reshape, Dice& dice) {
  const Shape x = any_shape(dice, 1, 4);
  for (const Dim axis : dice.order(rank(x))) reshape.shape.push_back(x[axis]);
  if (dice.percent(50)) reshape.shape = {element_count(x)};
  reshape.allowzero = true;
  return {x};
}

InputShapes draw(Resize& resize, Dice& dice) {
  const Shape x = dice.percent(80) ? image(dice, 3) : any_shape(dice, 1, 4);
  const Dim first = rank(x) > 2 && dice.percent(90) ? 2 : 0;
  resize.sizes = x;
  for (Dim axis = first; axis < rank(x); ++axis)
    resize.sizes[axis] = dice.pick({x[axis], 2 * x[axis], small(dice), wide(dice)});
  resize.mode = static_cast<Resize::Mode>(dice.below(2));
  resize.nearest_mode =
      dice.percent(50) ? Resize::Rounding::round_prefer_ceil : static_cast<Resize::Rounding>(dice.below(4));
  if (dice.percent(40)) resize.coordinates = static_cast<Resize::Coordinates>(dice.below(5));
  return {x};
}

InputShapes draw(Lstm& lstm, Dice& dice) {
  lstm.direction = static_cast<Lstm::Direction>(dice.below(3));
  const Dim passes = lstm.direction == Lstm::Direction::bidirectional ? 2 : 1;
  const auto [steps, batch, features, hidden] = std::array{small(dice), small(dice), wide(dice), wide(dice)};
  const Shape state = {passes, batch, hidden};
  return {Shape{steps, batch, features},
          Shape{passes, 4 * hidden, features},
          Shape{passes, 4 * hidden, hidden},
          maybe(dice, {passes, 8 * hidden}),
          dice.percent(20) ? std::optional(Shape{batch}) : std::nullopt,
          maybe(dice, state),
          maybe(dice, state),
          maybe(dice, {passes, 3 * hidden})};
}

InputShapes draw(Recurrent& layer, Dice& dice) {
  layer = {dice.percent(35) ? Recurrent::Cell::lstm : static_cast<Recurrent::Cell>(dice.below(6)),
           static_cast<Recurrent::Direction>(dice.below(4)), dice.pick({0.0F, 0.5F})};
  const auto [steps, levels, batch, hidden] =
      std::array{dice.between(1, 3), dice.pick<Dim>({1, 1, 2}), small(dice),
                 dice.percent(50) ? wide(dice) : small(dice)};
  const bool is_lstm = layer.cell == Recurrent::Cell::lstm;
  const bool projects = is_lstm && dice.percent(50);
  const Dim result = projects ? small(dice) : hidden;
  const Dim features = levels > 1 ? result : (dice.percent(50) ? wide(dice) : small(dice));
  const auto stacked = [&](const Shape& shape) { return joined({levels, layer.directions()}, shape); };
  const auto of_lstm = [&](const Shape& shape) {
    return is_lstm ? maybe(dice, stacked(shape)) : std::nullopt;
  };
  return {Shape{steps, batch, features},
          stacked({features, layer.gates(), hidden}),
          stacked({result, layer.gates(), hidden}),
          maybe(dice, stacked({layer.biases(), hidden})),
          maybe(dice, stacked({batch, result})),
          of_lstm({batch, hidden}),
          of_lstm({3, hidden}),
          projects ? std::optional(stacked({hidden, result})) : std::nullopt};
}

InputShapes draw(Attention& attention, Dice& dice) {
  attention.is_causal = dice.percent(40);
  attention.softcap = dice.pick({0.0F, 0.0F, 3.0F});
  const auto [batch, shared, sharing, queries, keys, size, value_size] = std::array{
      small(dice), dice.between(1, 2), dice.between(1, 3), wide(dice), wide(dice), wide(dice), wide(dice)};
  const Dim heads = shared * sharing;
  const Dim past = dice.percent(40) ? wide(dice) : 0;
  for (Dim* window : {&attention.left_window_size, &attention.right_window_size})
    *window = dice.pick({-1, -1, -1, -1, 0, 3});
  InputShapes inputs = {Shape{batch, heads, queries, size}, Shape{batch, shared, keys, size},
                        Shape{batch, shared, keys, value_size},
                        maybe(dice, draw_broadcast({batch, heads, queries, past + keys}, dice))};
  for (const Dim last : {size, value_size})
    inputs.push_back(past > 0 ? std::optional(Shape{batch, shared, past, last}) : std::nullopt);
  if (dice.percent(75)) return inputs;
  attention.q_num_heads = heads;
  attention.kv_num_heads = shared;
  for (size_t i = 0; i < 3; ++i) inputs[i] = Shape{batch, (*inputs[i])[2], (*inputs[i])[1] * (*inputs[i])[3]};
  return inputs;
}

InputShapes draw(Where& /*where*/, Dice& dice) {
  const Shape y = any_shape(dice, 0, 5);
  const auto operand = [&] { return dice.percent(60) ? y : draw_broadcast(y, dice); };
  return {operand(), operand(), operand()};
}

InputShapes draw(Cast& /*cast*/, Dice& dice) { return {any_shape(dice, 0, 5)}; }

InputShapes draw(Tile& tile, Dice& dice) {
  const Shape x = any_shape(dice, 0, 4);
  for (Dim axis = 0; axis < rank(x); ++axis) tile.repeats.push_back(small(dice));
  return {x};
}

InputShapes draw(Trilu& trilu, Dice& dice) {
  trilu = {{}, dice.pick({0, 0, 1, -1, 5, -40}), dice.percent(50)};
  return {any_shape(dice, 2, 4)};
}

/// Returns a shape, and sets `axis` to one of its own.
Shape with_axis(Dim& axis, Dice& dice) {
  Shape x = any_shape(dice, 1, 4);
  axis = dice.below(rank(x));
  if (dice.percent(50)) x[axis] = dice.percent(20) ? dice.between(120, 400) : wide(dice);
  return x;
}

InputShapes draw(Shuffle& shuffle, Dice& dice) {
  Shape x = any_shape(dice, 1, 5);
  shuffle.axis = dice.percent(50) ? std::min<Dim>(1, rank(x) - 1) : dice.below(rank(x));
  shuffle.group_size = dice.pick({1, 2, 3, 4, 8});
  x[shuffle.axis] *= shuffle.group_size;
  return {x};
}

InputShapes draw(Gather& gather, Dice& dice) { return {with_axis(gather.axis, dice), any_shape(dice, 0, 2)}; }

InputShapes draw_elements(Dim& axis, Dice& dice) {
  const Shape x = with_axis(axis, dice);
  Shape indices = x;
  for (Dim& size : indices) size = dice.percent(80) ? size : (size + 1) / 2;
  indices[axis] = wide(dice);
  return {x, indices};
}

InputShapes draw(GatherElements& gather, Dice& dice) { return draw_elements(gather.axis, dice); }

InputShapes draw(ScatterElements& scatter, Dice& dice) {
  scatter.reduction = static_cast<ScatterElements::Reduction>(dice.below(5));
  const InputShapes inputs = draw_elements(scatter.axis, dice);
  return {inputs[0], inputs[1], inputs[1]};
}

InputShapes draw(GatherNd& gather, Dice& dice) {
  const Shape x = any_shape(dice, 1, 4);
  gather.batch_dims = dice.percent(60) ? 0 : dice.below(rank(x));
  Shape indices = joined(sub_shape(x, 0, gather.batch_dims), any_shape(dice, 0, 2));
  indices.push_back(dice.between(1, rank(x) - gather.batch_dims));
  return {x, indices};
}

InputShapes draw(ArgExtreme& extreme, Dice& dice) {
  extreme.keepdims = dice.percent(50);
  extreme.select_last_index = dice.percent(30);
  return {with_axis(extreme.axis, dice)};
}

InputShapes draw(TopK& top, Dice& dice) {
  const Shape x = with_axis(top.axis, dice);
  top.k = std::min(x[top.axis], dice.percent(70) ? small(dice) : wide(dice));
  top.largest = dice.percent(70);
  return {x};
}

InputShapes draw(CumSum& running, Dice& dice) {
  running.exclusive = dice.percent(30);
  running.reverse = dice.percent(30);
  return {with_axis(running.axis, dice)};
}

InputShapes draw(GroupedMatMul& /*matmul*/, Dice& dice) {
  const auto [groups, m, k, n] =
      std::array{small(dice), dice.percent(10) ? 200 : wide(dice), wide(dice), wide(dice)};
  return {Shape{m, k}, Shape{groups, k, n}, Shape{m}, maybe(dice, {groups, n})};
}

InputShapes draw(RotaryEmbedding& rotary, Dice& dice) {
  const auto [batch, heads, tokens, pairs, rest] =
      std::array{small(dice), small(dice), wide(dice), wide(dice), dice.pick<Dim>({0, 0, 0, 1, 6})};
  rotary = {dice.percent(40), rest > 0 ? 2 * pairs : 0, dice.percent(30) ? heads : 0};
  const Dim size = 2 * pairs + rest;
  const Shape x =
      rotary.num_heads > 0 ? Shape{batch, tokens, heads * size} : Shape{batch, heads, tokens, size};
  const Shape positions = {dice.percent(70) ? batch : 1, tokens};
  if (dice.percent(40)) return {x, joined(positions, {pairs}), joined(positions, {pairs}), std::nullopt};
  const Shape cache = {wide(dice), pairs};
  return {x, cache, cache, positions};
}

InputShapes draw(CrossEntropy& loss, Dice& dice) {
  loss = {static_cast<CrossEntropy::Reduction>(dice.below(3)), dice.pick<Dim>({kUnstated, -100, 0, 1})};
  const auto [rows, classes] = std::array{small(dice), dice.percent(10) ? 2100 : wide(dice)};
  const Shape more = dice.percent(70) ? Shape{} : any_shape(dice, 1, 2);
  return {joined({rows, classes}, more), joined({rows}, more), maybe(dice, {classes})};
}

InputShapes draw(Fused& /*fused*/, Dice& /*dice*/) { throw std::logic_error("only a case gives a formula"); }

InputShapes draw(Backward& /*backward*/, Dice& /*dice*/) {
  throw std::logic_error("its forward layer has the geometry");
}

}  // namespace

InputShapes draw_geometry(Layer& layer, Dice& dice) {
  return std::visit([&](auto& each) { return draw(each, dice); }, layer);
}

Shape draw_broadcast(const Shape& target, Dice& dice) {
  Shape shape = target;
  for (Dim& size : shape) size = dice.percent(50) ? size : 1;
  return dice.percent(20) ? sub_shape(shape, dice.between(0, rank(shape)), rank(shape)) : shape;
}

}  // namespace ulpbench

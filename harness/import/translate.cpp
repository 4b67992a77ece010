#include "harness/import/translate.h"

#include <algorithm>

#include "harness/import/calibration.h"
#include "harness/import/descriptor.h"
#include "harness/import/draft.h"
#include "harness/suite/case_writer.h"
#include "reference/layers/validation.h"

namespace ulpbench::importing {
namespace {

/// benchdnn lets a second operand leave out the axes at its end.
Shapes shapes_of(const Draft& draft, size_t least) {
  Shapes shapes = to_shapes(draft.primitive.descriptor);
  require(shapes.size() >= least, "it needs {} shapes", least);
  for (Shape& shape : shapes) shape.resize(std::max(shape.size(), shapes[0].size()), 1);
  return shapes;
}

/// Leaves out the lists that hold only their default.
Window window_of(const WindowAxes& axes) {
  Window window;
  for (const WindowAxis& axis : axes) {
    window.strides.push_back(axis.stride);
    window.dilations.push_back(axis.dilation);
    window.pads.push_back(axis.pad_begin);
  }
  for (const WindowAxis& axis : axes) window.pads.push_back(std::max<Dim>(axis.pad_end, 0));
  for (const auto& [list, usual] :
       {std::pair{&window.strides, 1}, {&window.dilations, 1}, {&window.pads, 0}}) {
    if (std::ranges::count(*list, usual) == rank(*list)) list->clear();
  }
  return window;
}

Layer convolution_layer(const Primitive& primitive, const WindowAxes& axes, Dim groups) {
  const std::string algorithm = primitive.setting("alg", "direct");
  if (primitive.kind == "conv") {
    Conv conv{window_of(axes), groups};
    if (algorithm.ends_with("direct")) conv.algorithm = Conv::Algorithm::direct;
    if (algorithm.find("wino") != std::string::npos) conv.algorithm = Conv::Algorithm::winograd;
    return conv;
  }
  require(algorithm.ends_with("direct"), "only the direct algorithm is supported");
  ConvTranspose conv{window_of(axes), groups};
  for (const WindowAxis& axis : axes) conv.output_padding.push_back(std::max<Dim>(-axis.pad_end, 0));
  if (std::ranges::max(conv.output_padding) == 0) conv.output_padding.clear();
  return conv;
}

void convolution(Draft& draft) {
  const Descriptor sizes(draft.primitive.descriptor);
  const bool transposed = draft.primitive.kind == "deconv";
  const WindowAxes axes = sizes.window(transposed);
  const Shape x = sizes.image();
  const Dim groups = sizes.size("g", 1);
  const Dim channels = sizes.size("oc");
  require(!axes.empty() && groups > 0 && x[1] % groups == 0 && channels % groups == 0,
          "its sizes do not fit together");
  draft.test.problem().layer = convolution_layer(draft.primitive, axes, groups);

  // oneDNN's weights are [groups,] outputs, inputs, kernel...; ONNX's transposed ones have the inputs first.
  const bool grouped = sizes.has("g");
  Shape w = sizes.spatial('k');
  w.insert(w.begin(), {channels / groups, x[1] / groups});
  if (grouped) w.insert(w.begin(), groups);
  const auto to_case = [&](Shape shape) {
    const Dim first = grouped ? 1 : 0;
    if (transposed) std::swap(shape[first], shape[first + 1]);
    if (!grouped) return shape;
    require(shape[1] == 1 || shape[0] == groups, "scales that repeat in every group are not supported");
    shape[1] *= shape[0];
    return sub_shape(shape, 1, rank(shape));
  };
  draft.add_input(draft.source(), x, "src");
  draft.add_weights(w, grouped ? 3 : 1, to_case, transposed ? (grouped ? 1 : 0) : -1);
  draft.add_bias({channels});
  draft.add_output(windowed_shape(x[0], channels, axes));
}

void inner_product(Draft& draft) {
  const Descriptor sizes(draft.primitive.descriptor);
  const Shape x = sizes.image();
  Shape w = x;
  w[0] = sizes.size("oc");
  const bool is_flat = rank(x) == 2;
  draft.changes.insert(is_flat ? "an inner product becomes a gemm"
                               : "an inner product of images becomes a conv whose kernel is the whole image");
  draft.test.problem().layer = is_flat ? Layer(Gemm{.trans_b = true}) : Conv{};
  draft.add_input(draft.source(), x, "src");
  draft.add_weights(w, 1);
  draft.add_bias({w[0]});
  // A conv's output has further axes of size 1, which its tag must name too.
  std::string& tag = draft.primitive.destination.tag;
  if (tag == "ab" || tag == "nc") tag = "abx";
  draft.add_output();
}

void matmul(Draft& draft) {
  const Shapes shapes = shapes_of(draft, 2);
  require(rank(shapes[0]) >= 2, "it needs matrices");
  draft.test.problem().layer = MatMul{};
  draft.add_input(draft.source(), shapes[0], "src");
  draft.add_weights(shapes[1], 1 << (rank(shapes[1]) - 1));
  const Shape y = MatMul::output_shapes({shapes[0], shapes[1], std::nullopt})[0];
  if (draft.primitive.bias) draft.add_bias(masked(y, to_integer(draft.primitive.setting("bia_mask", "2"))));
  draft.add_output();
}

void pooling(Draft& draft) {
  const Descriptor sizes(draft.primitive.descriptor);
  const WindowAxes axes = sizes.window(false);
  const std::string algorithm = draft.primitive.setting("alg", "max");
  Pool pool{.op = algorithm.ends_with("max") ? Pool::Op::max : Pool::Op::average,
            .window = window_of(axes),
            .count_include_pad = algorithm == "avg_p" || algorithm.ends_with("include_padding")};
  require(pool.op == Pool::Op::max || algorithm.find("avg") != std::string::npos,
          "the algorithm {:.30} is not supported", algorithm);
  pool.window.kernel_shape = sizes.spatial('k');
  draft.test.problem().layer = pool;
  const Shape x = draft.add_input(draft.source(), sizes.image()).shape;
  draft.add_output(windowed_shape(x[0], x[1], axes));
}

void eltwise(Draft& draft) {
  const Primitive& primitive = draft.primitive;
  draft.add_input(draft.source(), shapes_of(draft, 1)[0]);
  draft.add_eltwise(primitive.setting("alg", "relu"), primitive.number("alpha", 0),
                    primitive.number("beta", 0), true);
  draft.add_output();
}

void binary(Draft& draft) {
  std::string name = draft.primitive.kind == "prelu" ? "prelu" : draft.primitive.setting("alg", "add");
  if (name.starts_with("binary_")) name.erase(0, name.find('_') + 1);
  const auto* const op = std::ranges::find(Binary::kNames, name);
  require(op != Binary::kNames.end(), "the algorithm {:.30} is not supported", name);
  draft.test.problem().layer = Binary{static_cast<Binary::Op>(op - Binary::kNames.begin())};
  const Shapes shapes = shapes_of(draft, 2);
  draft.add_input(draft.source(0), shapes[0], "src");
  draft.add_input(draft.source(1), shapes[1], "src1");
  draft.add_output();
}

void sum(Draft& draft) {
  const Shape shape = shapes_of(draft, 1)[0];
  require(draft.primitive.sources.size() >= 2, "a sum of one tensor is not supported");
  draft.changes.insert("a sum becomes an add, without its scales");
  draft.test.problem().layer = Binary{};
  for (const size_t i : {0, 1}) draft.add_input(draft.source(i), shape);
  draft.add_output();
  for (size_t i = 2; i < draft.primitive.sources.size(); ++i)
    draft.add_post_op(Binary::Op::add, draft.source(i), shape);
}

void softmax(Draft& draft) {
  const std::string algorithm = draft.primitive.setting("alg", "softmax");
  const bool log = algorithm == "softmax_log" || algorithm == "logsoftmax";
  require(log || algorithm == "softmax" || algorithm == "softmax_accurate",
          "the algorithm {:.30} is not supported", algorithm);
  const Shape x = shapes_of(draft, 1)[0];
  draft.test.problem().layer =
      Softmax{log, resolve_axis(to_integer(draft.primitive.setting("axis", "1")), rank(x))};
  draft.add_input(draft.source(), x);
  draft.add_output();
}

/// The inputs after the first. In oneDNN's flags, C is a scale, H a shift and S both.
void add_scale_and_shift(Draft& draft, Dim channels, bool needs_shift, std::string_view other_flags) {
  const std::string flags = draft.primitive.setting("flags");
  for (const char flag : flags) {
    require(std::string_view("chs").find(flag) != std::string_view::npos ||
                other_flags.find(flag) != std::string_view::npos,
            "the flag {} is not supported",
            static_cast<char>(std::toupper(static_cast<unsigned char>(flag))));
  }
  for (const char* letters : {"cs", "hs"}) {
    const bool is_scale = letters[0] == 'c';
    if (flags.find_first_of(letters) != std::string::npos) {
      draft.add_input({.dtype = draft.primitive.setting("ss_dt", "f32")}, {channels});
    } else if (is_scale || needs_shift) {
      draft.changes.insert("a normalization without a scale or shift gets ones or zeros for it");
      draft.add_constant({channels}, is_scale ? 1 : 0);
    }
  }
}

void layer_norm(Draft& draft) {
  const bool rms = draft.primitive.setting("flags").find('m') != std::string::npos;
  const Shape x = shapes_of(draft, 1)[0];
  draft.test.problem().layer = LayerNorm{
      .rms = rms, .epsilon = static_cast<float>(draft.primitive.number("eps", LayerNorm().epsilon))};
  draft.add_input(draft.source(), x);
  add_scale_and_shift(draft, x.back(), false, "m");
  require(!rms || draft.test.problem().inputs.size() == 2, "rms_norm with a shift is not supported");
  draft.add_output();
}

void channel_norm(Draft& draft) {
  const Descriptor sizes(draft.primitive.descriptor);
  const float epsilon =
      sizes.number("eps", static_cast<float>(draft.primitive.number("eps", BatchNorm().epsilon)));
  const bool is_batch = draft.primitive.kind == "bnorm";
  const bool has_statistics = draft.primitive.setting("flags").find('g') != std::string::npos;
  draft.test.problem().layer = is_batch
                                   ? Layer(BatchNorm{.epsilon = epsilon, .training_mode = !has_statistics})
                                   : GroupNorm{false, sizes.size("g"), epsilon};
  const Dim channels = draft.add_input(draft.source(), sizes.image()).shape[1];
  add_scale_and_shift(draft, channels, true, is_batch ? "g" : "");
  for (int statistic = 0; has_statistics && statistic < 2; ++statistic) draft.add_input({}, {channels});
  draft.add_output();
}

void lrn(Draft& draft) {
  require(draft.primitive.setting("alg", "across").find("across") != std::string::npos,
          "lrn within a channel is not supported");
  const Descriptor sizes(draft.primitive.descriptor);
  const auto alpha = static_cast<float>(draft.primitive.number("lrn_alpha", Lrn().alpha));
  draft.test.problem().layer = Lrn{sizes.size("ls", 5), sizes.number("alpha", alpha),
                                   sizes.number("beta", Lrn().beta), sizes.number("k", 1)};
  draft.add_input(draft.source(), sizes.image());
  draft.add_output();
}

void reduction(Draft& draft) {
  const Primitive& primitive = draft.primitive;
  std::string name = primitive.setting("alg", "sum");
  if (name.starts_with("reduction_")) name.erase(0, name.find('_') + 1);
  if ((name == "norm_lp_sum" || name == "norm_lp_max") && primitive.number("p", 1) == 2 &&
      primitive.number("eps", 0) == 0)
    name = "l2";
  const auto* const op = std::ranges::find(Reduce::kNames, "reduce_" + name);
  require(op != Reduce::kNames.end(), "the algorithm {:.30} is not supported, or not with this p and eps",
          name);
  const Shapes shapes = shapes_of(draft, 2);
  require(shapes[0].size() == shapes[1].size(), "its shapes differ in rank");
  Reduce reduce{static_cast<Reduce::Op>(op - Reduce::kNames.begin())};
  for (Dim axis = 0; axis < rank(shapes[0]); ++axis) {
    if (shapes[0][axis] != shapes[1][axis]) reduce.axes.push_back(axis);
  }
  draft.test.problem().layer = reduce;
  draft.add_input(draft.source(), shapes[0]);
  draft.add_output(shapes[1]);
}

void reorder(Draft& draft) {
  draft.test.problem().layer = Reorder{};
  draft.add_input(draft.source(), shapes_of(draft, 1)[0], "src");
  draft.add_output();
}

void concat(Draft& draft) {
  draft.test.problem().layer = Concat{{}, to_integer(draft.primitive.setting("axis", "1"))};
  const Shapes shapes = shapes_of(draft, 1);
  require(shapes.size() <= kMaxInputs, "it is past the limit of {} inputs", kMaxInputs);
  for (size_t i = 0; i < shapes.size(); ++i)
    draft.add_input(draft.source(i), shapes[i], fmt::format("msrc{}", i));
  draft.add_output();
}

void resampling(Draft& draft) {
  const Descriptor sizes(draft.primitive.descriptor);
  const Shape x = sizes.image();
  Resize resize{.sizes = sizes.spatial('o')};
  resize.sizes.insert(resize.sizes.begin(), {x[0], x[1]});
  if (draft.primitive.setting("alg", "nearest").ends_with("linear")) {
    resize.mode = Resize::Mode::linear;
  } else {
    resize.nearest_mode = Resize::Rounding::round_prefer_ceil;
  }
  draft.test.problem().layer = resize;
  draft.add_input(draft.source(), x);
  draft.add_output();
}

void rnn(Draft& draft) {
  const Primitive& primitive = draft.primitive;
  require(primitive.setting("alg", "vanilla_rnn") == "vanilla_lstm", "only the LSTM cell is supported");
  const Descriptor sizes(primitive.descriptor);
  const Dim hidden = sizes.size("dhc", sizes.size("sic"));
  const std::string direction = primitive.setting("direction", "left2right");
  require(sizes.size("l", 1) == 1 && sizes.size("dic", hidden) == hidden && sizes.size("sic") == hidden &&
              !direction.ends_with("sum") && !primitive.flag("with-projection"),
          "stacked layers, projections and summed directions are not supported");
  Lstm lstm;
  if (direction.ends_with("right2left")) lstm.direction = Lstm::Direction::reverse;
  if (direction.ends_with("concat")) lstm.direction = Lstm::Direction::bidirectional;
  draft.changes.insert("an LSTM takes ONNX's axes, and so loses its layouts and its last states");
  draft.test.problem().layer = lstm;
  const Dim passes = lstm.direction == Lstm::Direction::bidirectional ? 2 : 1;
  const Dim batch = sizes.size("mb", 2);
  const Dim features = sizes.size("slc", hidden);
  const Memory data{.dtype = draft.source().dtype};
  if (data.dtype != "f32") draft.changes.insert("an LSTM's bias and cell state become f32");
  draft.add_input(data, {sizes.size("t", 1), batch, features});
  for (const Dim columns : {features, hidden})
    draft.add_input({primitive.weights.dtype, "any"}, {passes, Lstm::kGates * hidden, columns});
  draft.add_input({}, {passes, 2 * Lstm::kGates * hidden});
  draft.test.problem().inputs.emplace_back();
  draft.add_input(data, {passes, batch, hidden});
  draft.add_input({}, {passes, batch, hidden});
  if (primitive.flag("with-peephole")) draft.add_input({}, {passes, 3 * hidden});
  draft.add_output();
  if (!primitive.is_backward()) return;
  if (primitive.setting("flags").find('o') == std::string::npos)
    draft.changes.insert("an LSTM's weight gradients are stored, and not added to earlier ones");
  // In oneDNN every gradient of a cell is f32.
  draft.primitive.output_gradient.emplace();
  const Memory weights{.tag = "any"};
  draft.primitive.input_gradients = {
      {Lstm::kX, {}}, {Lstm::kW, weights}, {Lstm::kR, weights}, {Lstm::kInitialH, {}}};
}

constexpr std::pair<std::string_view, void (*)(Draft&)> kTranslators[] = {{"conv", convolution},
                                                                          {"deconv", convolution},
                                                                          {"ip", inner_product},
                                                                          {"matmul", matmul},
                                                                          {"pool", pooling},
                                                                          {"eltwise", eltwise},
                                                                          {"binary", binary},
                                                                          {"prelu", binary},
                                                                          {"sum", sum},
                                                                          {"softmax", softmax},
                                                                          {"lnorm", layer_norm},
                                                                          {"bnorm", channel_norm},
                                                                          {"gnorm", channel_norm},
                                                                          {"lrn", lrn},
                                                                          {"reduction", reduction},
                                                                          {"reorder", reorder},
                                                                          {"concat", concat},
                                                                          {"resampling", resampling},
                                                                          {"rnn", rnn}};

}  // namespace

Translation translate(const Primitive& primitive) {
  const auto* const translator =
      std::ranges::find(kTranslators, primitive.kind, [](const auto& entry) { return entry.first; });
  require(translator != std::end(kTranslators), "there is no such layer");
  Draft draft(primitive);
  translator->second(draft);
  draft.add_stated_post_ops();
  draft.require_quantization_taken();
  Problem& problem = draft.test.problem();
  const auto* const math = std::ranges::find(kMathNames, primitive.math == "any" ? "bf16" : primitive.math);
  require(math != kMathNames.end(), "the math mode {:.20} is not supported", primitive.math);
  problem.math = static_cast<Math>(math - kMathNames.begin());
  problem.in_place = primitive.in_place;
  if (primitive.is_backward()) {
    draft.turn_backward();
  } else {
    validated(problem);
    calibrate(draft.test);
  }
  return {std::move(draft.test), std::move(draft.changes)};
}

}  // namespace ulpbench::importing

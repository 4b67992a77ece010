#include "harness/import/translate.h"

#include <algorithm>

#include "harness/import/descriptor.h"
#include "harness/import/draft.h"
#include "harness/import/sequences.h"
#include "harness/suite/case_writer.h"
#include "reference/layers/validation.h"

namespace ulpbench::importing {
namespace {

/// benchdnn lets a second operand leave out the axes at its end.
Shapes shapes_of(const Draft& draft, size_t least) {
  Shapes shapes = to_shapes(draft.primitive.descriptor);
  require(shapes.size() >= least, "it needs {} shapes", least);
  // A log may add a condition's shape, or an output's.
  require(shapes.size() == 1 || least > 1 || is_among(draft.primitive.kind, "concat sum"),
          "it takes one shape");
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
  draft.test.problem().binding = Binding::inner_product;
  draft.test.problem().layer = is_flat ? Layer(Gemm{.trans_b = true}) : Conv{};
  draft.add_input(draft.source(), x, "src");
  draft.add_weights(w, 1);
  draft.add_bias({w[0]});
  // A conv's output has further axes of size 1, which its tag must name too.
  std::string& tag = draft.primitive.destination.tag;
  if (tag == "ab" || tag == "nc" || tag == "axb") tag = "abx";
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
  draft.test.problem().layer = draft.eltwise(primitive.setting("alg", "relu"), primitive.number("alpha", 0),
                                             primitive.number("beta", 0));
  draft.add_input(draft.source(), shapes_of(draft, 1)[0]);
  draft.add_output();
}

void binary(Draft& draft) {
  const std::string name = draft.primitive.setting("alg", "add");
  const Shapes shapes = shapes_of(draft, 2);
  if (name.ends_with("select")) {
    draft.test.problem().layer = Where{};
    draft.add_input({"bool", draft.source().tag}, shapes[0]);
  } else {
    const std::optional op = draft.primitive.kind == "prelu" ? Binary::Op::prelu : binary_named(name);
    require(op.has_value(), "the algorithm {:.30} is not supported", name);
    draft.test.problem().layer = Binary{op.value()};
  }
  draft.add_input(draft.source(0), shapes[0], "src");
  draft.add_input(draft.source(1), shapes[1], "src1");
  draft.add_output();
}

void sum(Draft& draft) {
  const Shape shape = shapes_of(draft, 1)[0];
  require(draft.primitive.sources.size() >= 2, "a sum of one tensor is not supported");
  const std::vector<std::string> scales = split(draft.primitive.setting("scales", "1"), ':');
  require(scales.size() == 1 || scales.size() == draft.primitive.sources.size(),
          "it needs one scale, or one for each source");
  draft.test.problem().layer = Binary{};
  draft.test.problem().binding = Binding::sum;
  for (size_t i = 0; i < draft.primitive.sources.size(); ++i) {
    Operand& term = i < 2 ? draft.add_input(draft.source(i), shape)
                          : draft.add_post_op(Binary::Op::add, draft.source(i), shape).input.value();
    draft.state_scale(term, to_number(scales[i % scales.size()]));
  }
  draft.add_output();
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
  draft.add_source_scale();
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
  const Memory vector{draft.primitive.setting("ss_dt", "f32")};
  for (const char* letters : {"cs", "hs"}) {
    const bool is_scale = letters[0] == 'c';
    if (flags.find_first_of(letters) != std::string::npos) {
      draft.add_input(vector, {channels});
    } else if (is_scale || needs_shift) {
      draft.changes.insert("a normalization without a scale or shift gets ones or zeros for it");
      draft.add_constant(vector, {channels}, is_scale ? 1 : 0);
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
  draft.add_source_scale();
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
  add_scale_and_shift(draft, channels, true, is_batch ? (draft.primitive.is_backward() ? "g" : "gr") : "");
  for (int statistic = 0; has_statistics && statistic < 2; ++statistic) draft.add_input({}, {channels});
  draft.add_output();
  draft.add_source_scale();
  if (draft.primitive.setting("flags").find('r') != std::string::npos)
    draft.test.problem().post_ops.push_back({Unary(Unary::Op::relu)});
}

void lrn(Draft& draft) {
  const std::string algorithm = draft.primitive.setting("alg", "across");
  require(is_among(algorithm, "across within lrn_across_channels lrn_within_channel"),
          "the algorithm {:.30} is not supported", algorithm);
  const Descriptor sizes(draft.primitive.descriptor);
  const auto alpha = static_cast<float>(draft.primitive.number("lrn_alpha", Lrn().alpha));
  draft.test.problem().layer =
      Lrn{sizes.size("ls", 5), sizes.number("alpha", alpha), sizes.number("beta", Lrn().beta),
          sizes.number("k", 1), algorithm.find("within") != std::string::npos};
  draft.add_input(draft.source(), sizes.image());
  draft.add_output();
}

Reduce reduction_layer(const Primitive& primitive) {
  std::string name = primitive.setting("alg", "sum");
  if (name.starts_with("reduction_")) name.erase(0, name.find('_') + 1);
  if (is_among(name, "sum mean max min mul"))
    return std::get<Reduce>(find_layer("reduce_" + (name == "mul" ? "prod" : name)));
  require(is_among(name, "norm_lp_sum norm_lp_max norm_lp_power_p_sum norm_lp_power_p_max"),
          "the algorithm {:.30} is not supported", name);
  Reduce norm{.op = Reduce::Op::lp,
              .p = static_cast<float>(primitive.number("p", 1)),
              .epsilon = static_cast<float>(primitive.number("eps", 0)),
              .epsilon_is_floor = name.ends_with("max"),
              .root = name.find("power") == std::string::npos};
  if (norm.epsilon != 0 || norm.epsilon_is_floor) return norm;
  if (norm.p == 2) return {norm.root ? Reduce::Op::l2 : Reduce::Op::sum_square};
  return norm.p == 1 && !norm.root ? Reduce{Reduce::Op::l1} : norm;
}

void reduction(Draft& draft) {
  const Shapes shapes = shapes_of(draft, 2);
  require(shapes[0].size() == shapes[1].size(), "its shapes differ in rank");
  Reduce reduce = reduction_layer(draft.primitive);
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

void shuffle(Draft& draft) {
  const Primitive& primitive = draft.primitive;
  draft.test.problem().layer =
      Shuffle{{}, to_integer(primitive.setting("axis", "1")), to_integer(primitive.setting("group", "1"))};
  draft.add_input(draft.source(), shapes_of(draft, 1)[0]);
  draft.add_output();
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
                                                                          {"shuffle", shuffle},
                                                                          {"sdpa", translate_attention},
                                                                          {"rnn", translate_cells}};

const auto* translator_for(std::string_view kind) {
  return std::ranges::find(kTranslators, kind, [](const auto& entry) { return entry.first; });
}

/// benchdnn's lists also ask for it where the output cannot take the input's place, and then skip the
/// problem.
bool can_run_in_place(const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  return signature_of(problem.layer).runs_in_place && x.shape == y.shape && x.dtype == y.dtype &&
         x.layout == y.layout;
}

}  // namespace

bool has_translation(std::string_view kind) { return translator_for(kind) != std::end(kTranslators); }

Translation translate(const Primitive& primitive, Range range) {
  require(has_translation(primitive.kind), "there is no such layer");
  Draft draft(primitive);
  translator_for(primitive.kind)->second(draft);
  draft.add_stated_post_ops();
  draft.require_quantization_taken();
  Problem& problem = draft.test.problem();
  const auto* const math = std::ranges::find(kMathNames, primitive.math == "any" ? "bf16" : primitive.math);
  require(math != kMathNames.end(), "the math mode {:.20} is not supported", primitive.math);
  problem.math = static_cast<Math>(math - kMathNames.begin());
  const auto* const mode = std::ranges::find(kAccumulationNames, primitive.accumulation);
  require(mode != kAccumulationNames.end(), "the accumulation mode {:.20} is not supported",
          primitive.accumulation);
  problem.arithmetic.accumulation = static_cast<Accumulation>(mode - kAccumulationNames.begin());
  if (primitive.is_backward()) {
    draft.turn_backward();
  } else {
    problem.in_place = draft.primitive.in_place && can_run_in_place(problem);
    if (draft.primitive.in_place && !problem.in_place)
      draft.changes.insert("where the output is unlike the input, it does not run in place");
    problem = validated(std::move(problem));
    calibrate(draft.test, range);
  }
  return {std::move(draft.test), std::move(draft.changes)};
}

}  // namespace ulpbench::importing

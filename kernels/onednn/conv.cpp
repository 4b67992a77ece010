#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

/// oneDNN's weights are [group,] outputs, inputs, kernel...; ONNX's transposed ones have inputs first.
struct WeightAxes {
  Dim group;
  bool grouped;
  bool transposed;

  /// For the weights or their gradient, either of whose layouts may have an axis for one group.
  static WeightAxes of(const Operand& weights, Dim group, bool transposed) {
    return {group, group > 1 || weights.layout.dims.size() > weights.shape.size(), transposed};
  }

  /// A first axis of 1, as a scale may have, stays 1 on both sides of the split.
  [[nodiscard]] Shape split(Shape shape) const {
    if (!grouped) return shape;
    need(shape[0] == 1 || shape[0] % group == 0, "oneDNN does not take weight scales that span groups");
    const Dim groups = shape[0] == 1 ? 1 : group;
    shape[0] /= groups;
    shape.insert(shape.begin(), groups);
    return shape;
  }

  [[nodiscard]] Dims order(Dim axes) const {
    Dims result = resolve_axes({}, axes);
    if (transposed) std::swap(result[grouped ? 1 : 0], result[grouped ? 2 : 1]);
    return result;
  }

  /// The swap cannot misplace a scale: oneDNN refuses one that varies along the input channels.
  Shape operator()(const Shape& shape) const {
    Shape result = split(shape);
    if (transposed) std::swap(result[grouped ? 1 : 0], result[grouped ? 2 : 1]);
    return result;
  }

  [[nodiscard]] Memory view(const Operand& weights) const {
    const Memory in_groups = Memory::of(weights).reshaped(split(weights.shape));
    return in_groups.permuted(order(rank(in_groups.dims())));
  }
};

WindowLists convolution_window(const WindowAxes& axes, const Problem& problem) {
  need(element_count(problem.input(1).shape) > 0 && element_count(spatial_shape(problem.input(0).shape)) > 0,
       "oneDNN does not convolve empty weights or images");
  for (const WindowAxis& axis : axes) {
    need(axis.pad_end + axis.stride > 0, "oneDNN does not extend an output by a whole stride");
  }
  return WindowLists(axes);
}

/// For a bias, or its gradient.
Shape per_channel_shape(const Memory& y) {
  Shape shape(y.dims().size(), 1);
  shape[1] = y.dims()[1];
  return shape;
}

template <class Primitive>
void add_convolution(dnnl::algorithm algorithm, const WindowAxes& axes, Dim group, Program& program) {
  const Problem& problem = program.problem;
  const Operand& weights = problem.input(1);
  const auto weight_axes =
      WeightAxes::of(weights, group, std::is_same_v<Primitive, dnnl::deconvolution_forward>);
  const Memory x = program.input(0);
  const Memory w = weight_axes.view(weights);
  const Memory y = program.output();
  const WindowLists window = convolution_window(axes, problem);

  need(traits(weights.dtype).bits != 4 && traits(problem.input(0).dtype).bits != 4,
       "oneDNN has no convolution of 4-bit integers");
  need_accumulator(type_of(x.desc), type_of(w.desc), type_of(y.desc));

  Attributes attributes(program);
  const bool takes_bias =
      attributes.bind_contraction({DNNL_ARG_SRC, problem.input(0)},
                                  {DNNL_ARG_WEIGHTS, weights, weight_axes, weight_axes.grouped ? 3 : 1}, 1);
  Arguments inputs = {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}};
  Desc bias;
  if (problem.inputs[2] && takes_bias) {
    bias = inputs.emplace(DNNL_ARG_BIAS, program.input(2)).first->second.desc;
  } else if (problem.inputs[2]) {
    attributes.append(dnnl::algorithm::binary_add, program.input(2).reshaped(per_channel_shape(y)));
  }
  attributes.append_post_ops();
  attributes.bind_output({DNNL_ARG_DST, problem.output()});

  program.add(describe<Primitive>(attributes.get(), kInference, algorithm, x.requested(), w.requested(), bias,
                                  y.requested(), window.strides, window.dilations, window.pads_begin,
                                  window.pads_end),
              attributes.with(inputs), {{DNNL_ARG_DST, y}});
}

template <class Forward, class ForData, class ForWeights>
void add_convolution_backward(dnnl::algorithm algorithm, const WindowAxes& axes, Dim group,
                              const BackwardPass& pass) {
  Program& program = pass.program;
  const WindowLists window = convolution_window(axes, program.problem);
  const Memory dy = Memory::of(pass.output_gradient());
  const auto view = [&](const Operand& weights) {
    return WeightAxes::of(weights, group, std::is_same_v<Forward, dnnl::deconvolution_forward>).view(weights);
  };
  Attributes attributes(program);
  attributes.bind_math_mode();
  const Attr attr = attributes.get();
  const auto forward = [&](const Memory& x, const Memory& w) {
    need_accumulator(type_of(x.desc), type_of(w.desc), type_of(dy.desc));
    return describe<Forward>(attr, kTraining, algorithm, hinted(x, dy), hinted(w, dy), Desc(), hinted(dy, dy),
                             window.strides, window.dilations, window.pads_begin, window.pads_end);
  };

  if (pass.wants(0)) {
    const Memory dx = Memory::of(pass.gradient(0));
    const Memory w = view(program.problem.input(1));
    program.add(describe_backward<ForData>(forward(dx, w), attr, algorithm, dx.requested(), w.requested(),
                                           dy.requested(), window.strides, window.dilations,
                                           window.pads_begin, window.pads_end),
                {{DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, dy}}, {{DNNL_ARG_DIFF_SRC, dx}});
  }
  if (pass.wants(1)) {
    const Memory x = program.input(0);
    const Memory dw = view(pass.gradient(1));
    Arguments outputs = {{DNNL_ARG_DIFF_WEIGHTS, dw}};
    Desc bias;
    if (pass.wants(2)) bias = (outputs[DNNL_ARG_DIFF_BIAS] = Memory::of(pass.gradient(2))).desc;
    program.add(describe_backward<ForWeights>(forward(x, dw), attr, algorithm, x.requested(), dw.requested(),
                                              bias, dy.requested(), window.strides, window.dilations,
                                              window.pads_begin, window.pads_end),
                {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}}, outputs);
  } else if (pass.wants(2)) {
    add_sum(dy, Memory::of(pass.gradient(2)).reshaped(per_channel_shape(dy)), program);
  }
}

dnnl::algorithm algorithm_for(Conv::Algorithm algorithm) {
  if (algorithm == Conv::Algorithm::direct) return dnnl::algorithm::convolution_direct;
  return algorithm == Conv::Algorithm::winograd ? dnnl::algorithm::convolution_winograd
                                                : dnnl::algorithm::convolution_auto;
}

}  // namespace

void build(const Conv& conv, Program& program) {
  if (program.problem.binding == Binding::inner_product) return add_inner_product(program);
  add_convolution<dnnl::convolution_forward>(
      algorithm_for(conv.algorithm),
      conv.axes(program.problem.input(0).shape, program.problem.input(1).shape), conv.group, program);
}

void build(const ConvTranspose& conv, Program& program) {
  add_convolution<dnnl::deconvolution_forward>(
      dnnl::algorithm::deconvolution_direct,
      conv.axes(program.problem.input(0).shape, program.problem.input(1).shape), conv.group, program);
}

void build_backward(const Conv& conv, const BackwardPass& pass) {
  const Problem& problem = pass.program.problem;
  if (problem.binding == Binding::inner_product) return add_inner_product_backward(pass);
  add_convolution_backward<dnnl::convolution_forward, dnnl::convolution_backward_data,
                           dnnl::convolution_backward_weights>(
      algorithm_for(conv.algorithm), conv.axes(problem.input(0).shape, problem.input(1).shape), conv.group,
      pass);
}

void build_backward(const ConvTranspose& conv, const BackwardPass& pass) {
  const Problem& problem = pass.program.problem;
  add_convolution_backward<dnnl::deconvolution_forward, dnnl::deconvolution_backward_data,
                           dnnl::deconvolution_backward_weights>(
      dnnl::algorithm::deconvolution_direct, conv.axes(problem.input(0).shape, problem.input(1).shape),
      conv.group, pass);
}

}  // namespace ulpbench::onednn

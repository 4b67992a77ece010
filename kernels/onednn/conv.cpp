#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

/// oneDNN's weights are [group,] outputs, inputs, kernel...; ONNX's transposed ones have inputs first.
struct WeightAxes {
  Dim group;
  bool grouped;
  bool transposed;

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
};

template <class Primitive>
void add_convolution(dnnl::algorithm algorithm, const WindowAxes& axes, Dim group, Program& program) {
  const Problem& problem = program.problem;
  const Operand& weights = problem.input(1);
  const WeightAxes weight_axes{group, group > 1 || weights.layout.dims.size() > weights.shape.size(),
                               std::is_same_v<Primitive, dnnl::deconvolution_forward>};
  const Memory x = program.input(0);
  const Memory split = program.input(1).reshaped(weight_axes.split(weights.shape));
  const Memory w = split.permuted(weight_axes.order(rank(split.dims())));
  const Memory y = program.output();
  need(element_count(weights.shape) > 0 && element_count(spatial_shape(x.dims())) > 0,
       "oneDNN does not convolve empty weights or images");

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
    Shape per_channel(y.dims().size(), 1);
    per_channel[1] = y.dims()[1];
    attributes.append(dnnl::algorithm::binary_add, program.input(2).reshaped(per_channel));
  }
  attributes.append_post_ops();
  attributes.bind_output({DNNL_ARG_DST, problem.output()});

  const WindowLists window(axes);
  for (const WindowAxis& axis : axes) {
    need(axis.pad_end + axis.stride > 0, "oneDNN does not extend an output by a whole stride");
  }
  program.add(describe<Primitive>(attributes.get(), kInference, algorithm, x.requested(), w.requested(), bias,
                                  y.requested(), window.strides, window.dilations, window.pads_begin,
                                  window.pads_end),
              attributes.with(inputs), {{DNNL_ARG_DST, y}});
}

dnnl::algorithm algorithm_for(Conv::Algorithm algorithm) {
  if (algorithm == Conv::Algorithm::direct) return dnnl::algorithm::convolution_direct;
  return algorithm == Conv::Algorithm::winograd ? dnnl::algorithm::convolution_winograd
                                                : dnnl::algorithm::convolution_auto;
}

}  // namespace

void build(const Conv& conv, Program& program) {
  add_convolution<dnnl::convolution_forward>(
      algorithm_for(conv.algorithm),
      conv.axes(program.problem.input(0).shape, program.problem.input(1).shape), conv.group, program);
}

void build(const ConvTranspose& conv, Program& program) {
  add_convolution<dnnl::deconvolution_forward>(
      dnnl::algorithm::deconvolution_direct,
      conv.axes(program.problem.input(0).shape, program.problem.input(1).shape), conv.group, program);
}

}  // namespace ulpbench::onednn

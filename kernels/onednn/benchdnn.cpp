#include "kernels/onednn/benchdnn.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>

#include "kernels/onednn/layers.h"
#include "reference/layers/gradients.h"

namespace ulpbench::onednn {
namespace {

using Operands = std::vector<const Operand*>;

void expressible(bool holds) { need(holds, "benchdnn has no such option"); }

template <class Text>
std::string joined(const Operands& operands, const Text& text_of) {
  std::vector<std::string> parts;
  for (const Operand* operand : operands) parts.emplace_back(text_of(*operand));
  return fmt::format("{}", fmt::join(parts, ":"));
}

std::string dims_text(const Shape& shape) { return fmt::format("{}", fmt::join(with_rank(shape, 1), "x")); }

std::string types(const Operands& operands) {
  return joined(operands, [](const Operand& operand) { return type_name(operand.dtype); });
}

bool has_strides(const Operand& operand) { return operand.layout.tag.empty() && !operand.is_row_major(); }

/// For a tensor that the primitive takes as it is, even where the case says `any`.
std::string stated_tag(const Operand& operand) {
  expressible(!has_strides(operand));
  return operand.is_row_major() ? "abx" : operand.layout.tag;
}

std::string requested_tag(const Operand& operand) { return operand.layout.any ? "any" : stated_tag(operand); }

/// For an operand that oneDNN sees with ones in front of its shape.
std::string broadcast_tag(const Operand& operand, const Shape& target) {
  expressible(operand.shape.size() == target.size() || operand.is_row_major());
  return stated_tag(operand);
}

/// Options such as --stag, for the drivers that take strides in their place.
std::string tags_or_strides(std::string_view letters, const Operands& operands,
                            std::string (*tag_of)(const Operand&)) {
  std::string options;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!has_strides(*operands[i])) options += fmt::format(" --{}tag={}", letters[i], tag_of(*operands[i]));
  }
  if (std::ranges::none_of(operands, [](const Operand* operand) { return has_strides(*operand); }))
    return options;
  return options + " --strides=" + joined(operands, [](const Operand& operand) {
           return has_strides(operand) ? dims_text(operand.layout.strides) : "";
         });
}

/// Without oneDNN's prefix for the kind of primitive.
std::string_view short_name(dnnl::algorithm algorithm) {
  const std::string_view name = dnnl_alg_kind2str(dnnl::convert_to_c(algorithm));
  return name.substr(name.find('_') + 1);
}

std::string post_op_text(const PostOp& post_op, const Shape& y) {
  const auto* binary = std::get_if<Binary>(&post_op.layer);
  if (binary == nullptr || binary->op == Binary::Op::pow) {
    const Eltwise eltwise =
        binary == nullptr ? required_eltwise(std::get<Unary>(post_op.layer)) : power_of(*post_op.input);
    return fmt::format("{}:{}:{}", short_name(eltwise.algorithm), eltwise.alpha, eltwise.beta);
  }
  const Operand& operand = post_op.input.value();
  if (post_op.binding == Binding::sum)
    return fmt::format("sum:{}:{}:{}", operand.scale ? 2 : 1, operand.zero_point ? 2 : 0,
                       type_name(operand.dtype));
  const int mask = mask_of(with_rank(operand.shape, rank(y)));
  if (binary->op == Binary::Op::prelu) return fmt::format("prelu:{}", mask);
  return fmt::format("{}:{}:{}:{}", short_name(required_binary(*binary)), type_name(operand.dtype), mask,
                     broadcast_tag(operand, y));
}

/// A tensor by benchdnn's name for it. Its scale may vary only along `channel_axis`, unless that is negative.
struct NamedOperand {
  std::string name;
  const Operand& operand;
  Dim channel_axis = -1;
};

/// benchdnn's exact checks need a scale that is a power of two, so the case's own value is not passed on.
std::string parameter_text(const NamedOperand& each, const Tensor& parameter) {
  const int mask = mask_of(parameter.shape);
  const std::string_view type = type_name(parameter.dtype);
  if (mask == 0) return fmt::format("{}:common:2:{}", each.name, type);
  expressible(broadcasts_to(parameter.shape, each.operand.shape));
  if (each.channel_axis < 0) return fmt::format("{}:{}:{}", each.name, mask, type);
  expressible(mask == 1 << each.channel_axis);
  return fmt::format("{}:per_oc:{}", each.name, type);
}

std::string attributes(const Problem& problem, const std::vector<NamedOperand>& named = {}) {
  std::vector<std::string> scales;
  std::vector<std::string> zero_points;
  std::vector<std::string> post_ops;
  for (const NamedOperand& each : named) {
    if (each.operand.scale) scales.push_back(parameter_text(each, *each.operand.scale));
    if (each.operand.zero_point) zero_points.push_back(parameter_text(each, *each.operand.zero_point));
  }
  for (const PostOp& post_op : problem.post_ops) {
    post_op.binding == Binding::source_scale
        ? scales.emplace_back("src:common:2")
        : post_ops.emplace_back(post_op_text(post_op, problem.output().shape));
  }
  std::string options = problem.in_place ? " --inplace=true" : "";
  if (const Accumulation mode = problem.arithmetic.accumulation; mode != Accumulation::strict)
    options += fmt::format(" --attr-acc-mode={}", kAccumulationNames.at(static_cast<size_t>(mode)));
  for (const auto& [name, list] :
       {std::pair{"scales", scales}, {"zero-points", zero_points}, {"post-ops", post_ops}}) {
    if (!list.empty()) options += fmt::format(" --attr-{}={}", name, fmt::join(list, "+"));
  }
  return options;
}

std::string contraction_attributes(const Problem& problem, Dim channel_axis) {
  const bool integer_weights = !is_integer(problem.input(0).dtype) && is_integer(problem.input(1).dtype);
  std::string options = attributes(
      problem,
      {{"src", problem.input(0)}, {"wei", problem.input(1), channel_axis}, {"dst", problem.output()}});
  if (problem.math == Math::strict && !integer_weights) return options;
  return fmt::format("{} --attr-fpmath={}:{}", options, kMathNames.at(static_cast<size_t>(problem.math)),
                     integer_weights);
}

/// Such as "ih5iw7": an entry for each spatial axis.
std::string spatial(char letter, const Dims& values) {
  expressible(values.size() <= 3);
  std::string text;
  for (size_t i = 0; i < values.size(); ++i)
    text += fmt::format("{}{}{}", letter, "dhw"[3 - values.size() + i], values[i]);
  return text;
}

std::string image(const Shape& x) {
  return fmt::format("mb{}ic{}{}", x[0], x[1], spatial('i', spatial_shape(x)));
}

std::string window_text(const WindowAxes& axes, const Shape& y) {
  const WindowLists window(axes);
  return fmt::format("{}_{}_{}_{}_{}", spatial('o', spatial_shape(y)), spatial('k', window.kernel),
                     spatial('s', window.strides), spatial('p', window.pads_begin),
                     spatial('d', window.dilations));
}

/// For the drivers that take one type and one tag.
std::string alike(const Problem& problem) {
  const Operand& x = problem.input(0);
  expressible(x.dtype == problem.output().dtype && stated_tag(x) == stated_tag(problem.output()));
  return fmt::format("--dir=FWD_I --dt={} --tag={}", type_name(x.dtype), stated_tag(x));
}

/// Forward options, with another value for their --dir.
std::string in_direction(std::string options, std::string_view direction) {
  const size_t at = options.find("--dir=");
  expressible(at != std::string::npos);
  return options.replace(at, options.find(' ', at) - at, fmt::format("--dir={}", direction));
}

std::string sources_and_destination(const Operands& sources, const Operand& y,
                                    const std::string& destination_tag) {
  return fmt::format("--sdt={} --ddt={} --stag={} --dtag={}", types(sources), type_name(y.dtype),
                     joined(sources, [&](const Operand& x) { return broadcast_tag(x, sources[0]->shape); }),
                     destination_tag);
}

std::string eltwise_options(const Eltwise& eltwise, const Problem& problem) {
  return fmt::format("--eltwise {} --alg={} --alpha={} --beta={}{} {}", alike(problem),
                     short_name(eltwise.algorithm), eltwise.alpha, eltwise.beta, attributes(problem),
                     dims_text(problem.output().shape));
}

std::string options(const Unary& unary, const Problem& problem) {
  return eltwise_options(required_eltwise(unary), problem);
}

std::string options(const Binary& binary, const Problem& problem) {
  if (binary.op == Binary::Op::pow) return eltwise_options(power_of(problem.input(1)), problem);
  const Operand& y = problem.output();
  if (problem.binding == Binding::sum) {
    return fmt::format("--sum {} --scales={}{} {}",
                       sources_and_destination(problem.input_operands(), y, requested_tag(y)),
                       joined(problem.input_operands(), [](const Operand& x) { return x.scale ? "2" : "1"; }),
                       problem.in_place ? " --inplace=true" : "", dims_text(y.shape));
  }
  const Operands sources = {&problem.input(0), &problem.input(1)};
  const std::string tags = joined(sources, [&](const Operand& x) { return broadcast_tag(x, y.shape); });
  const std::string dims =
      joined(sources, [&](const Operand& x) { return dims_text(with_rank(x.shape, rank(y.shape))); });
  if (binary.op == Binary::Op::prelu) {
    expressible(sources[0]->dtype == y.dtype && stated_tag(*sources[0]) == stated_tag(y));
    return fmt::format("--prelu --dir=FWD_D --sdt={} --stag={} {}", types(sources), tags, dims);
  }
  return fmt::format("--binary --sdt={} --ddt={} --stag={} --dtag={} --alg={}{} {}", types(sources),
                     type_name(y.dtype), tags, stated_tag(y), short_name(required_binary(binary, true)),
                     attributes(problem, {{"src", *sources[0]}, {"src1", *sources[1]}}), dims);
}

std::string convolution_options(const Problem& problem, const Operand& weights, Dim group,
                                const WindowAxes& axes, Dim channel_axis) {
  const Operand& y = problem.output();
  const bool split = weights.layout.dims.size() > weights.shape.size();
  expressible(group > 1 ? split || weights.is_row_major() : !split);
  expressible(!problem.inputs[2] || problem.input(2).is_row_major());
  const Operands operands = {&problem.input(0), &weights, &y};
  return fmt::format("--dir=FWD_I --dt={}{} --stag={} --wtag={} --dtag={}{} {}{}_oc{}{}", types(operands),
                     problem.inputs[2] ? " --bia-dt=" + types({&problem.input(2)}) : "",
                     requested_tag(problem.input(0)), requested_tag(weights), requested_tag(y),
                     contraction_attributes(problem, channel_axis),
                     group > 1 ? fmt::format("g{}", group) : "", image(problem.input(0).shape), y.shape[1],
                     window_text(axes, y.shape));
}

std::string options(const Conv& conv, const Problem& problem) {
  constexpr std::array kAlgorithms = {"auto", "direct", "wino"};
  const Operand& weights = problem.input(1);
  return fmt::format(
      "--conv --alg={} {}", kAlgorithms.at(static_cast<size_t>(conv.algorithm)),
      convolution_options(problem, weights, conv.group, conv.axes(problem.input(0).shape, weights.shape), 0));
}

std::string options(const ConvTranspose& conv, const Problem& problem) {
  // oneDNN has the weights' two channel axes the other way round, and so their letters in the tag.
  Operand weights = problem.input(1);
  if (!weights.layout.any) {
    expressible(!weights.layout.tag.empty() && (conv.group == 1 || weights.layout.dims != weights.shape));
    const std::string tag = with_axes_swapped(weights.layout.tag, conv.group > 1 ? 1 : 0);
    weights.layout = Layout::from_tag(tag, weights.shape, conv.group);
  }
  return "--deconv " + convolution_options(problem, weights, conv.group,
                                           conv.axes(problem.input(0).shape, weights.shape), 1);
}

std::string matmul_options(const Problem& problem, const Operand& a, const Operand& b) {
  const Operand& y = problem.output();
  expressible(rank(y.shape) >= 2 && a.shape.size() == y.shape.size() && b.shape.size() == y.shape.size());
  std::string bias;
  if (const auto& stated = problem.inputs[2]) {
    expressible(stated->is_row_major());
    bias = fmt::format(" --bia-dt={} --bia_mask={}", type_name(stated->dtype),
                       mask_of(with_rank(stated->shape, rank(y.shape))));
  }
  return fmt::format("--matmul --dt={}{}{}{} {}:{}", types({&a, &b, &y}), bias,
                     tags_or_strides("swd", {&a, &b, &y}, requested_tag), contraction_attributes(problem, -1),
                     dims_text(a.shape), dims_text(b.shape));
}

std::string options(const MatMul& /*matmul*/, const Problem& problem) {
  return matmul_options(problem, problem.input(0), problem.input(1));
}

std::string options(const Gemm& gemm, const Problem& problem) {
  expressible(gemm.alpha == 1 && (gemm.beta == 1 || !problem.inputs[2]));
  const auto as_multiplied = [](Operand matrix, bool transposed) {
    if (!transposed) return matrix;
    expressible(matrix.layout.blocks.empty() && !matrix.quantized());
    std::ranges::reverse(matrix.shape);
    std::ranges::reverse(matrix.layout.strides);
    matrix.layout.tag.clear();
    if (matrix.layout.any) matrix.layout = Layout::from_tag("any", matrix.shape);
    return matrix;
  };
  return matmul_options(problem, as_multiplied(problem.input(0), gemm.trans_a),
                        as_multiplied(problem.input(1), gemm.trans_b));
}

std::string options(const Pool& pool, const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  expressible(y.layout.any || stated_tag(x) == stated_tag(y));
  const char* average = pool.count_include_pad ? "avg_p" : "avg_np";
  return fmt::format("--pool --dir=FWD_I --dt={} --tag={} --alg={}{} {}_{}", types({&x, &y}), stated_tag(x),
                     pool.op == Pool::Op::max ? "max" : average, attributes(problem), image(x.shape),
                     window_text(pool.axes(x.shape), y.shape));
}

std::string options(const Softmax& softmax, const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  return fmt::format("--softmax --dir=FWD_I {} --alg={} --axis={}{} {}",
                     sources_and_destination({&x}, y, stated_tag(y)), softmax.log ? "logsoftmax" : "softmax",
                     resolve_axis(softmax.axis, rank(x.shape)), attributes(problem, {{"dst", y}}),
                     dims_text(x.shape));
}

std::string normalization_options(const Problem& problem) {
  const Operands both = {&problem.input(0), &problem.output()};
  return fmt::format("--dt={} --tag={}{}", types(both), joined(both, stated_tag),
                     attributes(problem, {{"dst", problem.output()}}));
}

std::string options(const LayerNorm& norm, const Problem& problem) {
  const Shape& x = problem.input(0).shape;
  expressible(rank(x) >= 2 && resolve_axis(norm.axis, rank(x)) == rank(x) - 1 && problem.outputs.size() == 1);
  const char* flags = problem.inputs.size() > 2 && problem.inputs[2] ? "CH" : "C";
  const DType of_scale = problem.input(1).dtype;
  return fmt::format("--lnorm --dir=FWD_I {}{} --flags={} {}", normalization_options(problem),
                     of_scale == DType::f32 ? "" : fmt::format(" --ss_dt={}", type_name(of_scale)),
                     norm.rms ? "CM" : flags, dims_text(x));
}

std::string options(const GroupNorm& norm, const Problem& problem) {
  const Shape& x = problem.input(0).shape;
  return fmt::format("--gnorm --dir=FWD_I {} --flags=CH g{}{}eps{}", normalization_options(problem),
                     norm.groups(x), image(x), norm.epsilon);
}

std::string options(const BatchNorm& norm, const Problem& problem) {
  return fmt::format(
      "--bnorm {} --flags={}{} {}eps{}", in_direction(alike(problem), norm.training_mode ? "FWD_D" : "FWD_I"),
      norm.training_mode ? "CH" : "GCH", attributes(problem), image(problem.input(0).shape), norm.epsilon);
}

std::string options(const Lrn& lrn, const Problem& problem) {
  return fmt::format("--lrn {} --alg={} {}ls{}alpha{}beta{}k{}", alike(problem),
                     lrn.within_channel ? "within" : "across", image(problem.input(0).shape), lrn.size,
                     lrn.alpha, lrn.beta, lrn.bias);
}

std::string options(const Reduce& reduce, const Problem& problem) {
  const Reduction reduction = reduction_for(reduce).value();
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  expressible(reduce.keepdims || y.is_row_major());
  return fmt::format("--reduction {} --alg={}{}{}{} {}:{}",
                     sources_and_destination({&x}, y, requested_tag(y)), reduction.name,
                     reduction.power ? fmt::format(" --p={}", *reduction.power) : "",
                     reduction.epsilon != 0 ? fmt::format(" --eps={}", reduction.epsilon) : "",
                     attributes(problem), dims_text(x.shape), dims_text(reduce.kept_shape(x.shape)));
}

std::string options(const Reorder& /*reorder*/, const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  return fmt::format("--reorder --sdt={} --ddt={}{}{} {}", type_name(x.dtype), type_name(y.dtype),
                     tags_or_strides("sd", {&x, &y}, stated_tag),
                     attributes(problem, {{"src", x}, {"dst", y}}), dims_text(x.shape));
}

std::string options(const Concat& concat, const Problem& problem) {
  Operands sources;
  std::vector<NamedOperand> named;
  for (const auto& input : problem.inputs) {
    named.push_back({fmt::format("msrc{}", sources.size()), *input});
    sources.push_back(&*input);
  }
  const Operand& y = problem.output();
  expressible(sources.size() > 1);
  return fmt::format("--concat --sdt={} --ddt={} --stag={} --dtag={} --axis={}{} {}", types({sources[0]}),
                     type_name(y.dtype), joined(sources, stated_tag), requested_tag(y),
                     resolve_axis(concat.axis, rank(y.shape)), attributes(problem, named),
                     joined(sources, [](const Operand& x) { return dims_text(x.shape); }));
}

std::string options(const Resize& resize, const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  expressible(y.layout.any || stated_tag(x) == stated_tag(y));
  return fmt::format("--resampling --dir=FWD_I --sdt={} --ddt={} --tag={} --alg={}{} {}_{}",
                     type_name(x.dtype), type_name(y.dtype), stated_tag(x),
                     resize.mode == Resize::Mode::nearest ? "nearest" : "linear", attributes(problem),
                     image(x.shape), spatial('o', spatial_shape(y.shape)));
}

std::string options(const Shuffle& shuffle, const Problem& problem) {
  const Shape& x = problem.input(0).shape;
  return fmt::format("--shuffle {} --axis={} --group={} {}", in_direction(alike(problem), "FWD_D"),
                     resolve_axis(shuffle.axis, rank(x)), shuffle.group_size, dims_text(x));
}

/// The rest are several primitives, recurrent cells, or a reorder from a view of the input.
template <class Other>
std::string options(const Other& /*layer*/, const Problem& /*problem*/) {
  throw NotAvailable("benchdnn has no such driver");
}

std::string inner_product_options(const Problem& problem) {
  const Operand& x = problem.input(0);
  const Operand& y = problem.output();
  expressible(rank(y.shape) == 2 || y.layout.any || y.is_row_major());
  return fmt::format("--ip --dir=FWD_I --dt={}{} --stag={} --wtag={} --dtag={}{} {}oc{}",
                     types({&x, &problem.input(1), &y}),
                     problem.inputs[2] ? " --bia-dt=" + types({&problem.input(2)}) : "", requested_tag(x),
                     requested_tag(problem.input(1)), requested_tag(y), contraction_attributes(problem, 0),
                     image(x.shape), y.shape[1]);
}

std::string forward_options(const Problem& problem) {
  if (problem.binding == Binding::inner_product) return inner_product_options(problem);
  return std::visit([&](const auto& layer) { return options(layer, problem); }, problem.layer);
}

/// A problem for the data's gradient, one for that of the weights, or both. `forward` has dy for its output.
std::string product_backward_options(const Problem& forward, const Gradients& gradients) {
  const auto& wanted = gradients.of_inputs;
  expressible(wanted[1] || !wanted[2]);
  std::string text;
  for (const size_t input : {0, 1}) {
    if (!wanted[input]) continue;
    Problem part = forward;
    part.inputs[input] = wanted[input];
    part.inputs[2] = input == 1 ? wanted[2] : std::nullopt;
    const std::string one = in_direction(
        std::holds_alternative<Gemm>(part.layer) ? inner_product_options(part) : forward_options(part),
        input == 0 ? "BWD_D" : "BWD_W");
    // The driver is named once.
    text += text.empty() ? one : one.substr(one.find(' '));
  }
  return text;
}

/// benchdnn states a gradient where it would state the tensor itself.
std::string backward_options(const Problem& problem) {
  const Gradients gradients = Gradients::in(problem);
  Problem forward = forward_problem(problem);
  forward.outputs = {gradients.of_outputs[0].value()};
  if (const auto* gemm = std::get_if<Gemm>(&forward.layer)) expressible(is_inner_product(*gemm, problem));
  if (signature_of(forward.layer).multiplies) return product_backward_options(forward, gradients);
  for (size_t i = 0; i < forward.inputs.size(); ++i) {
    const std::optional<Operand>& gradient = gradients.of_inputs[i];
    if (!gradient) continue;
    if (problem.port_of(problem.input(i)).is_unread) forward.inputs[i] = gradient;
    const bool follows_input = i == 0 && gradient->layout.any;
    expressible(gradient->dtype == forward.input(i).dtype &&
                (follows_input || stated_tag(*gradient) == stated_tag(forward.input(i))));
  }
  Operand& dy = forward.outputs[0];
  if (dy.layout.any && dy.shape == forward.input(0).shape) dy.layout = forward.input(0).layout;
  const std::string text = forward_options(forward);
  const bool has_weights =
      signature_of(forward.layer).family == Family::normalization || text.starts_with("--prelu");
  return in_direction(text, has_weights ? "BWD_DW" : "BWD_D");
}

}  // namespace

std::string benchdnn_command(const Problem& problem) {
  try {
    for (const Operand* operand : problem.operands()) expressible(element_count(operand->shape) > 0);
    std::string text = backward_in(problem) != nullptr ? backward_options(problem) : forward_options(problem);
    // Otherwise benchdnn refuses an order of axes that oneDNN has no name for.
    const auto is_permuted = [](const Operand* operand) {
      return operand->layout != Layout::row_major(operand->shape) && !operand->layout.any;
    };
    if (std::ranges::any_of(problem.operands(), is_permuted) || text.starts_with("--deconv"))
      text.insert(text.find(' '), " --allow-enum-tags-only=0");
    return "benchdnn " + text;
  } catch (const NotAvailable&) {
    return "";
  }
}

}  // namespace ulpbench::onednn

#include "harness/import/draft.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/suite/npy.h"
#include "reference/layers/gradients.h"
#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench::importing {
namespace {

DType dtype_of(const std::string& name) {
  const auto* const found = std::ranges::find(kDTypes, lower_case(name), &DTypeTraits::name);
  require(found != kDTypes.end(), "the type {:.20} is not supported", name);
  return found->dtype;
}

Dim mask_for(std::string_view stated, Dim axes, int channel_mask) {
  const std::string policy = lower_case(stated);
  if (!policy.empty() && std::isdigit(static_cast<unsigned char>(policy[0])) != 0) return to_integer(policy);
  if (policy == "common" || policy == "host_scalar") return 0;
  if (policy == "per_oc") return channel_mask;
  if (policy == "per_tensor") return (1 << axes) - 1;
  // A matrix has its inputs just before its outputs, and a filter just after.
  if (policy == "per_ocic")
    return channel_mask == 1 << (axes - 1) ? channel_mask | channel_mask >> 1
                                           : channel_mask | channel_mask << 1;
  constexpr std::string_view kPrefix = "per_dim_";
  require(policy.starts_with(kPrefix) && policy.size() > kPrefix.size(), "the policy {:.20} is not supported",
          policy);
  Dim mask = 0;
  for (const char digit : policy.substr(kPrefix.size())) mask |= Dim{1} << to_integer(std::string(1, digit));
  return mask;
}

/// The layout that oneDNN gives a post-op's operand, if the choice is left to it.
std::string tag_beside(const Layout& output, const Shape& operand) {
  if (rank(operand) - std::ranges::count(operand, 1) <= 1 || output.tag.empty()) return "abx";
  return output.any ? "any" : output.tag;
}

/// Without the kind of primitive in front, or the way to its gradient behind.
std::string_view bare_algorithm(std::string_view name) {
  for (const std::string_view prefix : {"eltwise_", "binary_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"_use_dst_for_bwd", "_dst", "_v2"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

Unary unary_for(std::string_view name, float alpha, float beta) {
  using enum Unary::Op;
  const auto with = [&](Unary::Op op) {
    Unary unary(op);
    unary.alpha = alpha;
    unary.beta = beta;
    return unary;
  };
  if (name == "relu") return with(alpha == 0 ? relu : leaky_relu);
  if (name == "clip" || name == "bounded_relu" || name == "brelu") {
    Unary unary(clip);
    unary.min = name == "clip" ? alpha : 0;
    unary.max = name == "clip" ? beta : alpha;
    return unary;
  }
  if (name == "gelu_erf" || name == "gelu_tanh") {
    Unary unary(gelu);
    if (name == "gelu_tanh") unary.approximate = Unary::Approximation::tanh;
    return unary;
  }
  // In oneDNN 2.x these two have no parameters, which it prints as 0.
  const bool is_bare = alpha == 0 && beta == 0;
  if (name == "soft_relu") return is_bare ? Unary(softplus) : with(softplus);
  // A log gives a sixth to six digits.
  const bool is_usual = is_bare || (std::abs(alpha * 6 - 1) < 1e-4 && beta == 0.5F);
  if (name == "hardswish") return is_usual ? Unary(hard_swish) : with(hard_swish);
  if (name == "linear") return with(affine);
  if (name == "pow") return with(power);
  if (name == "logistic") return Unary(sigmoid);
  if (name == "hardsigmoid") return with(hard_sigmoid);
  for (const Unary::Op op : {elu, swish, tanh, mish, abs, sqrt, exp, log, square, round}) {
    if (name == Unary(op).name()) return with(op);
  }
  reject("the algorithm {:.30} is not supported", name);
}

/// The tag for a tensor of this rank, in the letters a, b, c...
std::string plain_tag(std::string tag, Dim axes) {
  const size_t rest = tag.find('x');
  if (rest == std::string::npos || tag == "x") return tag;
  char next = 'c';
  for (const char c : folded(tag))
    next = c != 'x' && std::isalpha(static_cast<unsigned char>(c)) != 0
               ? std::max(next, static_cast<char>(c + 1))
               : next;
  std::string letters;
  for (Dim axis = next - 'a'; axis < axes; ++axis) letters += static_cast<char>('a' + axis);
  tag.replace(rest, 1, letters);
  // A tensor of fewer axes drops the letters that it lacks, with their blocks.
  std::string kept;
  for (const char c : tag) {
    if (std::tolower(static_cast<unsigned char>(c)) < 'a' + axes) {
      kept += c;
    } else {
      kept.erase(kept.find_last_not_of("0123456789") + 1);
    }
  }
  return kept;
}

}  // namespace

std::optional<Binary::Op> binary_named(std::string_view algorithm) {
  using enum Binary::Op;
  static const std::map<std::string_view, Binary::Op> ops = {
      {"add", add}, {"sub", sub},          {"mul", mul},    {"div", div},
      {"min", min}, {"max", max},          {"eq", equal},   {"ne", not_equal},
      {"lt", less}, {"le", less_or_equal}, {"gt", greater}, {"ge", greater_or_equal}};
  const auto found = ops.find(bare_algorithm(algorithm));
  return found != ops.end() ? std::optional(found->second) : std::nullopt;
}

Shape masked(Shape shape, Dim mask) {
  require(mask >= 0 && mask >> rank(shape) == 0, "the mask {} names an axis that {} lacks", mask, shape);
  for (Dim axis = 0; axis < rank(shape); ++axis) shape[axis] = (mask >> axis & 1) != 0 ? shape[axis] : 1;
  return shape;
}

const Memory& Draft::source(size_t index) const {
  require(!primitive.sources.empty(), "it has no source");
  return primitive.sources[std::min(index, primitive.sources.size() - 1)];
}

Operand Draft::operand(std::string name, const Memory& memory, const Shape& shape) {
  validate_shape(shape);
  const Dim groups = name == "input_1" ? weight_groups(test.problem().layer, 1) : 0;
  Operand result{{std::move(name), shape, dtype_of(memory.dtype)}};
  result.layout = memory.strides.empty() ? Layout::from_tag(plain_tag(memory.tag, rank(shape)), shape, groups)
                                         : Layout::from_strides(memory.strides, shape);
  return result;
}

void Draft::quantize(Operand& operand, std::string_view argument, const Shape& shape, int channel_mask,
                     const Axes& to_case) {
  for (const bool is_scale : {true, false}) {
    const auto& stated = is_scale ? primitive.scales : primitive.zero_points;
    const auto found = stated.find(argument);
    if (found == stated.end()) continue;
    ++parameters_taken_;
    const Parameter& parameter = found->second;
    // In a matmul both policies mean the last axis, whatever the argument.
    const bool is_matmul = primitive.kind == "matmul";
    Shape counts =
        masked(shape, mask_for(is_matmul && parameter.mask == "per_dim_1" ? "per_oc" : parameter.mask,
                               rank(shape), is_matmul ? 1 << (rank(shape) - 1) : channel_mask));
    require(parameter.groups.size() <= counts.size(), "groups {} do not fit {}", parameter.groups, shape);
    for (Dim back = 1; back <= rank(parameter.groups); ++back) {
      Dim& count = counts.end()[-back];
      const Dim group = parameter.groups.end()[-back];
      require(group > 0 && (count == 1 || count % group == 0), "groups {} do not fit {}", parameter.groups,
              shape);
      count = std::max<Dim>(count / group, 1);
    }
    counts = to_case(counts);
    const DType dtype =
        parameter.dtype.empty() ? (is_scale ? DType::f32 : DType::s32) : dtype_of(parameter.dtype);
    const Tensor tensor{operand.name + (is_scale ? "_scale" : "_zero_point"), counts, dtype,
                        Layout::row_major(counts)};
    (is_scale ? operand.scale : operand.zero_point) = tensor;
    if (parameter.value && element_count(counts) == 1)
      test.sources[tensor.name] = Values{dtype, {encode_stated(dtype, *parameter.value)}};
  }
}

Operand& Draft::add_input(const Memory& memory, const Shape& shape, std::string_view argument) {
  Operand& input = *test.problem().inputs.emplace_back(
      operand(fmt::format("input_{}", test.problem().inputs.size()), memory, shape));
  quantize(input, argument, shape, 2, std::identity());
  return input;
}

void Draft::add_weights(const Shape& shape, int channel_mask, const Axes& to_case, Dim swapped_axis) {
  validate_shape(shape);
  Memory memory = primitive.weights;
  require(memory.strides.empty() || to_case(shape) == shape,
          "strides on grouped or transposed weights are not supported");
  if (memory.tag != "any" && memory.strides.empty()) {
    memory.tag = Layout::from_tag(plain_tag(memory.tag, rank(shape)), shape).tag;
    if (swapped_axis >= 0) memory.tag = with_axes_swapped(memory.tag, swapped_axis);
  }
  quantize(add_input(memory, to_case(shape)), "wei", shape, channel_mask, to_case);
}

void Draft::add_bias(const Shape& shape) {
  if (!primitive.bias) return;
  Memory memory = *primitive.bias;
  if (memory.tag == "any") memory.tag = "abx";
  add_input(memory, shape);
}

void Draft::add_constant(const Memory& memory, const Shape& shape, double value) {
  test.sources[add_input(memory, shape).name] = Fill{.kind = Fill::Kind::constant, .value = value};
}

void Draft::add_output(const std::optional<Shape>& shape) {
  Problem& problem = test.problem();
  const Signature signature = signature_of(problem.layer);
  problem.inputs.resize(std::max(problem.inputs.size(), signature.inputs.size()));
  const Shape inferred = infer_shapes(problem.layer, problem.input_shapes())[0];
  require(shape.value_or(inferred) == inferred, "no padding gives the output {}", shape.value_or(inferred));
  Memory memory = primitive.destination;
  // Primitives that compute element by element give an output of any layout their source's.
  if (memory.tag == "any" && (signature.runs_in_place || primitive.kind == "binary") &&
      problem.binding != Binding::sum && problem.input(0).shape == inferred)
    memory = {memory.dtype, source().tag, source().strides};
  quantize(problem.outputs.emplace_back(operand("output_0", memory, inferred)), "dst", inferred, 2,
           std::identity());
}

void Draft::add_further_output(const Memory& memory) {
  Problem& problem = test.problem();
  const size_t index = problem.outputs.size();
  problem.outputs.push_back(operand(fmt::format("output_{}", index), memory,
                                    infer_shapes(problem.layer, problem.input_shapes())[index]));
}

PostOp& Draft::add_post_op(Binary::Op op, const Memory& memory, const Shape& shape) {
  std::vector<PostOp>& post_ops = test.problem().post_ops;
  post_ops.push_back({Binary{op}, operand(fmt::format("post_op_{}_input", post_ops.size()), memory, shape)});
  return post_ops.back();
}

void Draft::add_source_scale() {
  const auto found = primitive.scales.find("src");
  if (found == primitive.scales.end()) return;
  ++parameters_taken_;
  const Parameter& scale = found->second;
  require(mask_for(scale.mask, 2, 2) == 0, "a source scale that varies is not supported");
  PostOp& post_op = add_post_op(Binary::Op::mul, {}, {1});
  post_op.binding = Binding::source_scale;
  test.sources[post_op.input.value().name] =
      Values{DType::f32, {encode_stated(DType::f32, scale.value.value_or(0.5))}};
}

void Draft::state_parameter(const Operand& operand, std::optional<Tensor>& parameter, DType dtype,
                            double value) {
  const Shape single(operand.shape.size(), 1);
  parameter = Tensor{operand.name + (is_integer(dtype) ? "_zero_point" : "_scale"), single, dtype,
                     Layout::row_major(single)};
  test.sources[parameter->name] = Values{dtype, {encode_stated(dtype, value)}};
}

void Draft::state_scale(Operand& operand, double value) {
  require(std::isfinite(value) && value != 0, "a scale of {} is not supported", value);
  if (value != 1) state_parameter(operand, operand.scale, DType::f32, value);
}

Unary Draft::eltwise(std::string_view algorithm, double alpha, double beta) {
  const std::string_view name = bare_algorithm(algorithm);
  if (primitive.is_backward() && algorithm.find("_dst") != std::string_view::npos) {
    require(alpha >= 0 || (name != "relu" && name != "elu"),
            "with a negative alpha, the result of {} does not tell its gradient", name);
    changes.insert("a gradient that oneDNN takes from an eltwise's result is taken from its input");
  }
  if ((name == "soft_relu" || name == "hardswish") && alpha == 0 && beta == 0)
    changes.insert(fmt::format("{} without parameters becomes the usual function, as in oneDNN 2.x", name));
  return unary_for(name, static_cast<float>(alpha), static_cast<float>(beta));
}

void Draft::add_sum_post_op(const std::vector<std::string>& parts) {
  if (std::exchange(primitive.in_place, false)) changes.insert("with a sum post-op it does not run in place");
  const Memory earlier{parts.size() > 3 && parts[3] != "undef" ? parts[3] : primitive.destination.dtype};
  const Operand output = test.problem().output();
  PostOp& post_op = add_post_op(Binary::Op::add, earlier, output.shape);
  post_op.binding = Binding::sum;
  Operand& addend = post_op.input.value();
  // With any, a kernel could keep a copy, and would not be given new data.
  if (!output.layout.any) addend.layout = output.layout;
  if (parts.size() > 1) state_scale(addend, to_number(parts[1]));
  if (parts.size() > 2 && to_number(parts[2]) != 0)
    state_parameter(addend, addend.zero_point, DType::s32, to_number(parts[2]));
}

void Draft::add_stated_post_op(const std::vector<std::string>& parts) {
  const auto part = [&](size_t index, std::string_view otherwise) {
    return index < parts.size() ? parts[index] : std::string(otherwise);
  };
  const std::string algorithm = lower_case(parts[0]);
  const std::string_view name = bare_algorithm(algorithm);
  const Shape y = test.problem().output().shape;
  if (name == "sum") return add_sum_post_op(parts);
  // On a batched matmul, per_oc is the last axis for prelu but the second for a binary post-op.
  constexpr int kSecondAxis = 2;
  if (name == "prelu") {
    const int channels = primitive.kind == "matmul" ? 1 << (rank(y) - 1) : kSecondAxis;
    add_post_op(Binary::Op::prelu, {.tag = "axb"}, masked(y, mask_for(part(1, "0"), rank(y), channels)));
  } else if (const std::optional<Binary::Op> op = binary_named(name)) {
    Memory memory{part(1, "f32"), part(3, "any"), parts.size() > 4 ? to_dims(parts[4]) : Dims{}};
    const Shape shape = masked(y, mask_for(part(2, "0"), rank(y), kSecondAxis));
    if (memory.tag == "any") memory.tag = tag_beside(test.problem().output().layout, shape);
    add_post_op(*op, memory, shape);
  } else {
    require(!name.starts_with("dw"), "a fused depthwise convolution is not supported");
    require(name != "select", "select is supported only as a primitive of its own");
    std::vector<PostOp>& post_ops = test.problem().post_ops;
    post_ops.push_back({eltwise(name, to_number(part(1, "0")), to_number(part(2, "0")))});
    if (const double scale = to_number(part(3, "1")); scale != 1)
      post_ops.push_back({eltwise("linear", scale, 0)});
  }
}

void Draft::add_stated_post_ops() {
  if (primitive.post_ops.empty()) return;
  for (const std::string& entry : split_terms(primitive.post_ops))
    within("post-op", [&] { add_stated_post_op(split(entry, ':')); });
}

void Draft::turn_backward() {
  require(parameters_taken_ == 0, "a backward pass takes no scales or zero points");
  Problem& problem = test.problem();
  if (std::exchange(primitive.in_place, false)) changes.insert("a backward pass does not run in place");
  const auto& stated = primitive.input_gradients;
  const Operand& output = problem.output();
  Gradients gradients{
      {primitive.output_gradient ? operand(output.name, *primitive.output_gradient, output.shape) : output}};
  gradients.of_inputs.resize(problem.inputs.size());
  const Signature signature = signature_of(problem.layer);
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const std::optional<Operand>& input = problem.inputs[i];
    const Propagation others = i == 0 ? Propagation::backward_weights : Propagation::backward_data;
    // An input with a source is a constant, which the primitive does not have.
    if (!input || primitive.propagation == others || !signature.port(i).has_gradient() ||
        test.sources.contains(input->name))
      continue;
    gradients.of_inputs[i] = stated.contains(i) ? operand(input->name, stated.at(i), input->shape) : *input;
  }
  problem = validated(backward_problem(problem, std::move(gradients)));
}

void Draft::require_quantization_taken() const {
  require(parameters_taken_ == primitive.scales.size() + primitive.zero_points.size(),
          "a scale or zero point on that argument is not supported");
}

}  // namespace ulpbench::importing

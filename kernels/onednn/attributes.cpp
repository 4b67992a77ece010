#include "kernels/onednn/attributes.h"

#include <algorithm>
#include <limits>

namespace ulpbench::onednn {
namespace {

using dnnl::algorithm;

/// How a scale or zero point varies: a bit for each axis, and the group sizes along the last two.
struct Variation {
  int mask = 0;
  Dims groups;
};

Variation variation_of(const Quantized& each, const Tensor& parameter) {
  need(each.operand.block.empty(), "oneDNN takes no last block that is short");
  const Shape shape = each.in_primitive_axes(each.operand.shape);
  const Shape counts = each.in_primitive_axes(parameter.shape);
  Variation variation;
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    if (counts[axis] == 1) continue;
    variation.mask |= 1 << axis;
    if (counts[axis] == shape[axis]) continue;
    need(ULPBENCH_DNNL_AT_LEAST(3, 5) && each.argument != DNNL_ARG_DST && rank(shape) >= 2 &&
             axis >= rank(shape) - 2,
         "oneDNN does not take " + parameter.name + " in groups along that axis");
    variation.groups.resize(2, 1);
    variation.groups[axis - (rank(shape) - 2)] = shape[axis] / counts[axis];
  }
  // Axes of size 1 do not show that they vary, but oneDNN knows per-channel scales only by the full mask.
  int channels_above_one = 0;
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    if (shape[axis] > 1) channels_above_one |= each.per_channel_mask & (1 << axis);
  }
  if (variation.mask != 0 && variation.mask == channels_above_one) variation.mask = each.per_channel_mask;
  return variation;
}

Memory flat(const Tensor& parameter) {
  return Memory::of(parameter).reshaped({element_count(parameter.shape)});
}

std::vector<float> numbers_in(const Tensor& tensor) {
  need(tensor.dtype == DType::f32, "oneDNN takes " + tensor.name + " only as f32");
  const auto* first = reinterpret_cast<const float*>(tensor.data);
  return {first, first + element_count(tensor.shape)};
}

float single_number(const Tensor& tensor) {
  need(element_count(tensor.shape) == 1, "oneDNN takes " + tensor.name + " only as a single number");
  return numbers_in(tensor).front();
}

}  // namespace

int mask_of(const Shape& shape) {
  int mask = 0;
  for (Dim axis = 0; axis < rank(shape); ++axis) mask |= shape[axis] != 1 ? 1 << axis : 0;
  return mask;
}

std::optional<Eltwise> eltwise_for(const Unary& unary) {
  using Op = Unary::Op;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (unary.op) {
    case Op::relu: return {{algorithm::eltwise_relu}};
    case Op::leaky_relu: return {{algorithm::eltwise_relu, unary.alpha}};
    case Op::elu: return {{algorithm::eltwise_elu, unary.alpha}};
    case Op::gelu:
      return {{unary.approximate == Unary::Approximation::tanh ? algorithm::eltwise_gelu_tanh
                                                               : algorithm::eltwise_gelu_erf}};
    case Op::tanh: return {{algorithm::eltwise_tanh}};
    case Op::sigmoid: return {{algorithm::eltwise_logistic}};
    case Op::swish: return {{algorithm::eltwise_swish, unary.alpha}};
    case Op::mish: return {{algorithm::eltwise_mish}};
    // 2.x ignores the parameters of these two, and 3.x needs them.
    case Op::softplus:
    case Op::hard_swish: {
      const Unary usual(unary.op);
      if (!ULPBENCH_DNNL_AT_LEAST(3, 0) && (unary.alpha != usual.alpha || unary.beta != usual.beta))
        return std::nullopt;
      if (unary.op == Op::softplus) return {{algorithm::eltwise_soft_relu, unary.alpha}};
      return {{algorithm::eltwise_hardswish, unary.alpha, unary.beta}};
    }
    case Op::square: return {{algorithm::eltwise_square}};
    case Op::affine: return {{algorithm::eltwise_linear, unary.alpha, unary.beta}};
    case Op::power: return {{algorithm::eltwise_pow, unary.alpha, unary.beta}};
    case Op::hard_sigmoid:
      return kHardSigmoid ? std::optional(Eltwise{*kHardSigmoid, unary.alpha, unary.beta}) : std::nullopt;
    case Op::clip:
      return {{algorithm::eltwise_clip, unary.min.value_or(-kInfinity), unary.max.value_or(kInfinity)}};
    case Op::abs: return {{algorithm::eltwise_abs}};
    case Op::neg: return times(-1);
    case Op::sqrt: return {{algorithm::eltwise_sqrt}};
    case Op::exp: return {{algorithm::eltwise_exp}};
    case Op::log: return {{algorithm::eltwise_log}};
    case Op::reciprocal: return {{algorithm::eltwise_pow, 1, -1}};
    case Op::rsqrt: return {{algorithm::eltwise_pow, 1, -0.5F}};
    case Op::round: return {{algorithm::eltwise_round}};
    default: return std::nullopt;
  }
}

Eltwise required_eltwise(const Unary& unary) {
  const std::optional<Eltwise> eltwise = eltwise_for(unary);
  if (!eltwise) throw NotAvailable("this version of oneDNN has no such " + std::string(unary.name()));
  need(unary.op != Unary::Op::clip || eltwise->alpha <= eltwise->beta, "oneDNN's clip needs min <= max");
  return *eltwise;
}

Eltwise power_of(const Operand& exponent) { return {algorithm::eltwise_pow, 1, single_number(exponent)}; }

float scale_as_number(const Operand& operand, Program& program) {
  if (!operand.scale) return 1;
  program.mark_bound(*operand.scale);
  return single_number(*operand.scale);
}

void need_accumulator(Type source, Type weights, Type destination) {
  const auto is_any = [](Type type, std::initializer_list<DType> dtypes) {
    return std::ranges::any_of(dtypes, [&](DType dtype) { return type_for(dtype) == type; });
  };
  const auto involves = [&](std::initializer_list<DType> dtypes) {
    return is_any(source, dtypes) || is_any(weights, dtypes) || is_any(destination, dtypes);
  };
  bool exists = (source == Type::f32 && weights == Type::f32) || involves({DType::bf16}) ||
                (is_any(source, {DType::s8, DType::u8}) && weights == Type::s8);
  if (ULPBENCH_DNNL_AT_LEAST(3, 0)) {
    exists = exists || involves({DType::f16, DType::f8_e4m3, DType::f8_e5m2, DType::f4_e2m1}) ||
             (is_any(source, {DType::f32, DType::s8, DType::u8}) &&
              is_any(weights, {DType::s8, DType::u8, DType::s4, DType::u4}));
  } else {
    exists = exists || (source == Type::f16 && weights == Type::f16 && destination != Type::s32);
  }
  need(exists, "this version of oneDNN has no accumulator for these types");
}

std::optional<dnnl::algorithm> binary_for(Binary::Op op) {
  switch (op) {
    case Binary::Op::add: return algorithm::binary_add;
    case Binary::Op::sub: return algorithm::binary_sub;
    case Binary::Op::mul: return algorithm::binary_mul;
    case Binary::Op::div: return algorithm::binary_div;
    case Binary::Op::min: return algorithm::binary_min;
    case Binary::Op::max: return algorithm::binary_max;
    case Binary::Op::equal: return algorithm::binary_eq;
    case Binary::Op::less: return algorithm::binary_lt;
    case Binary::Op::less_or_equal: return algorithm::binary_le;
    case Binary::Op::greater: return algorithm::binary_gt;
    case Binary::Op::greater_or_equal: return algorithm::binary_ge;
    case Binary::Op::not_equal: return algorithm::binary_ne;
    // These are right only on 0 and 1.
    case Binary::Op::logical_and: return algorithm::binary_min;
    case Binary::Op::logical_or: return algorithm::binary_max;
    case Binary::Op::logical_xor: return algorithm::binary_ne;
    default: return std::nullopt;
  }
}

dnnl::algorithm required_binary(const Binary& binary, bool on_bools) {
  const std::optional<algorithm> found = binary_for(binary.op);
  if (!found) throw NotAvailable("oneDNN has no " + std::string(binary.name()));
  need(on_bools || !binary.takes_truth(), "oneDNN has logic only on bool tensors");
  return *found;
}

template <class... Args>
void Attributes::note(std::string_view method, const Args&... arguments) {
  Script* const script = program_.script;
  if (script == nullptr) return;
  const bool appends = method.starts_with("append");
  if (appends && post_ops_name_.empty()) post_ops_name_ = script->declare("dnnl::post_ops", "ops");
  script->call(appends ? post_ops_name_ : attr_.name, method, arguments...);
}

Attributes::Attributes(Program& program) : program_(program) {
  if (program.script != nullptr) attr_.name = program.script->declare("dnnl::primitive_attr", "attr");
  // The harness's scratch memory is guarded and poisoned; the library's own is not.
  attr_.attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  note("set_scratchpad_mode", Script::Verbatim{"dnnl::scratchpad_mode::user"});
}

void Attributes::bind_accumulation_mode() {
  const Accumulation mode = program_.problem.arithmetic.accumulation;
  if (mode == Accumulation::strict) return;
#if ULPBENCH_DNNL_AT_LEAST(3, 4)
  using enum dnnl::accumulation_mode;
  attr_.attr.set_accumulation_mode(
      std::array{strict, relaxed, any, f32, s32, f16}.at(static_cast<size_t>(mode)));
  note("set_accumulation_mode",
       Script::Verbatim{
           fmt::format("dnnl::accumulation_mode::{}", kAccumulationNames.at(static_cast<size_t>(mode)))});
#else
  throw NotAvailable("this version of oneDNN has no accumulation modes");
#endif
}

void Attributes::bind_math_mode([[maybe_unused]] bool integer_weights) {
  std::optional mode = dnnl::fpmath_mode::strict;
  if (program_.problem.math == Math::bf16) mode = dnnl::fpmath_mode::bf16;
  if (program_.problem.math == Math::f16) mode = dnnl::fpmath_mode::f16;
  if (program_.problem.math == Math::tf32) mode = kTf32Mode;
  if (!mode) throw NotAvailable("this version of oneDNN has no tf32 math mode");
#if ULPBENCH_DNNL_AT_LEAST(3, 5)
  attr_.attr.set_fpmath_mode(*mode, integer_weights);
  note("set_fpmath_mode", *mode, integer_weights);
#else
  attr_.attr.set_fpmath_mode(*mode);
  note("set_fpmath_mode", *mode);
#endif
}

#if ULPBENCH_DNNL_AT_LEAST(3, 0)

void Attributes::bind_scale(const Quantized& each) {
  if (!each.operand.scale) return;
  const Tensor& scale = *each.operand.scale;
  const Variation variation = variation_of(each, scale);
#if ULPBENCH_DNNL_AT_LEAST(3, 5)
  const Type type = required_type(scale.dtype);
  try {
    attr_.attr.set_scales(each.argument, variation.mask, variation.groups, type);
  } catch (const dnnl::error&) {
    need(scale.dtype == DType::f32,
         fmt::format("oneDNN does not take {} as {}", scale.name, name_of(scale.dtype)));
    throw;
  }
  note("set_scales", Script::argument(each.argument), variation.mask, variation.groups, type);
#else
  need(scale.dtype == DType::f32, "this version of oneDNN takes scales only as f32");
  attr_.attr.set_scales_mask(each.argument, variation.mask);
  note("set_scales_mask", Script::argument(each.argument), variation.mask);
#endif
  arguments_[DNNL_ARG_ATTR_SCALES | each.argument] = flat(scale);
  program_.mark_bound(scale);
}

bool Attributes::bind_contraction(const Quantized& source, const Quantized& weights, int /*channel_axis*/) {
  bind_math_mode(!is_integer(source.operand.dtype) && is_integer(weights.operand.dtype));
  for (const Quantized& each : {source, weights}) {
    bind_scale(each);
    bind_zero_point(each);
  }
  return true;
}

void Attributes::bind_conversion(const Operand& source, const Quantized& destination) {
  const Quantized from{DNNL_ARG_SRC, source, destination.in_primitive_axes};
  bind_scale(from);
  bind_zero_point(from);
  bind_output(destination);
}

void Attributes::bind_source_scale(int argument, const Operand& source) { bind_scale({argument, source}); }

void Attributes::bind_output(const Quantized& output) {
  bind_scale(output);
  bind_zero_point(output);
}

#else

// 2.x has one output scale in place of a scale on each argument, and applies it after adding the bias.
bool Attributes::bind_contraction(const Quantized& source, const Quantized& weights, int channel_axis) {
  bind_math_mode();
  bind_zero_point(source);
  bind_zero_point(weights);
  if (!source.operand.scale && !weights.operand.scale) return true;
  std::vector<float> scales = {1};
  if (const auto& scale = weights.operand.scale) {
    const Variation variation = variation_of(weights, *scale);
    need(variation.mask == 0 || variation.mask == weights.per_channel_mask,
         "this version of oneDNN takes weight scales only for each output channel");
    scales = numbers_in(*scale);
    program_.mark_bound(*scale);
  }
  if (const auto& scale = source.operand.scale) {
    for (float& each : scales) each *= single_number(*scale);
    program_.mark_bound(*scale);
  }
  const int mask = scales.size() > 1 ? 1 << channel_axis : 0;
  attr_.attr.set_output_scales(mask, scales);
  note("set_output_scales", mask, scales);
  return false;
}

void Attributes::bind_conversion(const Operand& source, const Quantized& destination) {
  const Quantized from{DNNL_ARG_SRC, source, destination.in_primitive_axes};
  bind_zero_point(from);
  bind_zero_point(destination);
  const auto& multiplier = source.scale;
  const auto& divisor = destination.operand.scale;
  if (!multiplier && !divisor) return;
  need(!divisor || post_ops_.len() == 0, "this version of oneDNN has its one scale before the post-ops");
  const int from_mask = multiplier ? variation_of(from, *multiplier).mask : 0;
  const int to_mask = divisor ? variation_of(destination, *divisor).mask : 0;
  need(from_mask == 0 || to_mask == 0 || from_mask == to_mask, "this version of oneDNN has only one scale");
  const std::vector<float> above = multiplier ? numbers_in(*multiplier) : std::vector<float>{1};
  const std::vector<float> below = divisor ? numbers_in(*divisor) : std::vector<float>{1};
  std::vector<float> scales(std::max(above.size(), below.size()));
  for (size_t i = 0; i < scales.size(); ++i) scales[i] = above[i % above.size()] / below[i % below.size()];
  attr_.attr.set_output_scales(from_mask | to_mask, scales);
  note("set_output_scales", from_mask | to_mask, scales);
  if (multiplier) program_.mark_bound(*multiplier);
  if (divisor) program_.mark_bound(*divisor);
}

void Attributes::bind_source_scale(int argument, const Operand& source) {
  if (!source.scale || (argument != DNNL_ARG_SRC_0 && argument != DNNL_ARG_SRC_1)) return;
  const std::vector scales = {single_number(*source.scale)};
  attr_.attr.set_scales(argument, 0, scales);
  note("set_scales", Script::argument(argument), 0, scales);
  program_.mark_bound(*source.scale);
}

void Attributes::bind_output(const Quantized& output) {
  if (const auto& scale = output.operand.scale) {
    append(times(1 / single_number(*scale)));
    program_.mark_bound(*scale);
  }
  bind_zero_point(output);
}

#endif

void Attributes::bind_zero_point(const Quantized& each) {
  if (!each.operand.zero_point) return;
  const Tensor& zero_point = *each.operand.zero_point;
  const Variation variation = variation_of(each, zero_point);
#if ULPBENCH_DNNL_AT_LEAST(3, 5)
  const Type type = required_type(zero_point.dtype);
  attr_.attr.set_zero_points(each.argument, variation.mask, variation.groups, type);
  note("set_zero_points", Script::argument(each.argument), variation.mask, variation.groups, type);
#else
  need(zero_point.dtype == DType::s32, "this version of oneDNN takes zero points only as s32");
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  attr_.attr.set_zero_points_mask(each.argument, variation.mask);
  note("set_zero_points_mask", Script::argument(each.argument), variation.mask);
#else
  attr_.attr.set_zero_points(each.argument, variation.mask, {DNNL_RUNTIME_S32_VAL});
  note("set_zero_points", Script::argument(each.argument), variation.mask,
       Script::Verbatim{"{DNNL_RUNTIME_S32_VAL}"});
#endif
#endif
  arguments_[DNNL_ARG_ATTR_ZERO_POINTS | each.argument] = flat(zero_point);
  program_.mark_bound(zero_point);
}

void Attributes::append(const Eltwise& eltwise) {
#if ULPBENCH_DNNL_AT_LEAST(3, 0)
  post_ops_.append_eltwise(eltwise.algorithm, eltwise.alpha, eltwise.beta);
  note("append_eltwise", eltwise.algorithm, eltwise.alpha, eltwise.beta);
#else
  post_ops_.append_eltwise(1, eltwise.algorithm, eltwise.alpha, eltwise.beta);
  note("append_eltwise", 1, eltwise.algorithm, eltwise.alpha, eltwise.beta);
#endif
}

void Attributes::append(dnnl::algorithm binary, const Memory& operand) {
  arguments_[DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops_.len()) | DNNL_ARG_SRC_1] = operand;
  // A row-major operand beside a channels-last output would send these to a reference implementation.
  const Desc desc = is_contraction(program_.problem.layer) ? operand.requested() : operand.desc;
  post_ops_.append_binary(binary, desc);
  note("append_binary", binary, desc);
}

void Attributes::append_sum(const Operand& addend) {
  const DType stored = program_.problem.output().dtype;
  const auto is_byte = [](DType dtype) { return dtype == DType::s8 || dtype == DType::u8; };
  need(addend.dtype == stored || (is_byte(addend.dtype) && is_byte(stored)),
       "oneDNN's sum post-op takes the output's type");
  int32_t zero_point = 0;
  if (const auto& stated = addend.zero_point) {
    need(stated->dtype == DType::s32 && element_count(stated->shape) == 1,
         "oneDNN's sum post-op takes one s32 zero point");
    zero_point = *reinterpret_cast<const int32_t*>(stated->data);
    program_.mark_bound(*stated);
  }
  const float scale = scale_as_number(addend, program_);
  const Type type = addend.dtype == stored ? Type::undef : required_type(addend.dtype);
  post_ops_.append_sum(scale, zero_point, type);
  note("append_sum", scale, zero_point, type);
  Tensor bits = addend;
  bits.dtype = stored;
  arguments_[DNNL_ARG_DST] = Memory::of(bits);
}

void Attributes::append_prelu(const Operand& slopes, const Shape& shape) {
  need(ULPBENCH_DNNL_AT_LEAST(3, 0) || std::holds_alternative<Conv>(program_.problem.layer),
       "this version of oneDNN has a prelu post-op only on conv");
  // The slopes have no descriptor: they are f32, in channels-last order.
  Dims order = resolve_axes({}, rank(shape));
  if (rank(shape) > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const Memory stored = Memory::of(slopes).reshaped(shape).permuted(order);
  need(stored.desc == row_major_desc(stored.dims(), Type::f32),
       "oneDNN's prelu post-op takes only dense f32 slopes, with the channels last");
  arguments_[DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops_.len()) | DNNL_ARG_WEIGHTS] =
      stored.reshaped({element_count(shape)});
  post_ops_.append_prelu(mask_of(shape));
  note("append_prelu", mask_of(shape));
}

void Attributes::append_post_ops(const std::function<Shape(const Shape&)>& in_primitive_axes) {
  constexpr int kMostPostOps = 32;
  const Problem& problem = program_.problem;
  bind_accumulation_mode();
  need(post_ops_.len() + std::ssize(problem.post_ops) < kMostPostOps, "oneDNN takes at most 32 post-ops");
  for (const PostOp& post_op : problem.post_ops) {
    if (const auto* unary = std::get_if<Unary>(&post_op.layer)) {
      append(required_eltwise(*unary));
      continue;
    }
    const Binary::Op op = std::get<Binary>(post_op.layer).op;
    const Operand& operand = post_op.input.value();
    const Shape shape = in_primitive_axes(with_rank(operand.shape, rank(problem.output().shape)));
    if (post_op.binding == Binding::sum) {
      append_sum(operand);
    } else if (post_op.binding == Binding::source_scale) {
      need(std::holds_alternative<Softmax>(problem.layer) ||
               signature_of(problem.layer).family == Family::normalization,
           "oneDNN multiplies only the result of a normalization by its source scale");
      need(ULPBENCH_DNNL_AT_LEAST(3, 0), "this version of oneDNN has no source scale there");
      bind_source_scale(DNNL_ARG_SRC,
                        {static_cast<const Tensor&>(operand), static_cast<const Tensor&>(operand)});
    } else if (op == Binary::Op::pow) {
      append(power_of(operand));
    } else if (op == Binary::Op::prelu) {
      append_prelu(operand, shape);
    } else {
      append(required_binary(op), Memory::of(operand).reshaped(shape));
    }
  }
}

const Attr& Attributes::get() {
  attr_.attr.set_post_ops(post_ops_);
  if (post_ops_.len() > 0) note("set_post_ops", Script::Verbatim{post_ops_name_});
  return attr_;
}

Arguments Attributes::with(Arguments inputs) const {
  inputs.insert(arguments_.begin(), arguments_.end());
  return inputs;
}

}  // namespace ulpbench::onednn

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

using Flags = dnnl::normalization_flags;

/// Scales, shifts and statistics have no descriptor of their own: they are dense vectors.
Memory dense_vector(const Operand& operand, Dim count, DType dtype = DType::f32) {
  const std::string reason = fmt::format("oneDNN takes {} only as dense {}, with one value for each channel",
                                         operand.name, name_of(dtype));
  need(element_count(operand.shape) == count, reason);
  Memory vector = Memory::of(operand).reshaped({count});
  need(operand.dtype == dtype && vector.desc == row_major_desc({count}, type_of(vector.desc)), reason);
  return vector;
}

// Only layer normalization takes a scale and a shift of another type than f32.
#if ULPBENCH_DNNL_AT_LEAST(3, 4)
#define ULPBENCH_AFTER_SCALE_TYPE(scale, epsilon) type_of((scale).desc), (epsilon)
#else
#define ULPBENCH_AFTER_SCALE_TYPE(scale, epsilon) (epsilon)
#endif

void bind_output_scale(Attributes& attributes, const Problem& problem) {
  need(!problem.input(0).quantized(),
       "oneDNN multiplies the result of a normalization by its source scale, not the source");
  attributes.bind_conversion(problem.input(0), {DNNL_ARG_DST, problem.output()});
}

void need_image(const Memory& x) {
  need(rank(x.dims()) <= 5, "oneDNN normalizes tensors of at most five axes");
}

/// Mean and InvStdDev. oneDNN gives the variance, so further primitives finish the second.
void add_statistics_outputs(const LayerNorm& norm, const Memory& mean, const Memory& variance,
                            Program& program) {
  constexpr auto kHelper = Program::Role::helper;
  program.add_copy(mean, program.output(1).reshaped(mean.dims()), kHelper);
  if (program.problem.outputs.size() < 3) return;
  add_eltwise({dnnl::algorithm::eltwise_linear, 1, norm.epsilon}, variance, variance, program, kHelper);
  add_eltwise({dnnl::algorithm::eltwise_pow, 1, -0.5F}, variance, variance, program, kHelper);
  program.add_copy(variance, program.output(2).reshaped(variance.dims()), kHelper);
}

}  // namespace

void add_softmax(dnnl::algorithm algorithm, Dim axis, const Memory& x, const Memory& y,
                 Attributes& attributes, Program& program) {
  program.add(describe<SoftmaxPrimitive>(attributes.get(), kInference, algorithm, x.desc, y.desc,
                                         static_cast<int>(axis)),
              attributes.with({{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
}

void build(const Softmax& softmax, Program& program) {
  const Operand& x = program.problem.input(0);
  Attributes attributes(program);
  bind_output_scale(attributes, program.problem);
  add_softmax(softmax.log ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate,
              resolve_axis(softmax.axis, rank(x.shape)), program.input(0), program.output(), attributes,
              program);
}

void build(const LayerNorm& norm, Program& program) {
  const Problem& problem = program.problem;
  need(!norm.rms || kRmsNormFlag.has_value(), "this version of oneDNN has no rms_norm");
  // oneDNN normalizes the last axis, so the normalized ones must be able to join into one.
  const Shape& shape = problem.input(0).shape;
  const Dim axis = resolve_axis(norm.axis, rank(shape));
  const Shape normalized = sub_shape(shape, axis, rank(shape));
  const Shape rows = with_rank(sub_shape(shape, 0, axis), 1);
  Shape joined = rows;
  joined.push_back(element_count(normalized));
  const Memory x = program.input(0).reshaped(joined);
  const Memory y = program.output().reshaped(joined);
  need_image(x);

  Flags flags = Flags::use_scale;
  if (norm.rms) flags |= kRmsNormFlag.value_or(Flags::none);
  Arguments inputs = {{DNNL_ARG_SRC, x}};
  for (size_t i = 1; i < problem.inputs.size() && problem.inputs[i]; ++i) {
    need(broadcasts_to(problem.input(i).shape, with_rank(normalized, rank(shape))),
         "oneDNN takes one scale and one bias for all rows");
    inputs[i == 1 ? DNNL_ARG_SCALE : DNNL_ARG_SHIFT] = dense_vector(
        problem.input(i), joined.back(), ULPBENCH_DNNL_AT_LEAST(3, 4) ? problem.input(1).dtype : DType::f32);
    if (i == 2) flags |= Flags::use_shift;
  }
  Attributes attributes(program);
  if (ULPBENCH_DNNL_AT_LEAST(3, 0)) bind_output_scale(attributes, problem);
  using Primitive = dnnl::layer_normalization_forward;
  if (problem.outputs.size() == 1) {
    return program.add(
        describe<Primitive>(attributes.get(), kInference, ULPBENCH_AND_DESTINATION(x.desc, y.desc),
                            ULPBENCH_AFTER_SCALE_TYPE(inputs.at(DNNL_ARG_SCALE), norm.epsilon), flags),
        attributes.with(inputs), {{DNNL_ARG_DST, y}});
  }
  const Memory mean = program.scratch(rows);
  const Memory variance = program.scratch(rows);
  program.add(describe<Primitive>(attributes.get(), dnnl::prop_kind::forward_training,
                                  ULPBENCH_AND_DESTINATION(x.desc, y.desc), mean.desc,
                                  ULPBENCH_AFTER_SCALE_TYPE(inputs.at(DNNL_ARG_SCALE), norm.epsilon), flags),
              attributes.with(inputs),
              {{DNNL_ARG_DST, y}, {DNNL_ARG_MEAN, mean}, {DNNL_ARG_VARIANCE, variance}});
  add_statistics_outputs(norm, mean, variance, program);
}

void build([[maybe_unused]] const GroupNorm& norm, [[maybe_unused]] Program& program) {
#if ULPBENCH_DNNL_AT_LEAST(3, 3)
  const Problem& problem = program.problem;
  const Memory x = program.input(0);
  const Memory y = program.output();
  const Dim channels = x.dims()[1];
  need_image(x);
  need(channels > 0, "oneDNN's group_norm needs a channel");
  Attributes attributes(program);
  bind_output_scale(attributes, problem);
  program.add(describe<dnnl::group_normalization_forward>(attributes.get(), kInference, x.desc, y.desc,
                                                          norm.groups(x.dims()), norm.epsilon,
                                                          Flags::use_scale | Flags::use_shift),
              attributes.with({{DNNL_ARG_SRC, x},
                               {DNNL_ARG_SCALE, dense_vector(problem.input(1), channels)},
                               {DNNL_ARG_SHIFT, dense_vector(problem.input(2), channels)}}),
              {{DNNL_ARG_DST, y}});
#else
  throw NotAvailable("this version of oneDNN has no group or instance norm");
#endif
}

void build(const BatchNorm& norm, Program& program) {
  const Memory x = program.input(0);
  const Memory y = program.output();
  need_image(x);
  Arguments inputs = {{DNNL_ARG_SRC, x}};
  size_t index = 1;
  for (const int argument : {DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE}) {
    inputs[argument] = dense_vector(program.problem.input(index++), x.dims()[1]);
  }
  program.add(describe<dnnl::batch_normalization_forward>(
                  Attributes(program).get(), kInference, ULPBENCH_AND_DESTINATION(x.desc, y.desc),
                  norm.epsilon, Flags::use_global_stats | Flags::use_scale | Flags::use_shift),
              inputs, {{DNNL_ARG_DST, y}});
}

void build(const Lrn& lrn, Program& program) {
  need(lrn.size % 2 == 1, "oneDNN's lrn has no window of even size");
  need(!program.problem.in_place, "oneDNN's lrn does not run in place");
  const Memory x = program.input(0);
  const Memory y = program.output();
  need_image(x);
  program.add(describe<dnnl::lrn_forward>(
                  Attributes(program).get(), kInference, dnnl::algorithm::lrn_across_channels,
                  ULPBENCH_AND_DESTINATION(x.desc, y.desc), lrn.size, lrn.alpha, lrn.beta, lrn.bias),
              {{DNNL_ARG_SRC, x}}, {{DNNL_ARG_DST, y}});
}

}  // namespace ulpbench::onednn

#include "kernels/onednn/layers.h"

namespace ulpbench::onednn {
namespace {

using Flags = dnnl::normalization_flags;
constexpr auto kAllGradients = dnnl::prop_kind::backward;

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
#define ULPBENCH_AFTER_SCALE_TYPES(gradient, scale, epsilon) \
  type_of((gradient).desc), type_of((scale).desc), (epsilon)
#else
#define ULPBENCH_AFTER_SCALE_TYPE(scale, epsilon) (epsilon)
#define ULPBENCH_AFTER_SCALE_TYPES(gradient, scale, epsilon) (epsilon)
#endif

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

/// running = momentum * given + (1 - momentum) * batch. It overwrites the batch's statistic.
void add_running_average(float momentum, const Memory& given, const Memory& batch, const Memory& running,
                         Program& program) {
  constexpr auto kHelper = Program::Role::helper;
  const Memory kept = program.scratch(batch.dims());
  program.add_copy(given, kept, kHelper);
  add_eltwise(times(momentum), kept, kept, program, kHelper);
  add_eltwise(times(1 - momentum), batch, batch, program, kHelper);
  program.add(describe<dnnl::binary>(Attributes(program).get(), dnnl::algorithm::binary_add, batch.desc,
                                     kept.desc, batch.desc),
              {{DNNL_ARG_SRC_0, batch}, {DNNL_ARG_SRC_1, kept}}, {{DNNL_ARG_DST, batch}}, kHelper);
  program.add_copy(batch, running, kHelper);
}

/// oneDNN normalizes the last axis, so the normalized ones must be able to join into one.
struct JoinedRows {
  JoinedRows(const LayerNorm& norm, const Problem& problem) {
    need(!norm.rms || kRmsNormFlag.has_value(), "this version of oneDNN has no rms_norm");
    const Shape& x = problem.input(0).shape;
    const Dim axis = resolve_axis(norm.axis, rank(x));
    const Shape normalized = sub_shape(x, axis, rank(x));
    shape = rows = with_rank(sub_shape(x, 0, axis), 1);
    shape.push_back(element_count(normalized));
    if (norm.rms) flags |= kRmsNormFlag.value_or(Flags::none);
    for (size_t i = 1; i < (norm.rms ? 2 : 3) && problem.inputs[i]; ++i) {
      need(broadcasts_to(problem.input(i).shape, with_rank(normalized, rank(x))),
           "oneDNN takes one scale and one bias for all rows");
      weights[i == 1 ? DNNL_ARG_SCALE : DNNL_ARG_SHIFT] =
          dense_vector(problem.input(i), shape.back(), weight_type(problem.input(1)));
      if (i == 2) flags |= Flags::use_shift;
    }
  }

  static DType weight_type(const Operand& stated) {
    return ULPBENCH_DNNL_AT_LEAST(3, 4) ? stated.dtype : DType::f32;
  }

  Shape rows;
  Shape shape;
  Flags flags = Flags::use_scale;
  Arguments weights;
};

Arguments channel_weights(const Problem& problem) {
  const Dim channels = problem.input(0).shape[1];
  return {{DNNL_ARG_SCALE, dense_vector(problem.input(1), channels)},
          {DNNL_ARG_SHIFT, dense_vector(problem.input(2), channels)}};
}

Arguments given_statistics(const Problem& problem) {
  const Dim channels = problem.input(0).shape[1];
  return {{DNNL_ARG_MEAN, dense_vector(problem.input(BatchNorm::kMean), channels)},
          {DNNL_ARG_VARIANCE, dense_vector(problem.input(BatchNorm::kVariance), channels)}};
}

Arguments scratch_statistics(const Shape& shape, Program& program) {
  return {{DNNL_ARG_MEAN, program.scratch(shape)}, {DNNL_ARG_VARIANCE, program.scratch(shape)}};
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(second.begin(), second.end());
  return first;
}

Flags batch_norm_flags(const BatchNorm& norm) {
  return Flags::use_scale | Flags::use_shift | (norm.training_mode ? Flags::none : Flags::use_global_stats);
}

/// What the backward primitives of the norms have in common.
struct NormBackward {
  NormBackward(const BackwardPass& pass, const Shape& shape, Arguments scale_and_shift,
               DType gradient_type = DType::f32)
      : program(pass.program), attr(Attributes(program).get()), weights(std::move(scale_and_shift)) {
    const BackwardPass::Flow flow = pass.flow();
    x = flow.x.reshaped(shape);
    dy = flow.dy.reshaped(shape);
    dx = flow.dx.reshaped(shape);
    need_image(x);
    // With a scale, oneDNN 3 refuses backward_data, or asks for these gradients all the same.
    for (const auto& [argument, vector] : weights) {
      const size_t input = argument == DNNL_ARG_SCALE ? 1 : 2;
      weight_gradients[input == 1 ? DNNL_ARG_DIFF_SCALE : DNNL_ARG_DIFF_SHIFT] =
          pass.wants(input) ? dense_vector(pass.gradient(input), vector.dims()[0], gradient_type)
                            : program.scratch(vector.dims(), required_type(gradient_type));
    }
  }

  /// Returns the statistics that the forward pass leaves.
  [[nodiscard]] Arguments add_forward(const Description& forward, const Shape& of_statistics) const {
    Arguments statistics = scratch_statistics(of_statistics, program);
    program.add(forward, weights + Arguments{{DNNL_ARG_SRC, x}},
                statistics + Arguments{{DNNL_ARG_DST, program.scratch(x.requested())}},
                Program::Role::forward);
    return statistics;
  }

  void add(const Description& backward, const Arguments& statistics) const {
    program.add(backward, weights + statistics + Arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}},
                weight_gradients + Arguments{{DNNL_ARG_DIFF_SRC, dx}});
  }

  Program& program;
  Attr attr;
  Arguments weights;
  Arguments weight_gradients;
  Memory x;
  Memory dy;
  Memory dx;
};

}  // namespace

void bind_post_ops_and_scale(Attributes& attributes, const Problem& problem) {
  need(!problem.input(0).quantized(),
       "oneDNN multiplies the result of a normalization by its source scale, not the source");
  attributes.append_post_ops();
  attributes.bind_conversion(problem.input(0), {DNNL_ARG_DST, problem.output()});
}

void build(const LayerNorm& norm, Program& program) {
  const Problem& problem = program.problem;
  const auto [rows, shape, flags, weights] = JoinedRows(norm, problem);
  const Memory x = program.input(0).reshaped(shape);
  const Memory y = program.output().reshaped(shape);
  need_image(x);
  const Arguments inputs = weights + Arguments{{DNNL_ARG_SRC, x}};
  Attributes attributes(program);
  need(problem.post_ops.empty() || (ULPBENCH_DNNL_AT_LEAST(3, 0) && shape == problem.output().shape),
       "oneDNN takes post-ops on layer_norm only from version 3, and over one last axis");
  if (ULPBENCH_DNNL_AT_LEAST(3, 0)) bind_post_ops_and_scale(attributes, problem);
  using Primitive = dnnl::layer_normalization_forward;
  if (problem.outputs.size() == 1) {
    return program.add(
        describe<Primitive>(attributes.get(), kInference, ULPBENCH_AND_DESTINATION(x.desc, y.desc),
                            ULPBENCH_AFTER_SCALE_TYPE(inputs.at(DNNL_ARG_SCALE), norm.epsilon), flags),
        attributes.with(inputs), {{DNNL_ARG_DST, y}});
  }
  const Memory mean = program.scratch(rows);
  const Memory variance = program.scratch(rows);
  program.add(
      describe<Primitive>(attributes.get(), kTraining, ULPBENCH_AND_DESTINATION(x.desc, y.desc), mean.desc,
                          ULPBENCH_AFTER_SCALE_TYPE(inputs.at(DNNL_ARG_SCALE), norm.epsilon), flags),
      attributes.with(inputs), {{DNNL_ARG_DST, y}, {DNNL_ARG_MEAN, mean}, {DNNL_ARG_VARIANCE, variance}});
  add_statistics_outputs(norm, mean, variance, program);
}

void build([[maybe_unused]] const GroupNorm& norm, [[maybe_unused]] Program& program) {
#if ULPBENCH_DNNL_AT_LEAST(3, 3)
  const Problem& problem = program.problem;
  const Memory x = program.input(0);
  const Memory y = program.output();
  need_image(x);
  need(x.dims()[1] > 0, "oneDNN's group_norm needs a channel");
  Attributes attributes(program);
  bind_post_ops_and_scale(attributes, problem);
  program.add(describe<dnnl::group_normalization_forward>(attributes.get(), kInference, x.desc, y.desc,
                                                          norm.groups(x.dims()), norm.epsilon,
                                                          Flags::use_scale | Flags::use_shift),
              attributes.with(channel_weights(problem) + Arguments{{DNNL_ARG_SRC, x}}), {{DNNL_ARG_DST, y}});
#else
  throw NotAvailable("this version of oneDNN has no group or instance norm");
#endif
}

void build(const BatchNorm& norm, Program& program) {
  const Memory x = program.input(0);
  const Memory y = program.output();
  need_image(x);
  const Problem& problem = program.problem;
  const Arguments inputs = channel_weights(problem) + Arguments{{DNNL_ARG_SRC, x}};
  // Training has a flag in place of post-ops, since the backward pass must know of the relu.
  const bool fuses_relu =
      norm.training_mode && problem.post_ops.size() == 1 && problem.post_ops[0].name() == "relu";
  const bool trains =
      norm.training_mode && (fuses_relu || problem.post_ops.empty() || problem.outputs.size() > 1);
  Attributes attributes(program);
  if (!fuses_relu) attributes.append_post_ops();
  const auto description = describe<dnnl::batch_normalization_forward>(
      attributes.get(), trains ? kTraining : kInference, ULPBENCH_AND_DESTINATION(x.desc, y.desc),
      norm.epsilon, batch_norm_flags(norm) | (fuses_relu ? Flags::fuse_norm_relu : Flags::none));
  if (!trains) {
    return program.add(description,
                       attributes.with(norm.training_mode ? inputs : inputs + given_statistics(problem)),
                       {{DNNL_ARG_DST, y}});
  }
  const Arguments statistics = scratch_statistics({x.dims()[1]}, program);
  program.add(description, attributes.with(inputs), statistics + Arguments{{DNNL_ARG_DST, y}});
  for (size_t i = 1; i < problem.outputs.size(); ++i) {
    add_running_average(norm.momentum, program.input(i == 1 ? BatchNorm::kMean : BatchNorm::kVariance),
                        statistics.at(i == 1 ? DNNL_ARG_MEAN : DNNL_ARG_VARIANCE), program.output(i),
                        program);
  }
}

void build_backward(const LayerNorm& norm, const BackwardPass& pass) {
  const auto [rows, shape, flags, weights] = JoinedRows(norm, pass.program.problem);
  const Operand& of_weights = pass.wants(1)   ? pass.gradient(1)
                              : pass.wants(2) ? pass.gradient(2)
                                              : pass.program.problem.input(1);
  const DType gradient_type = JoinedRows::weight_type(of_weights);
  const NormBackward step(pass, shape, weights, gradient_type);
  const Desc x = step.x.requested();
  const Desc statistic = row_major_desc(rows, Type::f32);
  const auto forward = describe<dnnl::layer_normalization_forward>(
      step.attr, kTraining, ULPBENCH_AND_DESTINATION(x, x), statistic,
      ULPBENCH_AFTER_SCALE_TYPE(weights.at(DNNL_ARG_SCALE), norm.epsilon), flags);
  step.add(describe_backward<dnnl::layer_normalization_backward>(
               forward, step.attr, kAllGradients,
               ULPBENCH_AND_DESTINATION(step.dx.requested(), step.dy.requested()), x, statistic,
               ULPBENCH_AFTER_SCALE_TYPES(Memory::of(of_weights), weights.at(DNNL_ARG_SCALE), norm.epsilon),
               flags),
           step.add_forward(forward, rows));
}

void build_backward([[maybe_unused]] const GroupNorm& norm, [[maybe_unused]] const BackwardPass& pass) {
#if ULPBENCH_DNNL_AT_LEAST(3, 3)
  const Shape& shape = pass.program.problem.input(0).shape;
  need(shape[1] > 0, "oneDNN's group_norm needs a channel");
  const NormBackward step(pass, shape, channel_weights(pass.program.problem));
  const Desc x = step.x.requested();
  const Dim groups = norm.groups(shape);
  const Flags flags = Flags::use_scale | Flags::use_shift;
  const auto forward =
      describe<dnnl::group_normalization_forward>(step.attr, kTraining, x, x, groups, norm.epsilon, flags);
  step.add(describe_backward<dnnl::group_normalization_backward>(forward, step.attr, kAllGradients,
                                                                 step.dx.requested(), step.dy.requested(), x,
                                                                 groups, norm.epsilon, flags),
           step.add_forward(forward, {shape[0], groups}));
#else
  throw NotAvailable("this version of oneDNN has no group or instance norm");
#endif
}

void build_backward(const BatchNorm& norm, const BackwardPass& pass) {
  const Problem& problem = pass.program.problem;
  const Shape& shape = problem.input(0).shape;
  const NormBackward step(pass, shape, channel_weights(problem));
  const Desc x = step.x.requested();
  const auto forward = describe<dnnl::batch_normalization_forward>(
      step.attr, kTraining, ULPBENCH_AND_DESTINATION(x, x), norm.epsilon, batch_norm_flags(norm));
  step.add(describe_backward<dnnl::batch_normalization_backward>(
               forward, step.attr, kAllGradients,
               ULPBENCH_AND_DESTINATION(step.dx.requested(), step.dy.requested()), x, norm.epsilon,
               batch_norm_flags(norm)),
           norm.training_mode ? step.add_forward(forward, {shape[1]}) : given_statistics(problem));
}

}  // namespace ulpbench::onednn

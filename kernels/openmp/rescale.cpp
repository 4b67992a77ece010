#include "kernels/openmp/rescale.h"

#include <cmath>

namespace ulpbench::openmp {
namespace {

/// Whether the view is the same all along each of its first `axes`.
bool repeats_along(View view, Dim axes) {
  return std::ranges::all_of(view.planes(), [&](const Plane* plane) {
    for (Dim axis = 0; axis < axes; ++axis) {
      if (view.shape[axis] > 1 && (!plane->axes[axis].linear() || plane->axes[axis].stride != 0))
        return false;
    }
    return true;
  });
}

/// What the destination's scale or zero point is throughout, or else NaN.
double single_value(const View& destination, const std::optional<Plane>& parameter, double if_absent) {
  if (!parameter) return if_absent;
  if (!repeats_along({destination.shape, *parameter}, rank(destination.shape))) return NAN;
  double buffer = 0;
  return *load(*parameter, {parameter->origin, 0, 1}, &buffer);
}

bool has_rescaled_form(const View& destination) {
  View bare{destination.shape, destination.stored};
  const auto* type = std::get_if<DType>(&destination.stored.type);
  if (type == nullptr || rank(bare.shape) == 0 || element_count(bare.shape) == 0) return false;
  bare.stored.type = DType::f32;
  return bare.is_dense<float>() &&
         (*type == DType::f32 || *type == DType::bf16 || *type == DType::s8 || *type == DType::u8);
}

}  // namespace

std::optional<simd::Rescale> as_rescale(const Stages& stages, const View& destination, Plan<float>& plan) {
  if (!has_rescaled_form(destination)) return std::nullopt;
  const double scale = single_value(destination, destination.scale, 1);
  const double zero_point = single_value(destination, destination.zero_point, 0);
  if (!(scale > 0) || !std::isfinite(scale + zero_point)) return std::nullopt;

  const Dim last = rank(destination.shape) - 1;
  auto next = stages.begin();
  // Takes the next stage if it applies `op` with a value for each column.
  const auto take = [&](Binary::Op op, Stages& taken) {
    const Binary* binary = next != stages.end() ? std::get_if<Binary>(&next->layer) : nullptr;
    if (binary == nullptr || binary->op != op) return false;
    View operand = next->operand->broadcast_to(destination.shape);
    if (!repeats_along(operand, last)) return false;
    std::fill_n(operand.shape.begin(), last, 1);
    taken.push_back(binary_stage(op, std::move(operand)));
    ++next;
    return true;
  };
  Stages to_factors;
  Stages to_offsets;
  while (take(Binary::Op::mul, to_factors)) {
  }
  take(Binary::Op::add, to_offsets);
  const std::optional<simd::Clamp> clamp = next != stages.end() ? as_clamp(*next) : simd::Clamp{};
  if (!clamp || stages.end() - next > 1) return std::nullopt;

  if (destination.scale) {
    for (Stages* each : {&to_factors, &to_offsets})
      each->push_back(binary_stage(Binary::Op::div, plan.scalar(scale)));
  }
  if (destination.zero_point) to_offsets.push_back(binary_stage(Binary::Op::add, plan.scalar(zero_point)));
  const Shape row = with_rank({destination.shape.back()}, last + 1);
  const auto worked_out = [&](double start, Stages steps) {
    const View values = plan.scratch(row);
    const bool is_constant = steps.empty();
    const Pipeline<float> pipeline(plan.scalar(start), std::move(steps), values);
    is_constant ? pipeline.run() : plan.add([pipeline] { pipeline.run(); });
    return values.stored.first<float>();
  };

  const DType type = std::get<DType>(destination.stored.type);
  const auto as_stored = [&](float limit) {
    const double stored = limit / scale + zero_point;
    return static_cast<float>(is_integer(type) ? std::clamp(stored, traits(type).lowest, traits(type).highest)
                                               : stored);
  };
  // Adding -0 changes no number, not even -0.
  return simd::Rescale{worked_out(1, std::move(to_factors)),
                       worked_out(-0.0, std::move(to_offsets)),
                       {as_stored(clamp->low), as_stored(clamp->high)},
                       type,
                       destination.stored.data + destination.stored.origin * traits(type).bits / 8,
                       row.back()};
}

}  // namespace ulpbench::openmp

#include "reference/naive/array.h"

#include <limits>
#include <utility>

namespace ulpbench::naive {
namespace {

const Values kNothingStored;

}  // namespace

Index index_of(Dim position, const Shape& shape) {
  Index index{};
  for (Dim axis = rank(shape) - 1; axis >= 0 && position > 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

Dim position_of(const Index& index, const Shape& shape) {
  Dim position = 0;
  for (Dim axis = 0; axis < rank(shape); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

Dim broadcast_position(Dim position, const Shape& target, const Shape& shape) {
  if (shape == target) return position;
  const Index index = index_of(position, target);
  const Dim missing_axes = rank(target) - rank(shape);
  Index own{};
  for (Dim axis = 0; axis < rank(shape); ++axis)
    own[axis] = shape[axis] == 1 ? 0 : index[missing_axes + axis];
  return position_of(own, shape);
}

Lines::Lines(const Shape& shape, Dim axis)
    : length(shape[resolve_axis(axis, rank(shape))]),
      stride(element_count(sub_shape(shape, resolve_axis(axis, rank(shape)) + 1, rank(shape)))),
      count(length == 0 ? 0 : element_count(shape) / length) {}

std::span<const Real> Alternatives::at(Dim position) const {
  if (position >= std::ssize(parts_)) return {};
  return std::span(pool_).subspan(parts_[position].first, parts_[position].second);
}

std::span<Real> Alternatives::at(Dim position) {
  const std::span<const Real> results = std::as_const(*this).at(position);
  return {const_cast<Real*>(results.data()), results.size()};
}

Dim Alternatives::add_to_pool(std::span<const Real> results) {
  pool_.insert(pool_.end(), results.begin(), results.end());
  return std::ssize(pool_) - std::ssize(results);
}

void Alternatives::share(Dim position, Dim begin, Dim count) {
  if (position >= std::ssize(parts_)) parts_.resize(position + 1);
  parts_[position] = {begin, count};
}

Values Array::stored_as(DType dtype) const {
  Values values{dtype};
  for (const Real& real : data) values.codes.push_back(encode(dtype, real.value));
  return values;
}

QuantParameter::QuantParameter(const Operand& operand, const std::optional<Tensor>& parameter,
                               const ValuesByName& values) {
  if (!parameter) return;
  values_ = &values.at(parameter->name);
  shape_ = parameter->shape;
  for (Dim axis = 0; axis < rank(shape_); ++axis) {
    if (shape_[axis] <= 1) continue;
    varying_axes_.push_back({element_count(sub_shape(operand.shape, axis + 1, rank(shape_))),
                             operand.shape[axis], operand.block_extent(*parameter, axis), shape_[axis]});
  }
}

Dim QuantParameter::alike_from(Dim position, Dim step) const {
  if (step <= 0) return 1;
  Dim alike = std::numeric_limits<Dim>::max();
  for (const auto& [stride, size, extent, count] : varying_axes_) {
    if (step % (stride * size) == 0) continue;
    const Dim within = position % (stride * size);
    const Dim block_end = std::min((within / (stride * extent) + 1) * extent, size) * stride;
    alike = std::min(alike, ceil_div(block_end - within, step));
  }
  return alike;
}

QuantParameter QuantParameter::scale_of(const Operand& operand, const ValuesByName& values) {
  QuantParameter scale(operand, operand.scale, values);
  if (operand.tensor_scale) scale.factor_ = values.at(operand.tensor_scale->name)[0];
  return scale;
}

Input::Input(const Array& computed) : shape(computed.shape), stored(kNothingStored), computed_(&computed) {}

Input::Input(const Operand& operand, const ValuesByName& values, const ErrorsByName& inherited)
    : shape(operand.shape),
      dtype(operand.dtype),
      stored(values.at(operand.name)),
      scale(QuantParameter::scale_of(operand, values)),
      zero_point(QuantParameter::zero_point_of(operand, values)) {
  if (const auto found = inherited.find(operand.name); found != inherited.end())
    errors = found->second.data();
}

Real Input::dequantized(Real q, Dim position) const { return dequantized(q, block_at(position)); }

}  // namespace ulpbench::naive

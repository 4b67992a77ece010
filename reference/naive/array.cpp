#include "reference/naive/array.h"

namespace ulpbench::naive {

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

Values Array::stored_as(DType dtype) const {
  Values values{dtype};
  for (const Real real : data) values.codes.push_back(encode(dtype, real.value));
  return values;
}

QuantParameter::QuantParameter(const Operand& operand, const std::optional<Tensor>& parameter,
                               const ValuesByName& values) {
  if (!parameter) return;
  values_ = &values.at(parameter->name);
  shape_ = parameter->shape;
  for (Dim axis = 0; axis < rank(shape_); ++axis) {
    if (shape_[axis] <= 1) continue;
    const Dim positions = element_count(sub_shape(operand.shape, axis, rank(shape_)));
    varying_axes_.push_back({positions / shape_[axis], shape_[axis]});
  }
}

Input::Input(const Operand& operand, const ValuesByName& values, const ErrorsByName& inherited)
    : shape(operand.shape),
      stored(values.at(operand.name)),
      scale(operand, operand.scale, values),
      zero_point(operand, operand.zero_point, values) {
  if (const auto found = inherited.find(operand.name); found != inherited.end())
    errors = found->second.data();
}

Real Input::dequantized(Real q, Dim position) const {
  if (!scale) return q - Real{zero_point[position]};
  const Real s{scale[position]};
  return held_in_f32(zero_point ? q * s - Real{zero_point[position]} * s : q * s);
}

}  // namespace ulpbench::naive

#include "reference/layers/lines.h"

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// For an axis whose coordinates an output holds.
Dim ranked_axis(Dim axis, const Shape& x) {
  const Dim along = axis_parameter(axis, x);
  require(x[along] <= INT32_MAX, "axis {} of input X is past the limit of 2^31 elements", along);
  return along;
}

}  // namespace

Shapes ArgExtreme::output_shapes(const InputShapes& inputs) const {
  Shape y = *inputs[0];
  const Dim along = ranked_axis(axis, y);
  require(y[along] > 0, "axis {} of input X {} is empty", along, y);
  y[along] = 1;
  if (!keepdims) y.erase(y.begin() + along);
  return {y};
}

Shapes TopK::output_shapes(const InputShapes& inputs) const {
  Shape y = *inputs[0];
  Dim& length = y[ranked_axis(axis, y)];
  require(k != kUnstated, "params.k is required");
  require(k >= 0 && k <= length, "params.k must be from 0 to {}, not {}", length, k);
  length = k;
  return {y, y};
}

Shapes CumSum::output_shapes(const InputShapes& inputs) const {
  require(axis != kUnstated, "params.axis is required");
  axis_parameter(axis, *inputs[0]);
  return {*inputs[0]};
}

}  // namespace ulpbench

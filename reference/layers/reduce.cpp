#include "reference/layers/reduce.h"

#include <algorithm>
#include <cmath>

#include "reference/support/error.h"

namespace ulpbench {

Fields Reduce::fields() {
  Fields all = {
      axis_field("axes", &axes), {"keepdims", &keepdims}, {"noop_with_empty_axes", &noop_with_empty_axes}};
  if (op == Op::lp)
    all.insert(all.end(),
               {{"p", &p}, {"epsilon", &epsilon}, {"epsilon_is_floor", &epsilon_is_floor}, {"root", &root}});
  return all;
}

Signature Reduce::signature() const {
  Port x{"X"};
  if (op == Op::prod) x.domain = Domain::near_one;
  if (op == Op::log_sum) x.domain = Domain::positive;
  return {.inputs = {x},
          .post_ops = PostOps::added,
          .sums = op == Op::sum,
          .is_linear = op == Op::sum || op == Op::mean};
}

Dims Reduce::reduced_axes(const Shape& x) const {
  if (axes.empty() && noop_with_empty_axes) return {};
  Dims resolved = within("params.axes", [&] { return resolve_axes(axes, rank(x)); });
  std::ranges::sort(resolved);
  return resolved;
}

Shape Reduce::kept_shape(const Shape& x) const {
  Shape y = x;
  for (const Dim axis : reduced_axes(x)) y[axis] = 1;
  return y;
}

Shapes Reduce::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  require(p >= 1 && std::isfinite(p), "params.p must be finite and at least 1");
  if (keepdims) return {kept_shape(x)};
  const Dims reduced = reduced_axes(x);
  Shape y;
  for (Dim axis = 0; axis < rank(x); ++axis) {
    if (!std::ranges::binary_search(reduced, axis)) y.push_back(x[axis]);
  }
  return {y};
}

}  // namespace ulpbench

#include "reference/layers/movement.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

Slice::Range clamped_range(Dim start, Dim end, Dim step, Dim size) {
  require(step != 0, "params.steps must not be 0");
  if (size == 0) return {0, 1, 0};
  step = std::clamp(step, -size, size);
  const auto position = [&](Dim index, Dim least, Dim most) {
    return std::clamp(index < 0 ? index + size : index, least, most);
  };
  const Dim first = position(start, 0, step > 0 ? size : size - 1);
  const Dim length = step > 0 ? position(end, 0, size) - first : first - position(end, -1, size - 1);
  return {first, step, ceil_div(std::max<Dim>(length, 0), std::abs(step))};
}

}  // namespace

Signature Cast::signature() {
  Signature result = Reorder::signature();
  result.inputs[0].plain = result.outputs[0].plain = true;
  result.post_ops = PostOps::none;
  return result;
}

Fields Pad::fields() {
  return {{"pads", &pads},
          axis_field("axes", &axes),
          {"mode", Choice(mode, {"constant", "reflect", "edge", "wrap"})},
          {"constant_value", &constant_value}};
}

std::vector<Pad::Ends> Pad::ends(const Shape& x) const {
  const Dims padded = within("params.axes", [&] { return resolve_axes(axes, rank(x)); });
  require(pads.size() == 2 * padded.size(), "params.pads needs {} entries, not {}", 2 * padded.size(),
          pads.size());
  for (const Dim pad : pads) require_parameter("pads", pad, INT32_MIN);
  std::vector<Ends> result(x.size());
  for (size_t i = 0; i < padded.size(); ++i) result[padded[i]] = {pads[i], pads[padded.size() + i]};
  return result;
}

Shapes Pad::output_shapes(const InputShapes& inputs) const {
  Shape y = *inputs[0];
  const std::vector<Ends> all = ends(y);
  for (Dim axis = 0; axis < rank(y); ++axis) {
    const auto [begin, end] = all[axis];
    const Dim kept = y[axis] + std::min<Dim>(begin, 0) + std::min<Dim>(end, 0);
    require(kept >= 0, "params.pads crop more than the {} elements of axis {}", y[axis], axis);
    y[axis] += begin + end;
    require(kept > 0 || y[axis] == 0 || mode == Mode::constant,
            "params.pads leave no element on axis {} to repeat", axis);
  }
  return {y};
}

AxisRanges Pad::interior(const InputShapes& inputs, const Shape& y) const {
  AxisRanges result;
  for (const auto& [begin, end] : ends(*inputs[0]))
    result.push_back({std::max<Dim>(begin, 0), y[result.size()] - std::max<Dim>(end, 0)});
  return result;
}

Dims Transpose::order(const Shape& x) const {
  Dims resolved = within("params.perm", [&] { return resolve_axes(perm, rank(x)); });
  require(resolved.size() == x.size(), "params.perm {} must name each of the {} axes", perm, x.size());
  if (perm.empty()) std::ranges::reverse(resolved);
  return resolved;
}

Shapes Transpose::output_shapes(const InputShapes& inputs) const {
  Shape y;
  for (const Dim axis : order(*inputs[0])) y.push_back((*inputs[0])[axis]);
  return {y};
}

Shapes Expand::output_shapes(const InputShapes& inputs) const {
  return {within("params.shape", [&] { return broadcast(*inputs[0], shape); })};
}

Shapes Concat::output_shapes(const InputShapes& inputs) const {
  require(axis != kUnstated, "params.axis is required");
  Shape y = *inputs[0];
  const Dim along = axis_parameter(axis, y);
  Dim total = 0;
  for (const auto& input : inputs) {
    if (rank(*input) == rank(y)) y[along] = (*input)[along];
    require(*input == y, "inputs {} and {} differ on an axis other than {}", *inputs[0], *input, along);
    total += y[along];
  }
  y[along] = total;
  return {y};
}

std::vector<Slice::Range> Slice::ranges(const Shape& x) const {
  const size_t count = starts.size();
  require(count > 0 && ends.size() == count && (axes.empty() || axes.size() == count) &&
              (steps.empty() || steps.size() == count),
          "params.starts and ends are required, and they, axes and steps must have one length");
  require(count <= x.size(), "params.starts has more entries than input X {} has axes", x);
  const Dims sliced = within("params.axes", [&] { return resolve_axes(axes, rank(x)); });
  std::vector<Range> result;
  for (const Dim size : x) result.push_back({0, 1, size});
  for (size_t i = 0; i < count; ++i) {
    result[sliced[i]] = clamped_range(starts[i], ends[i], steps.empty() ? 1 : steps[i], x[sliced[i]]);
  }
  return result;
}

Shapes Slice::output_shapes(const InputShapes& inputs) const {
  Shape y;
  for (const Range& range : ranges(*inputs[0])) y.push_back(range.count);
  return {y};
}

Shapes Reshape::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  require(std::ranges::count(shape, -1) <= 1, "params.shape may hold -1 only once");
  Shape y = shape;
  for (Dim axis = 0; axis < rank(y); ++axis) {
    if (y[axis] != 0 || allowzero) continue;
    require(axis < rank(x), "params.shape copies axis {}, which input X {} lacks", axis, x);
    y[axis] = x[axis];
  }
  const auto unknown = std::ranges::find(y, -1);
  if (unknown != y.end()) *unknown = 1;
  within("params.shape", [&] { validate_shape(y); });
  if (unknown != y.end()) {
    require(element_count(y) > 0, "params.shape {} leaves its -1 undetermined", shape);
    *unknown = element_count(x) / element_count(y);
  }
  require(element_count(y) == element_count(x), "params.shape {} does not hold the {} elements of input X {}",
          shape, element_count(x), x);
  return {y};
}

Shapes Tile::output_shapes(const InputShapes& inputs) const {
  Shape y = *inputs[0];
  require(repeats.size() == y.size(), "params.repeats needs {} entries, not {}", y.size(), repeats.size());
  for (size_t axis = 0; axis < y.size(); ++axis) {
    require_parameter("repeats", repeats[axis], 0);
    y[axis] = checked_product(y[axis], repeats[axis]);
  }
  return {y};
}

Shapes Shuffle::output_shapes(const InputShapes& inputs) const {
  const Dim size = (*inputs[0])[axis_parameter(axis, *inputs[0])];
  require_parameter("group_size", group_size, 1);
  require(size % group_size == 0, "params.group_size is {}, which does not divide {}", group_size, size);
  return {*inputs[0]};
}

Shapes Trilu::output_shapes(const InputShapes& inputs) {
  require(rank(*inputs[0]) >= 2, "input X {} must have at least 2 axes", *inputs[0]);
  return {*inputs[0]};
}

}  // namespace ulpbench

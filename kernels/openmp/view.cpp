#include "kernels/openmp/view.h"

#include <algorithm>
#include <numeric>

namespace ulpbench::openmp {
namespace {

/// The term of one of the layout's own axes.
Dim term_in_layout(const Layout& layout, Dim axis, Dim coordinate) {
  Dim term = 0;
  Dim block_stride = 1;
  for (auto block = layout.blocks.rbegin(); block != layout.blocks.rend(); ++block) {
    if (block->axis == axis) {
      term += coordinate % block->size * block_stride;
      coordinate /= block->size;
    }
    block_stride *= block->size;
  }
  return term + coordinate * layout.strides[axis];
}

Plane stored_plane(const Tensor& tensor) {
  const Layout& layout = tensor.layout;
  const Dim group_axes = rank(layout.dims) - rank(tensor.shape);
  Plane plane{tensor.data, tensor.dtype};
  for (Dim axis = 0; axis < rank(tensor.shape); ++axis) {
    if (axis == 0 && group_axes == 1) {
      plane.axes.push_back(Offsets::from(tensor.shape[0], [&](Dim i) {
        return term_in_layout(layout, 0, i / layout.dims[1]) + term_in_layout(layout, 1, i % layout.dims[1]);
      }));
    } else if (layout.blocks.empty()) {
      plane.axes.push_back({layout.strides[axis + group_axes]});
    } else {
      plane.axes.push_back(Offsets::from(
          tensor.shape[axis], [&](Dim i) { return term_in_layout(layout, axis + group_axes, i); }));
    }
  }
  return plane;
}

/// A scale or zero point, each of whose values is repeated over its block.
Plane repeated_plane(const Tensor& parameter, const Operand& operand, double outside) {
  const Shape& shape = operand.shape;
  Plane plane = stored_plane(parameter);
  plane.outside = outside;
  for (Dim axis = 0; axis < rank(shape); ++axis) {
    const Dim share = operand.block_extent(parameter, axis);
    const Dim stride = plane.axes[axis].stride;
    plane.axes[axis] = parameter.shape[axis] == 1
                           ? Offsets{}
                           : Offsets::from(shape[axis], [&](Dim i) { return i / share * stride; });
    if (!plane.axes[axis].linear()) plane.axes[axis].share = share;
  }
  return plane;
}

template <class Item>
std::vector<Item> in_order(const std::vector<Item>& items, const Dims& order) {
  std::vector<Item> result;
  for (const Dim axis : order) result.push_back(items[axis]);
  return result;
}

}  // namespace

Offsets Offsets::from(Dim count, const std::function<Dim(Dim)>& term) {
  Offsets offsets{count > 1 ? term(1) : 0, Dims(count)};
  bool evenly_spaced = true;
  for (Dim i = 0; i < count; ++i) {
    offsets.table[i] = term(i);
    evenly_spaced = evenly_spaced && offsets.table[i] >= 0 && offsets.table[i] == i * offsets.stride;
  }
  if (evenly_spaced) offsets.table = Dims();
  return offsets;
}

View View::of(const Operand& operand) {
  View view{operand.shape, stored_plane(operand)};
  if (operand.scale) view.scale = repeated_plane(*operand.scale, operand, 1);
  if (operand.zero_point) view.zero_point = repeated_plane(*operand.zero_point, operand, 0);
  return view;
}

View View::row_major(const void* data, simd::ElementType type, const Shape& shape) {
  View view{shape,
            {static_cast<std::byte*>(const_cast<void*>(data)), type, std::vector<Offsets>(shape.size())}};
  Dim stride = 1;
  for (Dim axis = rank(shape) - 1; axis >= 0; --axis) {
    view.stored.axes[axis].stride = stride;
    stride *= shape[axis];
  }
  return view;
}

std::vector<Plane*> View::planes() {
  std::vector<Plane*> all = {&stored};
  if (scale) all.push_back(&*scale);
  if (zero_point) all.push_back(&*zero_point);
  return all;
}

View View::permuted(const Dims& order) const {
  View view = *this;
  view.shape = in_order(shape, order);
  for (Plane* plane : view.planes()) plane->axes = in_order(plane->axes, order);
  return view;
}

View View::unsqueezed(Dim axis) const {
  View view = *this;
  view.shape.insert(view.shape.begin() + axis, 1);
  for (Plane* plane : view.planes()) plane->axes.insert(plane->axes.begin() + axis, Offsets{});
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view = *this;
  while (rank(view.shape) < rank(target)) view = view.unsqueezed(0);
  for (Plane* plane : view.planes()) {
    for (Dim axis = 0; axis < rank(target); ++axis) {
      if (view.shape[axis] == target[axis]) continue;
      plane->origin += plane->axes[axis][0];
      plane->axes[axis] = {};
    }
  }
  view.shape = target;
  return view;
}

View View::sliced(Dim axis, Dim start, Dim count, Dim step) const {
  View view = *this;
  view.shape[axis] = count;
  if (count == 0) return view;
  for (Plane* plane : view.planes()) {
    const Offsets whole = plane->axes[axis];
    if (whole.linear()) {
      plane->origin += whole[start];
      plane->axes[axis].stride *= step;
    } else {
      plane->axes[axis] = Offsets::from(count, [&](Dim i) { return whole[start + i * step]; });
    }
  }
  return view;
}

View View::remapped(Dim axis, Dim count, const std::function<Dim(Dim)>& source) const {
  View view = *this;
  view.shape[axis] = count;
  for (Plane* plane : view.planes()) {
    plane->axes[axis] = Offsets::from(count, [&, &whole = plane->axes[axis]](Dim i) {
      const Dim coordinate = source(i);
      return coordinate < 0 || coordinate >= shape[axis] ? kOutside : whole[coordinate];
    });
  }
  return view;
}

std::optional<View> View::take_scale() {
  if (!scale) return std::nullopt;
  View view{shape, *scale};
  scale.reset();
  return view;
}

bool View::all_linear() const { return std::ranges::all_of(stored.axes, &Offsets::linear); }

bool View::has_row_major_strides() const {
  Dim stride = 1;
  for (Dim axis = rank(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] > 1 && stored.axes[axis].stride != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

Dims View::memory_order() const {
  Dims order = identity_order(rank(shape));
  std::ranges::stable_sort(order, std::greater(), [&](Dim axis) {
    return shape[axis] > 1 ? stored.axes[axis][1] - stored.axes[axis][0] : kMaxElements;
  });
  return order;
}

bool View::is_in_order() const {
  Dims order = memory_order();
  std::erase_if(order, [&](Dim axis) { return shape[axis] <= 1; });
  return std::ranges::is_sorted(order);
}

View View::per_channel(Dim tensor_rank) const {
  View view = *this;
  while (rank(view.shape) < tensor_rank - 1) view = view.unsqueezed(1);
  return view;
}

Dims identity_order(Dim rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims moved_last(Dim axis, Dim rank) {
  Dims order = identity_order(rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

Dims inverse_of(const Dims& order) {
  Dims inverse(order.size());
  for (Dim axis = 0; axis < rank(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

}  // namespace ulpbench::openmp

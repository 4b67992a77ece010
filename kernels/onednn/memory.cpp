#include "kernels/onednn/memory.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <oneapi/dnnl/dnnl_debug.h>

namespace ulpbench::onednn {
namespace {

/// The public interface takes blocked layouts only by their enumerator.
dnnl::memory::format_tag tag_named(const std::string& name) {
  for (int tag = dnnl_a; tag < dnnl_format_tag_last; ++tag) {
    if (name == dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag))) {
      return static_cast<dnnl::memory::format_tag>(tag);
    }
  }
  throw NotAvailable("oneDNN has no layout " + name);
}

/// A constructor or reshape that is allowed to fail gives a descriptor that is not.
bool is_valid(const Desc& desc) { return static_cast<bool>(desc); }

/// `changed` is what `method` made of `desc`.
template <class Argument>
Desc derived(const Desc& desc, const Desc& changed, std::string_view method, const Argument& argument) {
  if (desc.blocked_as.empty()) return changed;
  return {changed, fmt::format("{}.{}({{{}}})", desc.blocked_as, method, fmt::join(argument, ", "))};
}

Desc reshaped_desc(const Desc& desc, const Shape& shape) {
  return element_count(shape) == 0 ? row_major_desc(shape, type_of(desc))
                                   : derived(desc, desc.reshape(shape, true), "reshape", shape);
}

Dim bits_of(Type type) {
  for (const DTypeTraits& each : kDTypes) {
    if (type_for(each.dtype) == type) return each.bits;
  }
  throw std::logic_error("a descriptor has a type that no case can state");
}

}  // namespace

std::optional<std::string> image_tag_of(const Desc& desc) {
  const Dims dims = dims_of(desc);
  if (rank(dims) < 3 || rank(dims) > 5) return std::nullopt;
  const std::string spatial = std::string("cde").substr(0, dims.size() - 2);
  for (const std::string& tag :
       {"a" + spatial + "b", "aB" + spatial + "8b", "aB" + spatial + "16b", "aB" + spatial + "4b"}) {
    if (desc == Desc(dims, type_of(desc), tag_named(tag), true)) return tag;
  }
  return std::nullopt;
}

Type required_type(DType dtype) {
  need(type_for(dtype).has_value(), fmt::format("this version of oneDNN has no {}", name_of(dtype)));
  return *type_for(dtype);
}

Desc row_major_desc(const Shape& shape, Type type) {
  Dims strides(shape.size(), 1);
  for (Dim axis = rank(shape) - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * std::max<Dim>(shape[axis], 1);
  Desc desc(shape, type, strides, true);
  need(is_valid(desc), "oneDNN does not accept rows of an odd number of 4-bit elements");
  return desc;
}

Memory Memory::of(const Tensor& tensor) {
  const Layout& layout = tensor.layout;
  const Type type = required_type(tensor.dtype);
  Memory memory{tensor.name, {}, tensor.data, layout.any};
  if (tensor.shape.empty()) {
    memory.desc = row_major_desc({1}, type);
  } else if (layout.blocks.empty()) {
    memory.desc = Desc(layout.dims, type, layout.strides, true);
  } else {
    memory.desc = Desc(layout.dims, type, tag_named(layout.tag), true);
    memory.desc.blocked_as = fmt::format("desc(dims{{{}}}, dt::{}, tag(dnnl_{}))",
                                         fmt::join(layout.dims, ", "), type_name(tensor.dtype), layout.tag);
  }
  need(is_valid(memory.desc),
       fmt::format("oneDNN does not accept the layout of {} in {}", tensor.name, name_of(tensor.dtype)));
  return memory;
}

Desc Memory::requested() const {
  if (!preferred.is_zero()) return preferred;
  return any ? Desc(dims(), type_of(desc), dnnl::memory::format_tag::any) : desc;
}

bool Memory::can_reshape(const Shape& shape) const { return is_valid(reshaped_desc(desc, shape)); }

Memory Memory::reshaped(const Shape& shape) const {
  const Shape wanted = ulpbench::with_rank(shape, 1);
  if (wanted == dims()) return *this;
  Memory memory = *this;
  memory.desc = reshaped_desc(desc, wanted);
  need(is_valid(memory.desc), fmt::format("oneDNN cannot see {} as {} in its layout", name, wanted));
  if (!preferred.is_zero()) memory.preferred = Memory{name, preferred}.reshaped(wanted).desc;
  return memory;
}

Memory Memory::permuted(const Dims& order) const {
  if (order.empty()) return *this;
  std::vector<int> destination_of(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) destination_of[order[axis]] = static_cast<int>(axis);
  Memory memory = *this;
  memory.desc = derived(desc, desc.permute_axes(destination_of), "permute_axes", destination_of);
  return memory;
}

Memory Memory::sliced(Dim axis, Dim start, Dim count, Dim step) const {
  Dims shape = dims();
  if (count == shape[axis] && (step == 1 || count <= 1)) return *this;
  const std::string cannot = fmt::format("oneDNN cannot describe this part of {}", name);
  need(!is_blocked(desc) && (step > 0 || count <= 1), cannot);
  Dims strides = strides_of(desc);
  const Dim first_bit = count == 0 ? 0 : start * strides[axis] * bits_of(type_of(desc));
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
  Memory memory{name, Desc(shape, type_of(desc), strides, true), data + first_bit / 8};
  need(first_bit % 8 == 0 && is_valid(memory.desc), cannot);
  return memory;
}

}  // namespace ulpbench::onednn

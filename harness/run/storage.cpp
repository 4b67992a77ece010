#include "harness/run/storage.h"

#include <algorithm>

#include "harness/run/bulk.h"

namespace ulpbench {
namespace {

/// A tensor's memory by itself, which a loop can keep in registers.
struct Elements {
  Elements(const Tensor& tensor)
      : bytes(reinterpret_cast<uint8_t*>(tensor.data)), bits(traits(tensor.dtype).bits) {}

  uint8_t* bytes;
  int bits;
};

inline Code code_of(int64_t s64) { return static_cast<Code>(std::clamp<int64_t>(s64, INT32_MIN, INT32_MAX)); }

inline Code read_code(Elements elements, size_t offset) {
  const uint8_t* bytes = elements.bytes;
  switch (elements.bits) {
    case 4: return offset % 2 == 0 ? bytes[offset / 2] % 16 : bytes[offset / 2] / 16;
    case 8: return bytes[offset];
    case 16: return reinterpret_cast<const uint16_t*>(bytes)[offset];
    case 64: return code_of(reinterpret_cast<const int64_t*>(bytes)[offset]);
    default: return reinterpret_cast<const uint32_t*>(bytes)[offset];
  }
}

inline void write_code(Elements elements, size_t offset, Code code) {
  uint8_t* bytes = elements.bytes;
  switch (elements.bits) {
    case 4: {
      uint8_t& pair = bytes[offset / 2];
      pair = static_cast<uint8_t>(offset % 2 == 0 ? pair / 16 * 16 + code : code * 16 + pair % 16);
      break;
    }
    case 8: bytes[offset] = static_cast<uint8_t>(code); break;
    case 16: reinterpret_cast<uint16_t*>(bytes)[offset] = static_cast<uint16_t>(code); break;
    case 64: reinterpret_cast<int64_t*>(bytes)[offset] = static_cast<int32_t>(code); break;
    default: reinterpret_cast<uint32_t*>(bytes)[offset] = code;
  }
}

/// What a coordinate on one of the layout's axes adds to an element's offset.
Dim offset_along(const Layout& layout, Dim axis, Dim coordinate) {
  if (layout.blocks.empty()) return coordinate * layout.strides[axis];
  Dim own_block = 1;
  Dim whole_block = 1;
  for (const auto& [blocked_axis, size] : layout.blocks) {
    whole_block *= size;
    if (blocked_axis == axis) own_block *= size;
  }
  Dim offset = coordinate / own_block * layout.strides[axis];
  for (const auto& [blocked_axis, size] : layout.blocks) {
    whole_block /= size;
    if (blocked_axis != axis) continue;
    coordinate %= own_block;
    own_block /= size;
    offset += coordinate / own_block * whole_block;
  }
  return offset;
}

/// Calls `visit(offset)` for each element, in logical row-major order.
template <class Visit>
void for_each_offset(const Layout& layout, const Visit& visit, Dim axis = 0, Dim base = 0) {
  if (layout.span == 0) return;
  if (layout.dims.empty()) return visit(0);
  if (axis + 1 == rank(layout.dims) && layout.blocks.empty()) {
    const Dim stride = layout.strides[axis];
    for (Dim left = layout.dims[axis]; left > 0; --left, base += stride) visit(base);
    return;
  }
  for (Dim i = 0; i < layout.dims[axis]; ++i) {
    const Dim offset = base + offset_along(layout, axis, i);
    axis + 1 == rank(layout.dims) ? visit(offset) : for_each_offset(layout, visit, axis + 1, offset);
  }
}

/// Calls `visit(offset)` for each place in the buffer that holds no element.
template <class Visit>
void for_each_filler(const Layout& layout, const Visit& visit) {
  if (layout.span == element_count(layout.dims)) return;
  std::vector<bool> is_element(layout.span);
  for_each_offset(layout, [&](Dim offset) { is_element[offset] = true; });
  for (Dim offset = 0; offset < layout.span; ++offset) {
    if (!is_element[offset]) visit(offset);
  }
}

bool is_array_of_pairs(const Tensor& tensor) {
  return traits(tensor.dtype).bits == 4 && tensor.layout.span % 2 == 0 && tensor.is_row_major();
}

void store_pairs(const Values& values, const Tensor& tensor) {
  auto* const __restrict bytes = reinterpret_cast<uint8_t*>(tensor.data);
  const Code* const __restrict codes = values.codes.data();
  for (size_t i = 0, count = values.codes.size() / 2; i < count; ++i)
    bytes[i] = static_cast<uint8_t>(codes[2 * i] | codes[2 * i + 1] << 4);
}

/// Calls `visit(position, offset)` for each element of a layout without blocks. A few coordinates of the last
/// axis are taken with all of the `inner` one, which is innermost in memory, so that both orders use whole
/// cache lines.
template <class Visit>
void for_each_place(const Layout& layout, const Dims& steps, Dim inner, const Visit& visit, Dim axis = 0,
                    Dim position = 0, Dim offset = 0) {
  const Dim last = rank(layout.dims) - 1;
  if (axis < last) {
    for (Dim i = 0; i < (axis == inner ? 1 : layout.dims[axis]); ++i)
      for_each_place(layout, steps, inner, visit, axis + 1, position + i * steps[axis],
                     offset + i * layout.strides[axis]);
    return;
  }
  constexpr Dim kAtOnce = 16;
  const Dim length = layout.dims[last];
  const Dim stride = layout.strides[last];
  const Dim lines = inner == last ? 1 : layout.dims[inner];
  const Dim line_step = steps[inner];
  const Dim line_stride = layout.strides[inner];
  for (Dim first = 0; first < length; first += kAtOnce) {
    const Dim end = std::min(length, first + kAtOnce);
    for (Dim line = 0; line < lines; ++line) {
      for (Dim i = first; i < end; ++i)
        visit(position + line * line_step + i, offset + line * line_stride + i * stride);
    }
  }
}

Dim innermost_axis(const Layout& layout) {
  Dim inner = rank(layout.dims) - 1;
  for (Dim axis = 0; axis < rank(layout.dims); ++axis) {
    if (layout.dims[axis] > 1 && layout.strides[axis] < layout.strides[inner]) inner = axis;
  }
  return inner;
}

/// With the width as a constant.
template <int kBits, class Visit>
void for_each_unblocked(const Tensor& tensor, const Visit& visit) {
  const auto at = [&visit, elements = Elements(tensor)](size_t position, size_t offset) {
    Elements known = elements;
    known.bits = kBits;
    visit(known, position, offset);
  };
  if (tensor.is_row_major()) {
    for (Dim i = 0, count = tensor.layout.span; i < count; ++i) at(i, i);
  } else {
    for_each_place(tensor.layout, Layout::row_major(tensor.layout.dims).strides,
                   innermost_axis(tensor.layout), at);
  }
}

/// Calls `visit(elements, position, offset)` for each element, in any order.
template <class Visit>
[[gnu::flatten]] void for_each_element(const Tensor& tensor, const Visit& visit) {
  const Elements elements(tensor);
  switch (tensor.layout.blocks.empty() && tensor.layout.span > 1 ? elements.bits : 0) {
    case 8: return for_each_unblocked<8>(tensor, visit);
    case 16: return for_each_unblocked<16>(tensor, visit);
    case 32: return for_each_unblocked<32>(tensor, visit);
    default: {
      size_t position = 0;
      for_each_offset(tensor.layout, [&](Dim offset) { visit(elements, position++, offset); });
    }
  }
}

}  // namespace

bool is_array_of_codes(const Tensor& tensor) {
  return traits(tensor.dtype).bits == 32 && tensor.layout.span > 0 && tensor.is_row_major();
}

Code repeated_code(DType dtype, std::byte byte) {
  if (dtype == DType::s64)
    return code_of(static_cast<int64_t>(std::to_integer<uint64_t>(byte) * 0x0101010101010101U));
  return std::to_integer<Code>(byte) * 0x01010101U & (~Code{0} >> (32 - traits(dtype).bits));
}

Dims element_offsets(const Layout& layout) {
  Dims offsets;
  for_each_offset(layout, [&](Dim offset) { offsets.push_back(offset); });
  return offsets;
}

void store_values(const Values& values, const Tensor& tensor) {
  if (is_array_of_codes(tensor)) return copy_bytes(std::as_bytes(std::span(values.codes)), tensor.data);
  if (is_array_of_pairs(tensor)) return store_pairs(values, tensor);
  for_each_element(tensor, [codes = values.codes.data()](Elements elements, size_t position, size_t offset) {
    write_code(elements, offset, codes[position]);
  });
}

Values load_values(const Tensor& tensor) {
  const auto* const array = reinterpret_cast<const Code*>(tensor.data);
  if (is_array_of_codes(tensor)) return {tensor.dtype, {array, array + tensor.layout.span}};
  Values values{tensor.dtype, std::vector<Code>(element_count(tensor.shape))};
  for_each_element(tensor, [codes = values.codes.data()](Elements elements, size_t position, size_t offset) {
    codes[position] = read_code(elements, offset);
  });
  return values;
}

void zero_padding(const Tensor& tensor) {
  if (!tensor.layout.blocks.empty())
    for_each_filler(tensor.layout, [&](Dim offset) { write_code(tensor, offset, 0); });
}

std::optional<Dim> find_damaged_filler(const Tensor& tensor, std::byte poison) {
  std::optional<Dim> first;
  for_each_filler(tensor.layout, [&](Dim offset) {
    const Code code = read_code(tensor, offset);
    // The two halves of a 4-bit pair hold different halves of the poison.
    const std::byte own = traits(tensor.dtype).bits == 4 && offset % 2 == 1 ? poison >> 4 : poison;
    const bool intact = tensor.layout.blocks.empty() ? code == repeated_code(tensor.dtype, own)
                                                     : decode(tensor.dtype, code) == 0;
    if (!intact && !first) first = offset;
  });
  return first;
}

}  // namespace ulpbench

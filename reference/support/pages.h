// Faulting a large tensor in, one small page at a time, costs more than filling it.
#pragma once

#include <cstddef>
#include <span>

namespace ulpbench {

/// Asks for the memory's pages at once, and for huge ones. It is only advice, which an older Linux ignores.
void prefault(std::span<const std::byte> memory);

/// An empty vector or string with room for `size` items.
template <class List>
List list_with_room(size_t size) {
  constexpr size_t kLarge = size_t{1} << 18;
  List list;
  list.reserve(size);
  const size_t bytes = size * sizeof(typename List::value_type);
  if (bytes > kLarge) prefault({reinterpret_cast<const std::byte*>(list.data()), bytes});
  return list;
}

/// One of `size` zeros.
template <class List>
List large_list(size_t size) {
  auto list = list_with_room<List>(size);
  list.resize(size);
  return list;
}

}  // namespace ulpbench

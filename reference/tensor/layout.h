// Where a tensor's elements lie in memory, in oneDNN's terms: outer strides, then dense inner blocks.
// This is a description only. The harness and each back end compute offsets from it with their own code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reference/tensor/shape.h"

namespace ulpbench {

struct Layout {
  struct Block {
    Dim axis;
    Dim size;
    bool operator==(const Block&) const = default;
  };

  std::string tag;   ///< In the letters a, b, c...; empty when the case states strides.
  bool any = false;  ///< The data is row-major, and the back end may convert it outside the timed region.
  Shape dims;        ///< The tensor's shape; for grouped weights, with [group, rest] for the first axis.
  Dims strides;      ///< For each of `dims`, the distance between blocks, in elements.
  std::vector<Block> blocks;  ///< Outermost first.
  Dim span = 0;               ///< Elements of storage, with gaps and padding.

  static Layout row_major(const Shape& shape);

  /// Takes a tag (acdb, aBcd8b), an alias (nhwc, OIhw8i8o) or "any". If `groups` is above 0, a tag with one
  /// letter more than `shape` has axes splits the first axis. Throws InvalidInput.
  static Layout from_tag(std::string_view tag, const Shape& shape, Dim groups = 0);

  /// Throws InvalidInput if two elements would share an address.
  static Layout from_strides(const Dims& strides, const Shape& shape);

  bool operator==(const Layout&) const = default;
};

/// The tag with the letters of `axis` and of the axis after it exchanged.
std::string with_axes_swapped(std::string tag, Dim axis);

}  // namespace ulpbench

// Layers that move elements and compute nothing.
#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

struct Movement {
  static Signature signature(Layouts layouts = Layouts::alike) {
    return {.inputs = {{"X"}},
            .variadic = layouts == Layouts::joined,
            .post_ops = layouts == Layouts::converted ? PostOps::added : PostOps::none,
            .family = Family::movement,
            .layouts = layouts,
            .is_linear = true};
  }
  static double operations(const InputShapes&, const Shape&) { return 0; }
};

/// The identity between two tensor descriptions, so it also casts, quantizes and dequantizes.
struct Reorder : Movement {
  static std::string_view name() { return "reorder"; }
  static Signature signature() { return Movement::signature(Layouts::converted); }
  static Fields fields() { return {}; }
  static Shapes output_shapes(const InputShapes& inputs) { return {*inputs[0]}; }
};

/// Converts as C does: to an integer type, a float is truncated and an integer wraps around.
struct Cast : Movement {
  static std::string_view name() { return "cast"; }
  static Signature signature();
  static Fields fields() { return {}; }
  static Shapes output_shapes(const InputShapes& inputs) { return {*inputs[0]}; }
};

/// Negative pads crop first; the rest then extends what is left.
struct Pad : Movement {
  enum class Mode : uint8_t { constant, reflect, edge, wrap };
  struct Ends {
    Dim begin = 0;
    Dim end = 0;
  };

  Dims pads;
  Dims axes;
  Mode mode = Mode::constant;
  float constant_value = 0;

  static std::string_view name() { return "pad"; }
  Fields fields();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;

  [[nodiscard]] AxisRanges interior(const InputShapes& inputs, const Shape& y) const;
  /// One entry for each axis of x.
  [[nodiscard]] std::vector<Ends> ends(const Shape& x) const;
};

/// Output axis i is input axis perm[i]. By default the axes are reversed.
struct Transpose : Movement {
  Dims perm;

  static std::string_view name() { return "transpose"; }
  static Signature signature() { return Movement::signature(Layouts::rearranged); }
  Fields fields() { return {axis_field("perm", &perm)}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;

  [[nodiscard]] Dims order(const Shape& x) const;
};

struct Expand : Movement {
  Dims shape;

  static std::string_view name() { return "expand"; }
  Fields fields() { return {shape_field("shape", &shape)}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

struct Concat : Movement {
  Dim axis = kUnstated;

  static std::string_view name() { return "concat"; }
  Fields fields() { return {axis_field("axis", &axis)}; }
  static Signature signature() { return Movement::signature(Layouts::joined); }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

struct Slice : Movement {
  struct Range {
    Dim start;
    Dim step;
    Dim count;
  };

  Dims starts;
  Dims ends;
  Dims axes;
  Dims steps;

  static std::string_view name() { return "slice"; }
  Fields fields() {
    return {{"starts", &starts}, {"ends", &ends}, axis_field("axes", &axes), {"steps", &steps}};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;

  /// One entry for each axis of x, clamped to it.
  [[nodiscard]] std::vector<Range> ranges(const Shape& x) const;
};

/// In `shape`, -1 is worked out from the rest, and 0 copies the input's dimension unless allowzero is set.
struct Reshape : Movement {
  Dims shape;
  bool allowzero = false;

  static std::string_view name() { return "reshape"; }
  static Signature signature() { return Movement::signature(Layouts::rearranged); }
  Fields fields() { return {shape_field("shape", &shape), {"allowzero", &allowzero}}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

struct Tile : Movement {
  Dims repeats;

  static std::string_view name() { return "tile"; }
  Fields fields() { return {{"repeats", &repeats}}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// Sees an axis as groups of neighbours, and lists the first of each group, then the second of each, and so
/// on.
struct Shuffle : Movement {
  Dim axis = 1;
  Dim group_size = 1;

  static std::string_view name() { return "shuffle"; }
  Fields fields() { return {axis_field("axis", &axis), {"group_size", &group_size}}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// Keeps each matrix from diagonal k upward, or downward, and zeroes the rest.
struct Trilu : Movement {
  Dim k = 0;
  bool upper = true;

  static std::string_view name() { return "trilu"; }
  Fields fields() { return {{"k", &k}, {"upper", &upper}}; }
  static Shapes output_shapes(const InputShapes& inputs);
};

}  // namespace ulpbench

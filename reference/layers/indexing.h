// Layers that move the elements which an input of indices names. A negative index counts from the end.
#pragma once

#include "reference/layers/movement.h"

namespace ulpbench {

struct Indexing : Movement {
  static Signature signature() {
    return {.inputs = {{.name = "data", .is_table = true}, index_port("indices")},
            .family = Family::movement,
            .layouts = Layouts::row_major,
            .is_linear = true};
  }
};

struct IndexingAnAxis : Indexing {
  Dim axis = 0;

  [[nodiscard]] std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs) const;

 protected:
  /// Returns the axis. Throws InvalidInput if it is empty, and yet there are indices.
  [[nodiscard]] Dim indexed_axis(const InputShapes& inputs) const;
};

/// Whole slices: the indices' axes take the place of `axis`.
struct Gather : IndexingAnAxis {
  static std::string_view name() { return "gather"; }
  Fields fields() { return {axis_field("axis", &axis)}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// Single elements: each index replaces its own coordinate on `axis`.
struct GatherElements : IndexingAnAxis {
  static std::string_view name() { return "gather_elements"; }
  Fields fields() { return {axis_field("axis", &axis)}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// The reverse of GatherElements, into a copy of the data.
struct ScatterElements : IndexingAnAxis {
  enum class Reduction : uint8_t { none, add, mul, max, min };
  Reduction reduction = Reduction::none;

  static std::string_view name() { return "scatter_elements"; }
  Fields fields() {
    return {axis_field("axis", &axis),
            {"reduction", Choice(reduction, {"none", "add", "mul", "max", "min"})}};
  }
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// The last axis of the indices holds coordinates on the data's first axes after `batch_dims`.
struct GatherNd : Indexing {
  Dim batch_dims = 0;

  static std::string_view name() { return "gather_nd"; }
  Fields fields() { return {{"batch_dims", &batch_dims}}; }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs) const;
};

}  // namespace ulpbench

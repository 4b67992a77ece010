// Layers that take each line along one axis by itself: ranking it, or summing it as they go.
#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

struct AlongLines {
  static double operations(const InputShapes& inputs, const Shape&) {
    return operations_per_element(1, *inputs[0]);
  }
};

/// Where the largest or smallest element stands. NaN counts as both.
struct ArgExtreme : AlongLines {
  enum class Op : uint8_t { max, min };
  static constexpr auto kNames = std::to_array<std::string_view>({"arg_max", "arg_min"});

  ArgExtreme(Op which = Op::max) : op(which) {}

  Op op;
  Dim axis = 0;
  bool keepdims = true;
  bool select_last_index = false;

  static std::vector<ArgExtreme> forms() { return each_op<ArgExtreme>(); }
  [[nodiscard]] std::string_view name() const { return kNames[static_cast<size_t>(op)]; }
  Fields fields() {
    return {axis_field("axis", &axis), {"keepdims", &keepdims}, {"select_last_index", &select_last_index}};
  }
  static Signature signature() {
    return {.inputs = {{"X"}}, .outputs = {index_port("indices")}, .layouts = Layouts::row_major};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

/// The k largest or smallest elements in order, and where they stand. NaN is larger than any number.
struct TopK : AlongLines {
  Dim k = kUnstated;
  Dim axis = -1;
  bool largest = true;

  static std::string_view name() { return "top_k"; }
  Fields fields() {
    return {{"k", &k}, axis_field("axis", &axis), {"largest", &largest}, {"sorted", Fixed{1}}};
  }
  static Signature signature() {
    return {.inputs = {{"X"}},
            .outputs = {{"values"}, index_port("indices")},
            .axes = Axes::rows,
            .layouts = Layouts::row_major,
            .least_outputs = 2};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

struct CumSum : AlongLines {
  Dim axis = kUnstated;
  bool exclusive = false;
  bool reverse = false;

  static std::string_view name() { return "cum_sum"; }
  Fields fields() { return {axis_field("axis", &axis), {"exclusive", &exclusive}, {"reverse", &reverse}}; }
  static Signature signature() {
    return {.inputs = {{"X"}}, .layouts = Layouts::row_major, .is_linear = true};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
};

}  // namespace ulpbench

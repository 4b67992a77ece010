// What every layer's definition is made of. A layer is a plain struct with
//   name()           as cases spell it
//   fields()         its parameters, listed once for reading, writing and listing
//   signature()      its inputs and outputs
//   output_shapes()  which throws InvalidInput unless the case is valid, so that no kernel checks it again
//   operations()     the arithmetic behind GFLOP/s
// and, where the default in layer.h does not suit it,
//   forms()          the layers of other names that the struct stands for
//   range_of()  interior()  intermediates()  result_rms()  state_implied()
// One that is made of other layers is spelled out in composition.cpp, and needs no formula and no gradient.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "reference/tensor/dtype.h"
#include "reference/tensor/shape.h"

namespace ulpbench {

/// An enum parameter, seen as an index into its names.
struct Choice {
  template <class Enum>
    requires(sizeof(Enum) == 1)
  Choice(Enum& value, std::vector<std::string_view> value_names)
      : index(reinterpret_cast<uint8_t*>(&value)), names(std::move(value_names)) {}

  uint8_t* index;
  std::vector<std::string_view> names;
};

/// An ONNX attribute that a case may state, but only at this value, its default.
struct Fixed {
  Dim value;
};

/// The value of an integer parameter that has no default.
constexpr Dim kUnstated = INT64_MIN;

struct Field {
  /// What its integers are, so that they can follow when a shape changes.
  enum class Meaning : uint8_t {
    count,             ///< In a list, one or two for each axis.
    per_spatial_axis,  ///< The same for the axes after the first two.
    shape,
    axis,
  };

  std::string_view name;
  std::variant<bool*, Dim*, float*, std::optional<float>*, Dims*, std::vector<float>*, Choice, Fixed> target;
  Meaning meaning = Meaning::count;
  bool is_extension = false;  ///< A number that the layer lacked in the first plugin interface.
};
inline Field extension_field(std::string_view name, auto* target) {
  return {name, target, Field::Meaning::count, true};
}
inline Field axis_field(std::string_view name, auto* target) { return {name, target, Field::Meaning::axis}; }
inline Field shape_field(std::string_view name, Dims* target) {
  return {name, target, Field::Meaning::shape};
}
inline Field spatial_field(std::string_view name, Dims* target) {
  return {name, target, Field::Meaning::per_spatial_axis};
}
using Fields = std::vector<Field>;

/// The values for which an input makes sense. The default fill stays inside it.
enum class Domain : uint8_t {
  all,
  positive,
  nonzero,
  few_values,         ///< So that some are equal.
  special,            ///< NaN and infinity among them.
  near_one,           ///< So that a long product stays in range.
  recurrent_weights,  ///< Scaled by the fan-in; larger ones make the recurrence chaotic.
};

/// The whole numbers that an input of indices or lengths may hold. Any other is an error.
struct WholeRange {
  std::string_view noun;
  Dim least;
  Dim most;
  std::optional<Dim> ignored;  ///< Allowed too.
  /// For tuples along the last axis: the size that each place indexes. The bounds above suit all places.
  Dims sizes;

  /// Negative ones count from the end.
  static WholeRange of_indices(Dim size) { return {"an index", -size, size - 1}; }
};

struct Port {
  enum class Role : uint8_t {
    data,
    weights,  ///< Of a product.
    gain,     ///< A factor or a variance, which in a model is near 1.
    bias,     ///< Or a mask or a state.
    lengths,  ///< Libraries take them as parameters.
    indices,
    scale,  ///< Of one of a formula's tensors.
  };

  std::string_view name;
  Role role = Role::data;
  bool optional = false;
  Domain domain = Domain::all;
  bool per_channel = false;  ///< A vector that runs along the second axis, and not the last.
  Dim groups = 0;            ///< That a layout may split off its first axis.
  bool disputed = false;     ///< Sound kernels differ on what NaN or infinity in it gives.

  DType dtype = DType::f32;   ///< Unless a case states another.
  bool plain = false;         ///< It cannot be quantized.
  bool is_extension = false;  ///< The layer lacked it in the first plugin interface.
  bool is_table = false;      ///< Only the parts that indices name are read.
  bool is_parameter = false;  ///< A kernel may rely on its values to stay as they are.
  bool is_record = false;     ///< Statistics, or a cache, that training takes for constant.
  bool is_gradient = false;
  bool is_unread = false;  ///< Only its shape matters.

  /// Whether the data flows from it. The fill of any other has no bearing on whether a case counts as random.
  [[nodiscard]] bool is_main() const { return role == Role::data || role == Role::weights; }
  [[nodiscard]] bool has_gradient() const {
    return dtype == DType::f32 && role != Role::lengths && !is_record;
  }
};

constexpr Port bias_port(std::string_view name) { return {name, Port::Role::bias, true}; }
constexpr Port bool_port(std::string_view name, Port::Role role = Port::Role::data) {
  return {.name = name, .role = role, .dtype = DType::boolean};
}
constexpr Port index_port(std::string_view name, bool optional = false) {
  return {
      .name = name, .role = Port::Role::indices, .optional = optional, .dtype = DType::s64, .plain = true};
}

enum class Family : uint8_t { other, elementwise, product, normalization, movement };

/// What an output's axes are called.
enum class Axes : uint8_t { channels, rows, positions };

/// How the tensors of a graph's node had best lie.
enum class Layouts : uint8_t {
  alike,   ///< Those of the output's shape like the largest input.
  joined,  ///< The same for those of its rank.
  chosen,  ///< By the kernel, for the first input and the output.
  row_major,
  rearranged,  ///< The input as it comes, and the output row-major.
  converted,   ///< The input as it comes.
};

enum class PostOps : uint8_t {
  none,
  fused,
  added,  ///< It took none in the first plugin interface, and few kernels fuse them.
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs = {{"Y"}};
  bool variadic = false;  ///< The last input may repeat.
  PostOps post_ops = PostOps::none;
  bool runs_in_place = false;
  Family family = Family::other;
  Axes axes = Axes::channels;
  Layouts layouts = Layouts::alike;
  bool multiplies = false;        ///< Its first two inputs.
  bool sums = false;              ///< Its result grows with the root of its operations for each element.
  size_t least_outputs = 1;       ///< Those that a case has even if it states fewer.
  bool is_extension = false;      ///< No post-op in the first plugin interface.
  bool has_dot_products = false;  ///< Of its first two inputs, among others. `math` is about those.
  bool jumps =
      false;  ///< Its results are whole numbers, so the least change in an operand may move one by 1.
  bool is_linear =
      false;  ///< In its inputs that have a gradient, so that those do not depend on their values.

  [[nodiscard]] const Port& port(size_t input) const { return inputs[std::min(input, inputs.size() - 1)]; }
};

/// Of data, weights and a bias.
Signature product_signature(std::vector<Port> inputs, Axes axes, Layouts layouts);

/// The coordinates from `begin` until `end`.
struct AxisRange {
  Dim begin;
  Dim end;
};
using AxisRanges = std::vector<AxisRange>;

using Shapes = std::vector<Shape>;

/// One entry for each port, empty where an optional input is absent.
using InputShapes = std::vector<std::optional<Shape>>;

inline double operations_per_element(double count, const Shape& shape) {
  return count * static_cast<double>(element_count(shape));
}

/// Each layer of a struct that has `Op` and `kNames`.
template <class Struct>
std::vector<Struct> each_op() {
  std::vector<Struct> layers;
  for (size_t op = 0; op < Struct::kNames.size(); ++op)
    layers.push_back(Struct{static_cast<typename Struct::Op>(op)});
  return layers;
}

/// Throws InvalidInput if the input is present with another shape.
void require_shape(std::string_view input, const std::optional<Shape>& shape, const Shape& wanted);
void require_broadcasts_to(std::string_view input, const std::optional<Shape>& shape, const Shape& target);

/// The parameter `axis`, counted from the front. Throws InvalidInput.
Dim axis_parameter(Dim axis, const Shape& x);

/// Throws InvalidInput unless the parameter is from `least` to 2^31, which keeps products from overflowing.
void require_parameter(std::string_view parameter, Dim value, Dim least);

}  // namespace ulpbench

// What every layer's definition is made of. A layer is a plain struct with
//   name()           as cases spell it
//   fields()         its parameters, listed once for reading, writing and listing
//   signature()      its inputs and outputs
//   output_shapes()  which throws InvalidInput unless the case is valid, so that no kernel checks it again
//   operations()     the arithmetic behind GFLOP/s
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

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

struct Field {
  std::string_view name;
  std::variant<bool*, Dim*, float*, std::optional<float>*, Dims*, std::vector<float>*, Choice, Fixed> target;
};
using Fields = std::vector<Field>;

/// The values for which an input makes sense. The default fill stays inside it.
enum class Domain : uint8_t {
  all,
  positive,
  nonzero,
  recurrent_weights,  ///< Scaled by the fan-in; larger ones make the recurrence chaotic.
  sequence_lengths,
};

struct Port {
  std::string_view name;
  bool optional = false;
  /// A bias, scale or mask: its fill has no bearing on whether the case counts as random.
  bool auxiliary = false;
  Domain domain = Domain::all;
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<std::string_view> outputs = {"Y"};
  bool variadic = false;  ///< The last input may repeat.
  bool takes_post_ops = false;
  bool runs_in_place = false;
};

constexpr Port bias_port(std::string_view name) {
  return {.name = name, .optional = true, .auxiliary = true};
}

using Shapes = std::vector<Shape>;

/// One entry for each port, empty where an optional input is absent.
using InputShapes = std::vector<std::optional<Shape>>;

inline double operations_per_element(double count, const Shape& shape) {
  return count * static_cast<double>(element_count(shape));
}

/// Throws InvalidInput if the input is present with another shape.
void require_shape(std::string_view input, const std::optional<Shape>& shape, const Shape& wanted);
void require_broadcasts_to(std::string_view input, const std::optional<Shape>& shape, const Shape& target);

/// Throws InvalidInput unless the parameter is from `least` to 2^31, which keeps products from overflowing.
void require_parameter(std::string_view parameter, Dim value, Dim least);

}  // namespace ulpbench

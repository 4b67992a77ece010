// A layer that is made of others is defined by its parts, once. Its tolerance and its gradient follow from
// theirs, and a back end that has the parts has a first kernel for it.
#pragma once

#include "reference/layers/layer.h"

namespace ulpbench {

struct Composition {
  /// Counts the layer's input ports, and then the parts.
  using Value = size_t;

  struct Part {
    std::optional<Layer> layer;  ///< Without one, it is the constant.
    std::vector<Value> inputs;
    Shape shape;
    double constant = 0;
    std::optional<size_t> kept_like;  ///< An input, to whose type a kernel may round it.
  };

  std::vector<Part> parts;  ///< Each after those that it reads.
  std::vector<Value> outputs;
  /// An input, in whose type a backward pass may have the results of functions and products, and the
  /// products' gradients.
  std::optional<size_t> saved_like;
};

/// Empty for a layer with a formula of its own. The inputs must be valid.
std::optional<Composition> composition_of(const Layer& layer, const InputShapes& inputs);

/// The structs that have no formula in any form.
template <class Struct>
concept Composed = std::same_as<Struct, RotaryEmbedding> || std::same_as<Struct, CrossEntropy> ||
                   std::same_as<Struct, Recurrent>;

/// The structs that need a backward pass of their own.
template <class Struct>
concept HasOwnGradient = !Composed<Struct> && !std::same_as<Struct, ArgExtreme> &&
                         !std::same_as<Struct, Fused> && !std::same_as<Struct, Backward>;

}  // namespace ulpbench

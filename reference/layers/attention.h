#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// softmax(softcap(scale * Q K') + mask) V, where query heads may share a key and value head.
///   Q [N, heads, L, E]   K [N, kv heads, S, E]   V [N, kv heads, S, F]   ->   [N, heads, L, F]
/// In the 3-D form each is [N, sequence, heads * size]. The mask broadcasts to [N, heads, L, S] and is
/// added; a u8 mask is boolean, and 0 hides the key. is_causal hides the keys after the query's own position.
struct Attention {
  struct Sizes {
    Dim batch;
    Dim heads;
    Dim kv_heads;
    Dim queries;
    Dim keys;
    Dim head_size;
    Dim value_size;

    [[nodiscard]] Shape scores() const { return {batch, heads, queries, keys}; }
  };

  bool is_causal = false;
  std::optional<float> scale;  ///< By default 1 / sqrt(E).
  float softcap = 0;
  Dim q_num_heads = 0;
  Dim kv_num_heads = 0;

  static std::string_view name() { return "attention"; }
  Fields fields();
  static Signature signature() {
    return {.inputs = {{"Q"}, {"K"}, {"V"}, bias_port("attn_mask")},
            .axes = Axes::rows,
            .layouts = Layouts::row_major};
  }
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;

  [[nodiscard]] double intermediates(const InputShapes& inputs) const {
    return padded_count(sizes(*inputs[0], *inputs[1], *inputs[2]).scores());
  }
  [[nodiscard]] Sizes sizes(const Shape& q, const Shape& k, const Shape& v) const;
};

}  // namespace ulpbench

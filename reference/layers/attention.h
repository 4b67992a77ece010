#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// softmax(softcap(scale * Q K') + mask) V, where query heads may share a key and value head.
///   Q [N, heads, L, E]   K [N, kv heads, S, E]   V [N, kv heads, S, F]   ->   [N, heads, L, F]
/// In the 3-D form each is [N, sequence, heads * size]. Past keys and values are 4-D, and stand before K and
/// V. The mask broadcasts to [N, heads, L, all keys] and is added; a bool or u8 mask hides the key where it
/// is 0.
struct Attention {
  enum Input : uint8_t { kQ, kK, kV, kMask, kPastKey, kPastValue };

  struct Sizes {
    Dim batch;
    Dim heads;
    Dim kv_heads;
    Dim queries;
    Dim keys;  ///< With the past ones.
    Dim head_size;
    Dim value_size;
    Dim past;

    [[nodiscard]] Shape scores() const { return {batch, heads, queries, keys}; }
  };

  bool is_causal = false;
  std::optional<float> scale;  ///< By default 1 / sqrt(E).
  float softcap = 0;
  Dim q_num_heads = 0;
  Dim kv_num_heads = 0;
  Dim left_window_size = -1;  ///< How many keys a query sees on that side of its own position; -1 for all.
  Dim right_window_size = -1;

  static std::string_view name() { return "attention"; }
  Fields fields();
  [[nodiscard]] Signature signature() const;
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  [[nodiscard]] double operations(const InputShapes& inputs, const Shape& output) const;

  [[nodiscard]] double intermediates(const InputShapes& inputs) const {
    return padded_count(sizes(inputs).scores());
  }
  void state_implied(const InputShapes& inputs) {
    if (!scale) scale = static_cast<float>(1 / std::sqrt(sizes(inputs).head_size));
  }
  [[nodiscard]] Sizes sizes(const InputShapes& inputs) const;
  static bool is_boolean_mask(DType dtype) { return dtype == DType::boolean || dtype == DType::u8; }
};

}  // namespace ulpbench

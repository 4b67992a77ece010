// The layers of language models that are made of others.
#pragma once

#include "reference/layers/definition.h"

namespace ulpbench {

/// Turns pairs of each head's first elements through their token's angles.
///   X [N, heads, L, E] or [N, L, heads * E]   cos and sin [N, L, pairs], or [positions, pairs] with
///   position_ids [N, L]
/// The last three may have 1 for N.
struct RotaryEmbedding {
  enum Input : uint8_t { kX, kCos, kSin, kPositions };
  struct Sizes {
    Dim batch;
    Dim heads;
    Dim tokens;
    Dim head_size;
    Dim pairs;
    Dim angle_batch;
  };

  bool interleaved = false;      ///< Neighbours make a pair, and not the two halves' elements.
  Dim rotary_embedding_dim = 0;  ///< 0 turns all.
  Dim num_heads = 0;

  static std::string_view name() { return "rotary_embedding"; }
  Fields fields() {
    return {{"interleaved", &interleaved},
            {"rotary_embedding_dim", &rotary_embedding_dim},
            {"num_heads", &num_heads}};
  }
  static Signature signature();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes&, const Shape& output) {
    return operations_per_element(3, output);
  }

  static std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs);
  [[nodiscard]] Sizes sizes(const InputShapes& inputs) const;
};

/// The log-softmax of each label's score, negated and weighted. A mean divides by the sum of the weights.
///   scores [N, C, more...]   labels [N, more...]   weights [C]
struct CrossEntropy {
  enum class Reduction : uint8_t { mean, sum, none };

  Reduction reduction = Reduction::mean;
  Dim ignore_index = kUnstated;

  static std::string_view name() { return "cross_entropy"; }
  Fields fields() {
    return {{"reduction", Choice(reduction, {"mean", "sum", "none"})}, {"ignore_index", &ignore_index}};
  }
  static Signature signature();
  [[nodiscard]] Shapes output_shapes(const InputShapes& inputs) const;
  static double operations(const InputShapes& inputs, const Shape&) {
    return operations_per_element(4, *inputs[0]);
  }

  [[nodiscard]] std::optional<WholeRange> range_of(size_t input, const InputShapes& inputs) const;
  static double intermediates(const InputShapes& inputs) { return 4 * padded_count(*inputs[0]); }
};

}  // namespace ulpbench

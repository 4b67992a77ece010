#include "reference/layers/language.h"

#include "reference/support/error.h"

namespace ulpbench {

Signature RotaryEmbedding::signature() {
  return {.inputs = {{"X"},
                     {.name = "cos_cache", .role = Port::Role::bias, .is_table = true},
                     {.name = "sin_cache", .role = Port::Role::bias, .is_table = true},
                     index_port("position_ids", true)},
          .axes = Axes::rows,
          .layouts = Layouts::row_major};
}

RotaryEmbedding::Sizes RotaryEmbedding::sizes(const InputShapes& inputs) const {
  const Shape& x = *inputs[kX];
  require(rank(x) == 3 || rank(x) == 4, "input X {} must have rank 3 or 4", x);
  require(rank(x) == 4 ? num_heads == 0 || num_heads == x[1] : num_heads > 0 && x[2] % num_heads == 0,
          "params.num_heads is {}, which does not fit input X {}", num_heads, x);
  Sizes size = rank(x) == 4 ? Sizes{x[0], x[1], x[2], x[3]} : Sizes{x[0], num_heads, x[1], x[2] / num_heads};
  const Dim turned = rotary_embedding_dim == 0 ? size.head_size : rotary_embedding_dim;
  require(
      turned > 0 && turned <= size.head_size && turned % 2 == 0,
      "it turns {} of a head's {} elements, but needs an even number of them (params.rotary_embedding_dim)",
      turned, size.head_size);
  size.pairs = turned / 2;
  const Shape& batched = *inputs[inputs[kPositions] ? kPositions : kCos];
  size.angle_batch = !batched.empty() && batched[0] == 1 ? 1 : size.batch;
  return size;
}

Shapes RotaryEmbedding::output_shapes(const InputShapes& inputs) const {
  const Sizes size = sizes(inputs);
  const Shape& cos = *inputs[kCos];
  require_shape("position_ids", inputs[kPositions], {size.angle_batch, size.tokens});
  require_shape("cos_cache", cos,
                inputs[kPositions] ? Shape{std::max<Dim>(cos.empty() ? 1 : cos[0], 1), size.pairs}
                                   : Shape{size.angle_batch, size.tokens, size.pairs});
  require_shape("sin_cache", inputs[kSin], cos);
  return {*inputs[kX]};
}

std::optional<WholeRange> RotaryEmbedding::range_of(size_t input, const InputShapes& inputs) {
  if (input != kPositions) return std::nullopt;
  return WholeRange{"a position", 0, inputs[kCos]->front() - 1};
}

Signature CrossEntropy::signature() {
  return {.inputs = {{"scores"}, index_port("labels"), {"weights", Port::Role::gain, true, Domain::positive}},
          .outputs = {{"loss"}, {"log_prob"}},
          .layouts = Layouts::row_major};
}

Shapes CrossEntropy::output_shapes(const InputShapes& inputs) const {
  const Shape& scores = *inputs[0];
  require(rank(scores) >= 2 && scores[1] > 0,
          "input scores must be [N, classes, ...] with at least one class, not {}", scores);
  // Then f32 holds every label.
  constexpr Dim kMostClasses = 1 << 24;
  require(scores[1] <= kMostClasses && (ignore_index == kUnstated || std::abs(ignore_index) <= kMostClasses),
          "the classes or params.ignore_index are past the limit of 2^24");
  Shape labels = scores;
  labels.erase(labels.begin() + 1);
  require_shape("labels", inputs[1], labels);
  require_shape("weights", inputs[2], {scores[1]});
  return {reduction == Reduction::none ? labels : Shape{}, scores};
}

std::optional<WholeRange> CrossEntropy::range_of(size_t input, const InputShapes& inputs) const {
  if (input != 1) return std::nullopt;
  return WholeRange{"a label", 0, (*inputs[0])[1] - 1,
                    ignore_index == kUnstated ? std::nullopt : std::optional(ignore_index)};
}

}  // namespace ulpbench

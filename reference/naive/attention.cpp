#include "reference/naive/contraction.h"

namespace ulpbench::naive {
namespace {

/// The position of the first element of one head's vector for one token, in either form of the layer.
Dim vector_position(const Shape& shape, Dim heads, Dim item, Dim head, Dim token) {
  if (rank(shape) == 4) return ((item * heads + head) * shape[2] + token) * shape[3];
  return ((item * shape[1] + token) * heads + head) * (shape[2] / heads);
}

Real masked(Real score, const Input& mask, Dim position, const Shape& scores) {
  const Real entry = mask.broadcast(position, scores);
  if (mask.stored.dtype != DType::u8) return score + entry;
  return entry.value == 0 ? score + Real{-kInfinity} : score;
}

}  // namespace

Arrays evaluate(const Attention& attention, const Context& context) {
  const Input& q = context.input(0);
  const Input& k = context.input(1);
  const Input& v = context.input(2);
  const Attention::Sizes size = attention.sizes(q.shape, k.shape, v.shape);
  const Shape scores_shape = size.scores();
  const Real scale = attention.scale ? Real{*attention.scale} : constant(1 / std::sqrt(size.head_size));
  const Real softcap{attention.softcap};
  const auto factor = [&](Real x) { return rounded_for_products(x, context.math); };

  Array y(context.output_shape());
  const Dim cost = size.queries * size.keys * (size.head_size + size.value_size + 4 * kElementCost);
  parallel_for(size.batch * size.heads, cost, [&](Dim at) {
    const Dim item = at / size.heads;
    const Dim head = at % size.heads;
    const Dim kv_head = head / (size.heads / size.kv_heads);
    std::vector<Factors> keys(size.keys);
    std::vector<Factors> value_columns(size.value_size);
    for (Dim j = 0; j < size.keys; ++j) {
      const Dim key = vector_position(k.shape, size.kv_heads, item, kv_head, j);
      const Dim value = vector_position(v.shape, size.kv_heads, item, kv_head, j);
      for (Dim e = 0; e < size.head_size; ++e) keys[j].push(factor(k[key + e]));
      for (Dim f = 0; f < size.value_size; ++f) value_columns[f].push(factor(v[value + f]));
    }
    std::vector<Real> scores(size.keys);
    for (Dim i = 0; i < size.queries; ++i) {
      throw_if_stopped();
      Factors query;
      const Dim first = vector_position(q.shape, size.heads, item, head, i);
      for (Dim e = 0; e < size.head_size; ++e) query.push(factor(q[first + e]));
      for (Dim j = 0; j < size.keys; ++j) {
        Real score = held_in_f32(context.sum().add_products(query, keys[j]).total() * scale);
        if (softcap.value > 0) score = softcap * tanh(score / softcap);
        if (const auto& mask = context.inputs[3]) {
          score = held_in_f32(masked(score, *mask, (at * size.queries + i) * size.keys + j, scores_shape));
        }
        scores[j] = attention.is_causal && j > i ? score + Real{-kInfinity} : score;
      }
      softmax_row(scores, false, context.bound);
      Factors weights;
      for (const Real weight : scores) weights.push(factor(weight));
      const Dim result = vector_position(y.shape, size.heads, item, head, i);
      for (Dim f = 0; f < size.value_size; ++f) {
        y[result + f] = context.sum().add_products(weights, value_columns[f]).total();
      }
    }
  });
  return only(std::move(y));
}

}  // namespace ulpbench::naive

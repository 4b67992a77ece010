#include <mutex>
#include <numbers>

#include "reference/naive/kernels.h"

namespace ulpbench::naive {
namespace {

using enum Attention::Input;

/// The position of the first element of one head's vector for one token, in either form of the layer.
Dim vector_position(const Shape& shape, Dim heads, Dim item, Dim head, Dim token) {
  if (rank(shape) == 4) return ((item * heads + head) * shape[2] + token) * shape[3];
  return ((item * shape[1] + token) * heads + head) * (shape[2] / heads);
}

/// An element of the keys or values, by item, head, token and place. The past tokens come first.
Real cached(const Context& context, const Attention::Sizes& size, bool is_key, const Index& at) {
  const bool is_past = at[2] < size.past;
  const Input& input =
      is_key ? context.input(is_past ? kPastKey : kK) : context.input(is_past ? kPastValue : kV);
  return input[vector_position(input.shape, size.kv_heads, at[0], at[1],
                               is_past ? at[2] : at[2] - size.past) +
               at[3]];
}

Real masked(Real score, const Input& mask, Dim position, const Shape& scores) {
  const Real entry = mask.broadcast(position, scores);
  if (!Attention::is_boolean_mask(mask.stored.dtype)) return score + entry;
  const Real kept = entry.value == 0 ? score + Real{-kInfinity} : score;
  return entry.may_be_zero() && mask.errors != nullptr ? Real{kept.value, kNotJudged} : kept;
}

/// `ahead` is how far the key stands after the query.
bool is_hidden(const Attention& attention, Dim ahead) {
  return (attention.is_causal && ahead > 0) ||
         (attention.right_window_size >= 0 && ahead > attention.right_window_size) ||
         (attention.left_window_size >= 0 && -ahead > attention.left_window_size);
}

/// Whether a weight that counts at all may be several times as large.
bool is_wide_open(Real weight) {
  constexpr double kNegligible = 0x1p-20;
  return kErrorFactor * weight.error > std::max(2 * weight.value, kNegligible);
}

/// With 16-bit queries, and values no wider, the second product has 16-bit operands too.
DType type_of_weights(DType query, DType value) {
  if (traits(query).bits != 16 || traits(value).bits > 16) return DType::f32;
  return value == DType::bf16 ? value : query;
}

Array attend(const Attention& attention, const Attention::Sizes& size, const Context& context) {
  const Input& q = context.input(kQ);
  const Shape scores_shape = size.scores();
  const Real scale = attention.scale ? Real{*attention.scale} : constant(1 / std::sqrt(size.head_size));
  const Real softcap{attention.softcap};
  const MayRound factor = context.may_round_factors();
  const DType value_type = context.input(kV).dtype;
  const DType weight_type = type_of_weights(q.dtype, value_type);
  const MayRound like_data = context.may_round_like(weight_type);
  const bool is_math_alike = kMathNames.at(static_cast<size_t>(context.math)) == name_of(weight_type);
  const auto scoring = context.arithmetic.accumulator_for(q.dtype, context.input(kK).dtype, context.math);
  const auto weighting = context.arithmetic.accumulator_for(q.dtype, value_type, context.math);
  // Under `math`, a kernel may fold the scale into a query and round that, even if the query itself needs no
  // rounding.
  const auto query_factor = [&](Real x) {
    if (!factor || !factor.leaves(x)) return factor(x);
    const Real base_change{std::numbers::log2e};
    return factor(x * base_change) / base_change;
  };

  Array y(context.output_shape());
  std::mutex mutex;
  const Dim cost = size.queries * size.keys * (size.head_size + size.value_size + 4 * kElementCost);
  parallel_for(size.batch * size.heads, cost, [&](Dim at) {
    const Dim item = at / size.heads;
    const Dim head = at % size.heads;
    const Dim kv_head = head / (size.heads / size.kv_heads);
    std::vector<Factors> keys(size.keys);
    std::vector<Factors> value_columns(size.value_size);
    for (Dim j = 0; j < size.keys; ++j) {
      for (Dim e = 0; e < size.head_size; ++e)
        keys[j].push(factor(cached(context, size, true, {item, kv_head, j, e})));
      for (Dim f = 0; f < size.value_size; ++f)
        value_columns[f].push(factor(cached(context, size, false, {item, kv_head, j, f})));
    }
    std::vector<Real> scores(size.keys);
    for (Dim i = 0; i < size.queries; ++i) {
      throw_if_stopped();
      Factors query;
      const Dim first = vector_position(q.shape, size.heads, item, head, i);
      for (Dim e = 0; e < size.head_size; ++e) query.push(query_factor(q[first + e]));
      for (Dim j = 0; j < size.keys; ++j) {
        Real score = held_in_f32(context.sum().add_products(query, keys[j]).total(scoring) * scale);
        if (softcap.value > 0) score = softcap * context.functions.tanh(score / softcap);
        if (const auto& mask = context.inputs[kMask]) {
          score = masked(score, *mask, (at * size.queries + i) * size.keys + j, scores_shape);
          // Masks often hold the lowest f32. The key is as hidden if that overflows.
          if (score.value > 0) score = held_in_f32(score);
        }
        scores[j] = is_hidden(attention, j - size.past - i) ? score + Real{-kInfinity} : score;
      }
      const Dim result = vector_position(y.shape, size.heads, item, head, i);
      if (size.keys > 0 &&
          std::ranges::all_of(scores, [](Real x) { return x.value == -kInfinity && x.bounded(); })) {
        // The formula gives NaN, and most kernels 0.
        const std::scoped_lock lock(mutex);
        for (Dim f = 0; f < size.value_size; ++f)
          y.alternatives.set(result + f, std::array{Real{std::nan("")}});
        continue;
      }
      softmax_row(scores, false, context);
      Factors weights;
      for (const Real weight : scores) weights.push(factor(is_math_alike ? weight : like_data(weight)));
      // A weight that is wide open moves all the others with it, so their errors are not independent.
      const bool is_open = std::ranges::any_of(scores, is_wide_open);
      for (Dim f = 0; f < size.value_size; ++f) {
        y[result + f] = Sum(is_open ? Bound::worst_case : context.evaluation.bound)
                            .add_products(weights, value_columns[f])
                            .total(weighting);
      }
    }
  });
  return y;
}

}  // namespace

Arrays evaluate(const Attention& attention, const Context& context) {
  const Attention::Sizes size = attention.sizes(context.input_shapes());
  Arrays outputs = only(attend(attention, size, context));
  for (size_t i = 1; i < context.outputs_wanted; ++i) {
    const Shape& shape = context.output_shapes[i];
    outputs.push_back(tabulate(
        shape, 1, [&](Dim position) { return cached(context, size, i == 1, index_of(position, shape)); }));
  }
  return outputs;
}

}  // namespace ulpbench::naive

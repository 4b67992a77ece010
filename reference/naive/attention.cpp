#include <mutex>
#include <numbers>
#include <utility>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

using enum Attention::Input;

/// The position of the first element of one head's vector for one token, in either form of the layer.
Dim vector_position(const Shape& shape, Dim heads, Dim item, Dim head, Dim token) {
  if (rank(shape) == 4) return ((item * heads + head) * shape[2] + token) * shape[3];
  return ((item * shape[1] + token) * heads + head) * (shape[2] / heads);
}

/// An element of the keys or values, by item, head, token and place. The past tokens come first.
Place cache_place(const Context& context, const Attention::Sizes& size, bool is_key, const Index& at) {
  const bool is_past = at[2] < size.past;
  const size_t input = is_key ? (is_past ? kPastKey : kK) : (is_past ? kPastValue : kV);
  return {input, vector_position(context.input(input).shape, size.kv_heads, at[0], at[1],
                                 is_past ? at[2] : at[2] - size.past) +
                     at[3]};
}

Real cached(const Context& context, const Attention::Sizes& size, bool is_key, const Index& at) {
  const auto [input, position] = cache_place(context, size, is_key, at);
  return context.input(input)[position];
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

std::vector<Factors> columns_of(const std::vector<Factors>& rows, Dim count) {
  std::vector<Factors> columns(count);
  for (const Factors& row : rows) {
    for (Dim i = 0; i < count; ++i) columns[i].push(row[i]);
  }
  return columns;
}

/// The keys and values of one query head of one item.
struct Head {
  Head(const Attention& layer, const Context& given, Dim number)
      : attention(layer), context(given), at(number) {
    for (Dim j = 0; j < size.keys; ++j) {
      for (Dim e = 0; e < size.head_size; ++e)
        keys[j].push(factor(cached(context, size, true, {item, kv_head, j, e})));
      for (Dim f = 0; f < size.value_size; ++f)
        value_columns[f].push(factor(cached(context, size, false, {item, kv_head, j, f})));
    }
  }

  [[nodiscard]] Dim position(const Shape& shape, Dim token) const {
    return vector_position(shape, size.heads, item, at % size.heads, token);
  }

  [[nodiscard]] Factors query(Dim i) const {
    const Input& q = context.input(kQ);
    const Real base_change{std::numbers::log2e};
    Factors elements;
    for (Dim e = 0; e < size.head_size; ++e) {
      // Under `math`, a kernel may fold the scale into a query and round that, even if the query itself needs
      // no rounding.
      const Real x = q[position(q.shape, i) + e];
      elements.push(!factor || !factor.leaves(x) ? factor(x) : factor(x * base_change) / base_change);
    }
    return elements;
  }

  /// `cap_slopes`, if given, gets the slope of the softcap at each.
  std::vector<Real> scores(Dim i, std::vector<Real>* cap_slopes = nullptr) const {
    throw_if_stopped();
    const Factors own = query(i);
    const Real softcap{attention.softcap};
    const Shape shape = size.scores();
    std::vector<Real> row(size.keys);
    for (Dim j = 0; j < size.keys; ++j) {
      Real score = held_in_f32(context.sum().add_products(own, keys[j]).total(scoring) * scale);
      if (softcap.value > 0) {
        const Real bent = context.functions.tanh(score / softcap);
        score = softcap * bent;
        if (cap_slopes != nullptr) (*cap_slopes)[j] = Real{1} - bent * bent;
      }
      if (const auto& mask = context.inputs[kMask]) {
        score = masked(score, *mask, (at * size.queries + i) * size.keys + j, shape);
        // Masks often hold the lowest f32. The key is as hidden if that overflows.
        if (score.value > 0) score = held_in_f32(score);
      }
      row[j] = is_hidden(attention, j - size.past - i) ? score + Real{-kInfinity} : score;
    }
    return row;
  }

  /// What a product makes of a weight, or of a score's gradient.
  [[nodiscard]] Real as_factor(Real x) const { return factor(is_math_alike ? x : like_data(x)); }

  /// A gradient of the queries or the keys. Kernels scale either the terms or their sum.
  [[nodiscard]] Real scaled_total(Sum sum) const {
    return sum.may_defer(std::abs(scale.value), 1).total(scoring) * scale;
  }

  [[nodiscard]] std::vector<Real> weighted_values(std::span<const Real> row) const {
    Factors weights;
    for (const Real& weight : row) weights.push(as_factor(weight));
    // A weight that is wide open moves all the others with it, so their errors are not independent.
    const Bound bound = std::ranges::any_of(row, is_wide_open) ? Bound::worst_case : context.evaluation.bound;
    std::vector<Real> y(size.value_size);
    for (Dim f = 0; f < size.value_size; ++f)
      y[f] = Sum(bound).add_products(weights, value_columns[f]).total(weighting);
    return y;
  }

  const Attention& attention;
  const Context& context;
  Dim at;  ///< Among the heads of all items.
  Attention::Sizes size = attention.sizes(context.input_shapes());
  Dim item = at / size.heads;
  Dim kv_head = at % size.heads / (size.heads / size.kv_heads);
  Real scale = attention.scale ? Real{*attention.scale} : constant(1 / std::sqrt(size.head_size));
  MayRound factor = context.may_round_factors();
  DType weight_type = type_of_weights(context.input(kQ).dtype, context.input(kV).dtype);
  MayRound like_data = context.may_round_like(weight_type);
  bool is_math_alike = kMathNames.at(static_cast<size_t>(context.math)) == name_of(weight_type);
  std::optional<Accumulator> scoring =
      context.arithmetic.accumulator_for(context.input(kQ).dtype, context.input(kK).dtype, context.math);
  std::optional<Accumulator> weighting =
      context.arithmetic.accumulator_for(context.input(kQ).dtype, context.input(kV).dtype, context.math);
  std::vector<Factors> keys = std::vector<Factors>(size.keys);
  std::vector<Factors> value_columns = std::vector<Factors>(size.value_size);
};

bool sees_nothing(const std::vector<Real>& scores) {
  return !scores.empty() &&
         std::ranges::all_of(scores, [](Real x) { return x.value == -kInfinity && x.bounded(); });
}

Dim cost_of_head(const Attention::Sizes& size) {
  return size.queries * size.keys * (size.head_size + size.value_size + 4 * kElementCost);
}

Array attend(const Attention& attention, const Attention::Sizes& size, const Context& context) {
  Array y(context.output_shape());
  std::mutex mutex;
  parallel_for(size.batch * size.heads, cost_of_head(size), [&](Dim at) {
    const Head head(attention, context, at);
    for (Dim i = 0; i < size.queries; ++i) {
      std::vector<Real> scores = head.scores(i);
      const Dim result = head.position(y.shape, i);
      if (sees_nothing(scores)) {
        // The formula gives NaN, and most kernels 0.
        const std::scoped_lock lock(mutex);
        for (Dim f = 0; f < size.value_size; ++f)
          y.alternatives.set(result + f, std::array{Real{std::nan("")}});
        continue;
      }
      softmax_row(scores, false, context);
      y.data.set(result, head.weighted_values(scores));
    }
  });
  return y;
}

/// The gradient of the keys or the values of one head: over the queries, a row for each key times a vector.
class CacheGradient {
 public:
  CacheGradient(Dim keys, Dim width, const Context& context)
      : keys_(keys), width_(width), sums_(keys * width, context.sum()) {}

  void add(Factors row, Factors vector) {
    constexpr size_t kMostHeld = 128;
    rows_.push_back(std::move(row));
    vectors_.push_back(std::move(vector));
    if (rows_.size() == kMostHeld) add_held();
  }

  void give(const Head& head, bool is_key, Totals& totals) {
    add_held();
    for (Dim i = 0; i < keys_ * width_; ++i) {
      const Place place =
          cache_place(head.context, head.size, is_key, {head.item, head.kv_head, i / width_, i % width_});
      totals.add(place, is_key ? head.scaled_total(sums_[i]) : sums_[i].total(head.weighting));
    }
  }

 private:
  void add_held() {
    const std::vector<Factors> by_key = columns_of(std::exchange(rows_, {}), keys_);
    const std::vector<Factors> by_place = columns_of(std::exchange(vectors_, {}), width_);
    for (Dim i = 0; i < keys_ * width_; ++i) sums_[i].add_products(by_key[i / width_], by_place[i % width_]);
  }

  Dim keys_;
  Dim width_;
  std::vector<Sum> sums_;
  std::vector<Factors> rows_;
  std::vector<Factors> vectors_;
};

/// As flash attention has it: the weights come from a saved logarithm of their sum, and the mean slope of a
/// row from the saved result. A query that sees nothing passes nothing on.
void differentiate_head(const Head& head, const BackwardContext& context, CacheGradient& dk,
                        CacheGradient& dv, Totals& totals) {
  const Attention::Sizes& size = head.size;
  const Shape scores_shape = size.scores();
  const std::vector<Factors> key_columns = columns_of(head.keys, size.head_size);
  const std::vector<Factors> values = columns_of(head.value_columns, size.keys);
  std::vector cap_slopes(size.keys, Real{1});
  for (Dim i = 0; i < size.queries; ++i) {
    std::vector<Real> weights = head.scores(i, &cap_slopes);
    if (sees_nothing(weights)) continue;
    softmax_row(weights, true, context);
    for (Real& weight : weights) weight = context.functions.exp(weight);
    Factors dy;
    Factors y;
    for (const Real& result : head.weighted_values(weights)) {
      dy.push(head.factor(context.dy()[head.position(context.output_shape(), i) + std::ssize(y.values)]));
      y.push(context.saved(result));
    }
    Real mean_slope = with_shared_divisor(context.sum().add_products(dy, y).total(), weights);
    std::vector<Real> slopes(size.keys);
    for (Dim j = 0; j < size.keys; ++j) {
      slopes[j] = context.sum().add_products(dy, values[j]).total(head.weighting);
      // The textbook takes the mean from the slopes, so one that overflows reaches every key.
      if (mean_slope.bounded() && slopes[j].error == kUnbounded) mean_slope.error = kUnbounded;
    }
    Factors as_factors;
    Factors of_scores;
    Factors pulls;  // How each of those moves with the mean slope, whose error they share.
    for (Dim j = 0; j < size.keys; ++j) {
      const Real of_score = weights[j] * held_in_f32(slopes[j] - mean_slope);
      totals.add_broadcast(kMask, (head.at * size.queries + i) * size.keys + j, scores_shape, of_score);
      as_factors.push(head.as_factor(weights[j]));
      const Real capped = chain(of_score, cap_slopes[j]).value;
      const bool may_overflow = capped.bounded() && !held_in_f32(capped * head.scale).bounded();
      of_scores.push(head.as_factor(may_overflow ? Real{capped.value, kUnbounded} : capped));
      pulls.push({weights[j].value * cap_slopes[j].value});
    }
    for (Dim e = 0; e < size.head_size && context.wants(kQ); ++e) {
      Sum sum = context.sum().add_products(of_scores, key_columns[e]);
      const double pull = Sum(Bound::typical).add_products(pulls, key_columns[e]).exact_total().value;
      if (std::isfinite(pull)) sum.add({0, times(pull, mean_slope.error), mean_slope.narrow_share});
      totals.add({kQ, head.position(context.input(kQ).shape, i) + e}, head.scaled_total(sum));
    }
    dk.add(std::move(of_scores), head.query(i));
    dv.add(std::move(as_factors), std::move(dy));
  }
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

Arrays differentiate(const Attention& attention, const BackwardContext& context) {
  const Attention::Sizes size = attention.sizes(context.input_shapes());
  const Dim sharing = size.heads / std::max<Dim>(size.kv_heads, 1);
  Totals totals(context);
  for_each_item(!context.wants(kMask), sharing > 0 ? size.batch * size.kv_heads : 0,
                3 * sharing * cost_of_head(size), [&](Dim shared) {
                  CacheGradient dk(size.keys, size.head_size, context);
                  CacheGradient dv(size.keys, size.value_size, context);
                  for (Dim i = 0; i < sharing; ++i) {
                    const Head head(attention, context, shared * sharing + i);
                    differentiate_head(head, context, dk, dv, totals);
                    if (i + 1 < sharing) continue;
                    dk.give(head, true, totals);
                    dv.give(head, false, totals);
                  }
                });
  return totals.take();
}

}  // namespace ulpbench::naive

// Attention and the LSTM.
#include <algorithm>
#include <numbers>

#include "tests/judge/fused/variants.h"

namespace ulpbench::planted_fused {
namespace {

enum Rounding : uint8_t { kWeights, kQueries, kKeys, kProducts = kQueries, kScores = kKeys };

/// How many keys are taken at once; 0 for the textbook's softmax.
Dim flash_block(const Call& call, Dim keys) {
  if (call.on("flash, in blocks of 1") || call.on("result held in the narrow type between keys")) return 1;
  if (call.on("flash, in blocks of 64")) return 64;
  if (call.on("flash, in one block")) return keys;
  const bool is_flash = kVariants[call.variant].name.starts_with("flash") ||
                        call.on("sum not rescaled for a new maximum") ||
                        call.on("result not rescaled for a new maximum");
  return is_flash ? 16 : 0;
}

float weight_of(const Call& call, float weight) {
  return call.on("weights held in f8") ? with_bits(weight, 4) : call.may_round(kWeights, weight);
}

Floats textbook(const Call& call, Floats weights, const Input& v, Dim first_key) {
  const float peak = call.on("softmax without its maximum") ? 0 : std::ranges::max(weights);
  float total = 0;
  for (float& each : weights) total += each = call.exp(each - peak);
  if (call.on("padded keys count in the sum"))
    total += static_cast<float>(-weights.size() % 16) * call.exp(-peak);
  Floats y(v.shape.back());
  for (Dim j = 0; j < std::ssize(weights); ++j) {
    const float weight = weight_of(call, weights[j] / total);
    for (size_t f = 0; f < y.size(); ++f) y[f] += weight * v.row(first_key + j)[f];
  }
  return y;
}

Floats flash(const Call& call, const Floats& scores, const Input& v, Dim first_key, Dim block) {
  const auto exp = [&](float x) {
    return call.on("flash, in powers of two") ? std::exp2(x * std::numbers::log2e_v<float>) : std::exp(x);
  };
  Floats y(v.shape.back());
  float peak = -std::numeric_limits<float>::infinity();
  float total = 0;
  const Dim blocks = ceil_div(std::ssize(scores), block);
  for (Dim step = 0; step < blocks; ++step) {
    const Dim begin = (call.on("flash, last block first") ? blocks - 1 - step : step) * block;
    const Dim end = std::min(begin + block, std::ssize(scores));
    const float own_peak = *std::max_element(scores.begin() + begin, scores.begin() + end);
    if (own_peak > peak + (call.on("flash, rescaling only for a much larger maximum") ? 5.0F : 0.0F)) {
      const float shrinkage = exp(peak - own_peak);
      peak = own_peak;
      total *= call.on("sum not rescaled for a new maximum") ? 1 : shrinkage;
      for (float& each : y) each *= call.on("result not rescaled for a new maximum") ? 1 : shrinkage;
    }
    for (Dim j = begin; j < end; ++j) {
      const float weight = weight_of(call, exp(scores[j] - peak));
      total += call.on("flash, dividing by the sum of the rounded weights") ? weight : exp(scores[j] - peak);
      for (size_t f = 0; f < y.size(); ++f) {
        y[f] += weight * v.row(first_key + j)[f];
        if (call.on("result held in the narrow type between keys")) y[f] = call.narrow(y[f]);
      }
    }
  }
  for (float& each : y) each /= total;
  return y;
}

/// Of one batch item. `finish` makes a score of a product.
template <class Finish>
std::vector<Floats> attend(const Call& call, const Input& q, const Input& k, const Input& v, bool is_causal,
                           const Finish& finish) {
  const auto [queries, keys] = std::pair{q.shape[2], k.shape[2]};
  Floats y;
  for (Dim at = 0; at < q.rows(); ++at) {
    const Dim head = at / queries;
    const Dim first_key =
        (call.on("key heads shared in turn") ? head % k.shape[1] : head / (q.shape[1] / k.shape[1])) * keys;
    Dim seen =
        is_causal ? keys - queries + at % queries + (call.on("causal mask one key late") ? 2 : 1) : keys;
    seen = std::min(seen, keys - (call.on("last key dropped") ? 1 : 0));
    Floats scores(seen);
    for (Dim j = 0; j < seen; ++j) scores[j] = finish(call.dot(q.row(at), k.row(first_key + j)));
    const Dim block = flash_block(call, keys);
    const Floats row =
        block > 0 ? flash(call, scores, v, first_key, block) : textbook(call, scores, v, first_key);
    y.insert(y.end(), row.begin(), row.end());
  }
  return {y};
}

float scale_for(const Call& call, const Input& q) {
  const Dim size =
      call.on("scale of a padded head size") ? ceil_div(q.shape.back(), 32) * 32 : q.shape.back();
  return 1 / std::sqrt(static_cast<float>(size));
}

Input scaled(const Call& call, Input x, float factor, Rounding rounding) {
  for (float& each : x.values) each = call.may_round(rounding, each * factor);
  return x;
}

Input turned(const Call& call, Input x, bool is_key) {
  const Dim pairs = call.inputs[5].shape.back();
  const bool neighbours = call.on("neighbours turned in place of halves");
  for (Dim at = 0; at < x.rows() * pairs; ++at) {
    const auto [row, pair] = std::pair{at / pairs, at % pairs};
    const Dim token = is_key && call.on("keys turned by the first token's angles") ? 0 : row % x.shape[2];
    const float cos = call.inputs[5].row(token)[pair];
    const float sin = call.inputs[6].row(token)[pair] * (call.on("rotation the other way") ? -1.0F : 1.0F);
    float& a = x.values[row * x.shape.back() + (neighbours ? 2 * pair : pair)];
    float& b = (&a)[neighbours ? 1 : pairs];
    std::tie(a, b) = std::pair{a * cos - b * sin, a * sin + b * cos};
  }
  return x;
}

Input after(const Input& past, const Input& fresh) {
  Input all{fresh.shape};
  all.shape[2] += past.shape[2];
  for (Dim head = 0; head < all.shape[1]; ++head) {
    for (const Input* part : {&past, &fresh}) {
      const Dim size = part->shape[2] * part->shape[3];
      std::copy_n(part->values.begin() + head * size, size, std::back_inserter(all.values));
    }
  }
  return all;
}

}  // namespace

std::vector<Floats> attention(const Call& call) {
  const float scale = scale_for(call, call.inputs[0]);
  return attend(call, call.inputs[0], call.inputs[1], call.inputs[2], call.is_causal, [&](float product) {
    return call.on("scores rounded") ? call.narrow(product * scale) : product * scale;
  });
}

std::vector<Floats> eager_attention(const Call& call) {
  const Input& q = call.inputs[0];
  const Input& k = call.inputs[1];
  const float scale = scale_for(call, q);
  const auto score = [&](float product) { return call.may_round(kScores, product); };
  if (call.on("scale applied to the queries"))
    return attend(call, scaled(call, q, scale, kProducts), k, call.inputs[2], false, score);
  if (call.on("scale applied to the keys"))
    return attend(call, q, scaled(call, k, scale, kProducts), call.inputs[2], false, score);
  return attend(call, q, k, call.inputs[2], false,
                [&](float product) { return score(call.may_round(kProducts, product) * scale); });
}

std::vector<Floats> rotary_attention(const Call& call) {
  const float scale = scale_for(call, call.inputs[0]);
  const bool is_early = call.on("scale applied to the queries");
  return attend(call, scaled(call, turned(call, call.inputs[0], false), is_early ? scale : 1, kQueries),
                after(call.inputs[3], scaled(call, turned(call, call.inputs[1], true), 1, kKeys)),
                after(call.inputs[4], call.inputs[2]), true,
                [&](float product) { return is_early ? product : product * scale; });
}

std::vector<Floats> lstm(const Call& call) {
  enum Step : uint8_t { kState, kSums, kCell };
  const Input& x = call.inputs[0];
  const auto [batch, hidden] = std::pair{x.shape[1], call.inputs[2].shape[2]};
  const auto sigmoid = [&](float at) { return call.may_round(kCell, 1 / (1 + std::exp(-at))); };
  const auto tanh = [&](float at) { return call.may_round(kCell, std::tanh(at)); };
  Input h{{batch, hidden}, Floats(batch * hidden)};
  Floats c = h.values;
  Floats y;
  for (Dim t = 0; t < x.shape[0]; ++t) {
    const Input before = h;
    for (Dim at = 0; at < batch * hidden; ++at) {
      const auto gate = [&](Dim which) {
        const Dim row = which * hidden + at % hidden;
        return call.may_round(
            kSums, call.may_round(kSums, call.dot(x.row(t * batch + at / hidden), call.inputs[1].row(row))) +
                       call.may_round(kSums, call.dot(before.row(at / hidden), call.inputs[2].row(row))));
      };
      c[at] = call.may_round(kCell,
                             sigmoid(gate(2) + (call.on("forget gate biased by 0.1") ? 0.1F : 0)) * c[at]) +
              call.may_round(kCell, sigmoid(gate(0)) * tanh(gate(3)));
      if (!call.on("cell state kept in f32")) c[at] = call.may_round(kState, c[at]);
      y.push_back(sigmoid(gate(1)) * tanh(c[at]));
      h.values[at] = call.on("state held in f8") ? with_bits(y.back(), 4) : call.may_round(kState, y.back());
    }
  }
  return {y};
}

}  // namespace ulpbench::planted_fused

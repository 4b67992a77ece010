// The kernels that go back through a softmax along the last axis.
#include <cmath>
#include <numbers>

#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

/// As a fused kernel does, it has the weights from a saved log-sum-exp and the row's term from the saved
/// output, and the operands of its products have the type of the data.
bool is_flash(const Call& call) {
  return call.on("flash") || call.on("flash, in powers of two") ||
         call.on("flash, scaling before the products") || call.on("log-sum-exp saved in bf16") ||
         call.on("output saved in bf16");
}

Floats recomputed_weights(const Call& call, Floats scores) {
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  const float exact = call.log_sum_exp(scores);
  const float shift = call.on("log-sum-exp saved in bf16") ? in_bf16(exact) : exact;
  for (float& score : scores) {
    score = call.on("flash, in powers of two") ? std::exp2(score * kLog2E - shift * kLog2E)
                                               : std::exp(score - shift);
  }
  return scores;
}

Floats saved_output(const Call& call, const Floats& scores, const Input& v, Dim first_key) {
  const float peak = std::ranges::max(scores);
  Floats powers;
  for (const float score : scores) powers.push_back(std::exp(score - peak));
  Terms terms(v.shape.back());
  for (Dim j = 0; j < std::ssize(powers); ++j) {
    for (Dim f = 0; f < v.shape.back(); ++f)
      terms[f].push_back(call.narrow(powers[j]) * v[(first_key + j) * v.shape.back() + f]);
  }
  const float total = call.sum(powers);
  Floats y = call.sums(terms);
  for (float& each : y) each = call.saved(each / total);
  return y;
}

void add_to_row(Terms& terms, Dim row, float factor, const Floats& values) {
  for (size_t i = 0; i < values.size(); ++i) terms[row * values.size() + i].push_back(factor * values[i]);
}

}  // namespace

Results softmax(const Call& call) {
  const bool is_log = std::get<Softmax>(call.layer).log;
  const bool is_saved = call.on("slope from the saved output") || call.on("output saved in bf16");
  Floats dx;
  for (Dim row = 0; row < call.dy.rows(); ++row) {
    const Floats x = call.inputs[0].row(row);
    const Floats dy = call.dy.row(row);
    Floats p = call.softmax(x);
    const float shift = call.log_sum_exp(x);
    for (size_t i = 0; is_saved && i < x.size(); ++i)
      p[i] = is_log ? std::exp(call.saved(x[i] - shift)) : call.saved(p[i]);
    const float total = is_log ? call.sum(dy) : call.dot(dy, p);
    const float term = call.on("row's term forgotten") ? 0 : total;
    for (size_t i = 0; i < x.size(); ++i) {
      if (is_log) {
        dx.push_back(dy[i] - p[i] * term);
      } else {
        dx.push_back(call.on("slope multiplied out") ? p[i] * dy[i] - p[i] * term : p[i] * (dy[i] - term));
      }
    }
  }
  return {dx};
}

/// The mean, without weights.
Results cross_entropy(const Call& call) {
  const Input& scores = call.inputs[0];
  const Floats& labels = call.inputs[1].values;
  const auto ignored = static_cast<float>(std::get<CrossEntropy>(call.layer).ignore_index);
  const Dim left_out = call.on("mean over the ignored rows too") ? 0 : std::ranges::count(labels, ignored);
  const float share = call.dy[0] / static_cast<float>(scores.rows() - left_out);
  Floats dx;
  for (Dim row = 0; row < scores.rows(); ++row) {
    const float g = labels[row] != ignored || call.on("ignored rows get a gradient") ? share : 0;
    const Floats p = call.softmax(scores.row(row));
    for (size_t i = 0; i < p.size(); ++i) {
      const float target = static_cast<float>(i) == labels[row] ? 1 : 0;
      dx.push_back(call.on("label's term taken away last") ? p[i] * g - target * g : (p[i] - target) * g);
    }
  }
  return {dx};
}

/// In the 4-D form, with no mask but the causal one.
Results attention(const Call& call) {
  const Input& q = call.inputs[Attention::kQ];
  const Input& k = call.inputs[Attention::kK];
  const Input& v = call.inputs[Attention::kV];
  const bool is_causal = std::get<Attention>(call.layer).is_causal && !call.on("causal mask forgotten");
  const Dim queries = q.shape[2];
  const Dim sharing = q.shape[1] / k.shape[1];
  const float scale = 1 / std::sqrt(static_cast<float>(q.shape[3]));
  const float early_scale = call.on("flash, scaling before the products") ? scale : 1;
  const auto operand = [&](float value) { return is_flash(call) ? call.narrow(value) : value; };
  Terms dq(q.size());
  Terms dk(k.size());
  Terms dv(v.size());
  for (Dim row = 0; row < q.rows(); ++row) {
    const Dim first_key = row / queries / sharing * k.shape[2];
    const Dim keys = is_causal ? std::min(row % queries + 1, k.shape[2]) : k.shape[2];
    const Floats query = q.row(row);
    const Floats dy = call.dy.row(row);
    Floats scores;
    Floats dp;
    for (Dim key = first_key; key < first_key + keys; ++key) {
      scores.push_back(call.dot(query, k.row(key)) * scale);
      dp.push_back(call.dot(dy, v.row(key)));
    }
    const Floats p = is_flash(call) ? recomputed_weights(call, scores) : call.softmax(scores);
    const float total =
        is_flash(call) ? call.dot(dy, saved_output(call, scores, v, first_key)) : call.dot(dp, p);
    const float term = call.on("row's term forgotten") ? 0 : total;
    const bool is_overwritten = call.on("shared key heads overwrite") && (row / queries + 1) % sharing != 0;
    for (Dim j = 0; j < keys; ++j) {
      const float ds = operand(p[j] * (dp[j] - term) * early_scale);
      add_to_row(dq, row, ds, k.row(first_key + j));
      if (is_overwritten) continue;
      add_to_row(dk, first_key + j, ds, query);
      add_to_row(dv, first_key + j, operand(p[j]), dy);
    }
  }
  Results results = {call.sums(dq), call.sums(dk), call.sums(dv)};
  for (float& each : results[0]) each *= scale / early_scale;
  for (float& each : results[1])
    each *= call.on("scale forgotten in the keys' gradient") ? 1 : scale / early_scale;
  return results;
}

}  // namespace ulpbench::planted_backward

// The kernels that work row by row.
#include <algorithm>
#include <numeric>
#include <utility>

#include "tests/judge/fused/variants.h"

namespace ulpbench::planted_fused {
namespace {

float mean_of(const Call& call, std::span<const float> a, std::span<const float> b) {
  const Dim count =
      call.on("mean over the rounded-up count") ? ceil_div(std::ssize(a), 16) * 16 : std::ssize(a);
  return call.dot(a, b) / static_cast<float>(count);
}

float mean_of(const Call& call, std::span<const float> row) {
  return mean_of(call, row, Floats(row.size(), 1));
}

Floats less_mean(const Call& call, std::span<const float> row, bool centres) {
  Floats rest(row.begin(), row.end());
  const float mean = centres ? mean_of(call, row) : 0;
  for (float& each : rest) each -= mean;
  return rest;
}

float deviation_of(const Call& call, const Floats& rest, float epsilon) {
  const auto count = static_cast<float>(rest.size());
  float variance = mean_of(call, rest, rest);
  if (call.on("Welford variance")) {
    float mean = variance = 0;
    for (size_t i = 0; i < rest.size(); ++i) {
      const float step = rest[i] - mean;
      mean += step / static_cast<float>(i + 1);
      variance += step * (rest[i] - mean) / count;
    }
  }
  if (call.on("variance over n - 1")) variance *= count / (count - 1);
  if (call.on("epsilon ten times too large")) epsilon *= 10;
  if (call.on("epsilon left out")) epsilon = 0;
  return call.on("epsilon added after the square root") ? std::sqrt(variance) + epsilon
                                                        : std::sqrt(variance + epsilon);
}

float normalized(const Call& call, float x, float deviation) {
  if (call.on("reciprocal square root of 5 bits")) return x * with_bits(1 / deviation, 5);
  return call.on("norm divides by the deviation") ? x / deviation : x * (1 / deviation);
}

float gated(const Call& call, unsigned rounding, float gate, float up) {
  if (call.on("gate and up swapped")) std::swap(gate, up);
  const float argument = call.on("sigmoid's argument clamped at 5") ? std::clamp(gate, -5.0F, 5.0F) : gate;
  const float divisor = 1 + call.exp(-argument);
  if (call.on("gelu in place of swish")) return gate * std::erfc(-gate / std::sqrt(2.0F)) / 2 * up;
  if (call.on("sigmoid rounded in place of swish")) return gate * call.may_round(rounding, 1 / divisor) * up;
  if (call.on("gate times up first")) return call.may_round(rounding, gate * up) / divisor;
  return call.may_round(rounding, call.on("swish as a quotient") ? gate / divisor : gate * (1 / divisor)) *
         up;
}

float log_sum_exp(const Call& call, std::span<const float> row) {
  if (call.on("last classes past a multiple of 8 dropped")) row = row.first(row.size() / 8 * 8);
  const bool is_online = call.on("online log-sum-exp");
  float peak = is_online ? row[0] : std::ranges::max(row);
  if (call.on("softmax without its maximum")) peak = 0;
  float total = 0;
  for (const float x : row) {
    if (is_online && x > peak) total *= call.exp(std::exchange(peak, x) - x);
    total += call.exp(x - peak);
  }
  return peak + std::log(total);
}

void append(Floats& all, const Floats& row) { all.insert(all.end(), row.begin(), row.end()); }

}  // namespace

float truncated(DType dtype, float value) {
  const double step = ulp_at(dtype, value);
  return static_cast<float>(std::trunc(value / step) * step);
}

float with_bits(float value, int bits) {
  int exponent = 0;
  const float fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

float Call::may_round(unsigned which, float value) const {
  if (on("intermediates truncated")) return truncated(dtype, value);
  return (roundings >> which & 1) != 0 ? narrow(value) : value;
}

float Call::exp(float x) const { return on("exp of 5 bits") ? with_bits(std::exp(x), 5) : std::exp(x); }

float Call::dot(std::span<const float> a, std::span<const float> b) const {
  std::array<float, 8> lanes{};
  const size_t last_lane = on("sums in eight lanes") ? lanes.size() - 1 : 0;
  for (size_t i = 0; i + (on("last term dropped") ? 1 : 0) < a.size(); ++i) {
    const size_t k = on("sums backwards") ? a.size() - 1 - i : i;
    float& lane = lanes[i & last_lane] += a[k] * b[k];
    if (on("accumulator in the narrow type")) lane = narrow(lane);
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

Floats Call::product(std::span<const float> row, const Input& matrix) const {
  Floats y(matrix.shape[1]);
  Floats column(row.size());
  for (Dim n = 0; n < std::ssize(y); ++n) {
    for (Dim k = 0; k < std::ssize(row); ++k) column[k] = matrix[k * std::ssize(y) + n];
    y[n] = dot(row, column);
  }
  return y;
}

std::vector<Floats> scaled_rms_norm(const Call& call) {
  Floats y;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    const Floats x = less_mean(call, call.inputs[0].row(m), call.on("rms norm takes the mean away"));
    const float deviation = deviation_of(call, x, 1e-6F);
    for (Dim i = 0; i < std::ssize(x); ++i) {
      const float weight = call.inputs[1][i] + (call.on("one plus the weight") ? 1.0F : 0.0F);
      if (call.on("weight times the norm's factor first")) {
        y.push_back(x[i] * call.may_round(0, weight / deviation));
      } else if (call.on("weight applied before the norm's factor")) {
        y.push_back(x[i] * weight / deviation);
      } else {
        y.push_back(call.may_round(0, normalized(call, x[i], deviation)) * weight);
      }
    }
  }
  return {y};
}

std::vector<Floats> add_layer_norm(const Call& call) {
  Floats y;
  Floats sums;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    Floats exact(call.inputs[0].shape.back());
    std::ranges::transform(call.inputs[0].row(m), call.inputs[1].row(m), exact.begin(), std::plus());
    append(sums, call.on("residual left out of the stored sum")
                     ? less_mean(call, call.inputs[0].row(m), false)
                     : exact);
    Floats sum = exact;
    for (float& each : sum) each = call.may_round(0, each);
    const Floats& measured = call.on("statistics of the unrounded sum") ? exact : sum;
    const bool centres = !call.on("layer norm keeps the mean");
    const float mean = centres ? mean_of(call, measured) : 0;
    const float deviation = deviation_of(call, less_mean(call, measured, centres), 1e-5F);
    for (Dim i = 0; i < std::ssize(sum); ++i)
      y.push_back(normalized(call, sum[i] - mean, deviation) * call.inputs[2][i] + call.inputs[3][i]);
  }
  return {y, sums};
}

std::vector<Floats> norm_projection(const Call& call) {
  const Input& gain = call.inputs[1];
  Input w = call.inputs[2];
  const bool folds = call.on("gain folded into the weights");
  const bool waits = folds || call.on("norm's factor applied after the product");
  for (Dim i = 0; folds && i < std::ssize(w.values); ++i)
    w.values[i] = call.may_round(0, w[i] * gain[i / w.shape[1]]);
  Floats y;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    Floats h = less_mean(call, call.inputs[0].row(m), call.on("rms norm takes the mean away"));
    const float deviation = deviation_of(call, h, 1e-6F);
    for (Dim i = 0; !folds && i < std::ssize(h); ++i)
      h[i] = call.may_round(0, (waits ? h[i] : h[i] / deviation) * gain[i]);
    for (const float each : call.product(h, w)) y.push_back(waits ? each / deviation : each);
  }
  return {y};
}

std::vector<Floats> swiglu(const Call& call) {
  Floats y = call.inputs[0].values;
  for (Dim i = 0; i < std::ssize(y); ++i) y[i] = gated(call, 0, y[i], call.inputs[1][i]);
  return {y};
}

std::vector<Floats> gated_mlp(const Call& call) {
  Floats y;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    Floats h = call.product(call.inputs[0].row(m), call.inputs[1]);
    const Floats up = call.product(call.inputs[0].row(m), call.inputs[2]);
    for (size_t i = 0; i < h.size(); ++i) {
      h[i] = call.may_round(3, gated(call, 2, call.may_round(0, h[i]), call.may_round(1, up[i])));
      if (call.on("hidden state held in f8")) h[i] = with_bits(h[i], 4);
    }
    append(y, call.product(h, call.inputs[3]));
  }
  return {y};
}

std::vector<Floats> linear_cross_entropy(const Call& call) {
  Floats losses;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    const Floats exact = call.product(call.inputs[0].row(m), call.inputs[1]);
    Floats logits = exact;
    for (float& each : logits) each = call.may_round(0, each);
    float picked =
        (call.on("label's logit taken before rounding") ? exact
                                                        : logits)[static_cast<size_t>(call.inputs[2][m])];
    if (call.on("labels smoothed by 0.05")) picked += 0.05F * (mean_of(call, logits) - picked);
    const float loss = log_sum_exp(call, logits) - picked;
    losses.push_back(
        call.on("loss as the log of a narrow probability") ? -std::log(call.narrow(std::exp(-loss))) : loss);
  }
  return {losses};
}

std::vector<Floats> block_scaled_product(const Call& call) {
  constexpr Dim kBlock = 128;
  const Input& x = call.inputs[0];
  const Input& w = call.inputs[1];
  const auto [depth, columns] = std::pair{w.shape[0], w.shape[1]};
  const bool dequantizes = call.on("operands dequantized first");
  Floats y;
  for (Dim at = 0; at < x.rows() * columns; ++at) {
    const auto [m, n] = std::pair{at / columns, at % columns};
    float total = 0;
    for (Dim first = 0; first < depth; first += kBlock) {
      const Dim length = std::min(kBlock, depth - first);
      const Dim block =
          first / kBlock - (length < kBlock && call.on("short last block takes the scale before") ? 1 : 0);
      float scale =
          call.inputs[3].row(m)[block] *
          call.inputs[4].row(block)[call.on("weights' scales of the first columns for all") ? 0 : n / kBlock];
      if (call.on("scales rounded to 5 bits")) scale = with_bits(scale, 5);
      Floats column(length);
      for (Dim k = 0; k < length; ++k) column[k] = w[(first + k) * columns + n] * (dequantizes ? scale : 1);
      total += call.dot(x.row(m).subspan(first, length), column) * (dequantizes ? 1 : scale);
    }
    y.push_back(call.may_round(0, total) + call.inputs[2][n]);
  }
  return {y};
}

std::vector<Floats> quantizing_product(const Call& call) {
  Floats y;
  for (Dim m = 0; m < call.inputs[0].rows(); ++m) {
    Floats codes = less_mean(call, call.inputs[0].row(m), false);
    const float scale = std::max(std::ranges::max(codes), -std::ranges::min(codes)) / 448;
    for (float& each : codes) {
      each = call.on("quantizing by the reciprocal") ? each * (1 / scale) : each / scale;
      if (call.on("quantization truncates")) each = truncated(DType::f8_e4m3, each);
      if (!call.on("quantization skipped")) each = static_cast<float>(round_to(DType::f8_e4m3, each));
    }
    for (const float each : call.product(codes, call.inputs[1])) y.push_back(each * scale);
  }
  return {y};
}

}  // namespace ulpbench::planted_fused

// Softmax, the normalizations and the reductions.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

float peak_of(std::span<const float> row) {
  return std::accumulate(row.begin(), row.end(), -INFINITY, maximum);
}

Floats squares_about(std::span<const float> row, float centre) {
  return tabulate({std::ssize(row)}, [&](Dim i) { return (row[i] - centre) * (row[i] - centre); });
}

/// The row's maximum, and the sum of exp(x - maximum), in one pass over blocks.
std::pair<float, float> online_statistics(std::span<const float> row) {
  constexpr size_t kBlock = 256;
  float peak = -INFINITY;
  float total = 0;
  for (size_t first = 0; first < row.size(); first += kBlock) {
    const auto block = row.subspan(first, std::min(kBlock, row.size() - first));
    const float next = maximum(peak, peak_of(block));
    if (next == -INFINITY) continue;
    total = total * exponential(peak - next) +
            sum(tabulate({std::ssize(block)}, [&](Dim i) { return exponential(block[i] - next); }));
    peak = next;
  }
  return {peak, total};
}

std::pair<float, float> mean_and_variance(std::span<const float> row) {
  const Dim count = std::ssize(row);
  if (on("Welford variance")) {
    float centre = 0;
    float squares = 0;
    for (Dim i = 0; i < count; ++i) {
      const float step = row[i] - centre;
      centre += step / static_cast<float>(i + 1);
      squares += step * (row[i] - centre);
    }
    return {centre, squares / static_cast<float>(count)};
  }
  const float centre = mean(row, count);
  if (on("one-pass variance"))
    return {centre, std::max(mean(squares_about(row, 0), count) - centre * centre, 0.0F)};
  return {centre,
          mean(squares_about(row, centre), on("variance over n - 1") ? std::max<Dim>(count - 1, 1) : count)};
}

float deviation(float variance, float epsilon) {
  return on("epsilon added after the square root") ? std::sqrt(variance) + epsilon
                                                   : std::sqrt(variance + epsilon);
}

/// Each run of `length` elements, brought to mean 0 and variance 1.
Floats standardized(Floats x, Dim length, float epsilon, bool centred) {
  for (auto first = x.begin(); first != x.end(); first += length) {
    const std::span row(first, length);
    const auto [centre, variance] =
        centred ? mean_and_variance(row) : std::pair{0.0F, mean(squares_about(row, 0), length)};
    const float spread = deviation(variance, epsilon);
    const float inverse = on("12-bit reciprocal square root") ? with_bits(1 / spread, 12) : 1 / spread;
    for (float& value : row)
      value = on("norm divides by the deviation") ? (value - centre) / spread : (value - centre) * inverse;
  }
  return x;
}

Dim channel_of(Dim position, const Shape& shape) {
  return position / element_count(spatial_shape(shape)) % shape[1];
}

}  // namespace

void softmax_row(Floats& row, bool log) {
  float peak = on("softmax without the maximum") ? 0 : peak_of(row);
  Floats terms = tabulate({std::ssize(row)}, [&](Dim i) { return exponential(row[i] - peak); });
  if (on("softmax sum takes in zero lanes"))
    terms.resize(ceil_div(std::ssize(row), 8) * 8, exponential(-peak));
  float total = sum(terms);
  if (on("online softmax")) std::tie(peak, total) = online_statistics(row);
  for (size_t i = 0; i < row.size(); ++i) {
    if (log) {
      row[i] = on("log_softmax subtracts the maximum first") ? row[i] - peak - std::log(total)
                                                             : row[i] - (peak + std::log(total));
    } else {
      row[i] = on("softmax multiplies by the reciprocal") ? terms[i] * (1 / total) : terms[i] / total;
    }
  }
}

Floats compute(const Softmax& softmax, const Inputs& inputs, const Shape& y) {
  const Dim axis = resolve_axis(on("softmax always on the last axis") ? -1 : softmax.axis, rank(y));
  const Dim step = element_count(sub_shape(y, axis + 1, rank(y)));
  Floats result = inputs[0]->values;
  for (Dim first = 0; first < std::ssize(result); ++first) {
    if (first / step % y[axis] != 0) continue;
    Floats row = tabulate({y[axis]}, [&](Dim i) { return result[first + i * step]; });
    softmax_row(row, softmax.log);
    for (Dim i = 0; i < y[axis]; ++i) result[first + i * step] = row[i];
  }
  return result;
}

Floats compute(const LayerNorm& norm, const Inputs& inputs, const Shape& y) {
  const Floats x =
      standardized(inputs[0]->values, element_count(sub_shape(y, resolve_axis(norm.axis, rank(y)), rank(y))),
                   norm.epsilon, !norm.rms);
  return tabulate(y, [&](Dim i) {
    return x[i] * inputs[1]->broadcast(i, y) + (!norm.rms && inputs[2] ? inputs[2]->broadcast(i, y) : 0);
  });
}

Floats compute(const GroupNorm& norm, const Inputs& inputs, const Shape& y) {
  const Floats x =
      standardized(inputs[0]->values, element_count(y) / y[0] / norm.groups(y), norm.epsilon, true);
  return tabulate(
      y, [&](Dim i) { return x[i] * (*inputs[1])[channel_of(i, y)] + (*inputs[2])[channel_of(i, y)]; });
}

Floats compute(const BatchNorm& norm, const Inputs& inputs, const Shape& y) {
  return tabulate(y, [&](Dim i) {
    const auto of_channel = [&](size_t input) { return (*inputs[input])[channel_of(i, y)]; };
    const float scale = of_channel(1) / deviation(of_channel(4), norm.epsilon);
    if (on("batch_norm folded into scale and shift"))
      return std::fma((*inputs[0])[i], scale, of_channel(2) - of_channel(3) * scale);
    return ((*inputs[0])[i] - of_channel(3)) * scale + of_channel(2);
  });
}

Floats compute(const Lrn& lrn, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  return tabulate(y, [&](Dim i) {
    const Dim channel = channel_of(i, y);
    const Dim first = channel - (lrn.size - 1) / 2 + (on("lrn window one channel late") ? 1 : 0);
    Floats window;
    for (Dim c = std::max<Dim>(first, 0); c < std::min(first + lrn.size, y[1]); ++c)
      window.push_back(x[i + (c - channel) * element_count(spatial_shape(y))]);
    const float base = lrn.bias + lrn.alpha / static_cast<float>(lrn.size) * sum(squares_about(window, 0));
    return on("lrn takes two square roots") && lrn.beta == 0.75F ? x[i] / std::sqrt(base * std::sqrt(base))
                                                                 : x[i] / std::pow(base, lrn.beta);
  });
}

Floats compute(const Reduce& reduce, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Shape kept = reduce.kept_shape(x.shape);
  std::vector<Floats> rows(element_count(y));
  for (Dim i = 0; i < std::ssize(x.values); ++i)
    rows[position_of(index_of(i, x.shape), kept)].push_back(x[i]);
  return tabulate(y, [&](Dim i) {
    Floats& row = rows[i];
    if (on("maximum takes in zero lanes")) row.resize(ceil_div(std::ssize(row), 8) * 8);
    switch (reduce.op) {
      case Reduce::Op::sum: return sum(row);
      case Reduce::Op::mean: return mean(row, std::ssize(row));
      case Reduce::Op::max: return peak_of(row);
      case Reduce::Op::min: return -peak_of(tabulate({std::ssize(row)}, [&](Dim k) { return -row[k]; }));
      case Reduce::Op::l2: return std::sqrt(sum(squares_about(row, 0)));
      case Reduce::Op::prod: return std::accumulate(row.begin(), row.end(), 1.0F, std::multiplies());
      case Reduce::Op::l1: return sum(tabulate({std::ssize(row)}, [&](Dim k) { return std::abs(row[k]); }));
      case Reduce::Op::sum_square: return sum(squares_about(row, 0));
      case Reduce::Op::lp: {
        const float powers =
            sum(tabulate({std::ssize(row)}, [&](Dim k) { return std::pow(std::abs(row[k]), reduce.p); }));
        const float total =
            reduce.epsilon_is_floor ? std::max(powers, reduce.epsilon) : powers + reduce.epsilon;
        return reduce.root ? std::pow(total, 1 / reduce.p) : total;
      }
      case Reduce::Op::log_sum: return std::log(sum(row));
      case Reduce::Op::log_sum_exp: {
        const float peak = on("log_sum_exp without the maximum") ? 0 : peak_of(row);
        return peak +
               std::log(sum(tabulate({std::ssize(row)}, [&](Dim k) { return exponential(row[k] - peak); })));
      }
    }
    __builtin_unreachable();
  });
}

}  // namespace ulpbench::planted

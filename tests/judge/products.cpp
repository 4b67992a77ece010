// The layers that are made of dot products or windows.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

constexpr Dim kInPadding = -1;
constexpr Dim kOutside = -2;

Dim input_under(const WindowAxis& axis, Dim output, Dim tap, bool transposed) {
  if (on("filter flipped")) tap = axis.kernel - 1 - tap;
  const Dim reach = tap * (on("dilation ignored") ? 1 : axis.dilation) -
                    (on("trailing pad used at the start") ? axis.pad_end : axis.pad_begin);
  if (!transposed) return output * axis.stride + reach;
  return (output - reach) % axis.stride == 0 ? (output - reach) / axis.stride : -1;
}

/// For each output pixel and each tap, the input pixel.
std::vector<Dims> windows_of(const WindowAxes& axes, const Shape& x, const Shape& y,
                             bool transposed = false) {
  Shape kernel;
  for (const WindowAxis& axis : axes) kernel.push_back(axis.kernel);
  const Shape pixels = spatial_shape(y);
  std::vector<Dims> windows(element_count(pixels));
  for (Dim pixel = 0; pixel < std::ssize(windows); ++pixel) {
    const Dims at = index_of(pixel, pixels);
    for (Dim tap = 0; tap < element_count(kernel); ++tap) {
      const Dims taps = index_of(tap, kernel);
      Dim source = 0;
      Dim missing = 0;
      for (size_t i = 0; i < axes.size(); ++i) {
        const Dim input = input_under(axes[i], at[i], taps[i], transposed);
        const bool wraps = on("rows wrap into the padding") && i + 1 == axes.size();
        if (!wraps && (input < 0 || input >= axes[i].input))
          missing = std::min(missing, input >= axes[i].input + axes[i].pad_end ? kOutside : kInPadding);
        source = source * axes[i].input + input;
      }
      if (source < 0 || source >= element_count(spatial_shape(x))) missing = std::min(missing, kInPadding);
      windows[pixel].push_back(missing < 0 ? missing : source);
    }
  }
  return windows;
}

Floats convolve(const WindowAxes& axes, Dim groups, bool transposed, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Array& w = *inputs[1];
  const std::vector<Dims> windows = windows_of(axes, x.shape, y, transposed);
  const Dim pixels = element_count(spatial_shape(x.shape));
  const Dim ins = x.shape[1] / groups;
  const Dim outs = y[1] / groups;
  return tabulate(y, [&](Dim i) {
    const Dims& window = windows[i % std::ssize(windows)];
    const Dim out = i / std::ssize(windows) % y[1];
    const Dim item = i / std::ssize(windows) / y[1];
    Dot dot;
    for (Dim in = 0; in < ins; ++in) {
      const Dim channel = (on("every group reads the first channels") ? 0 : out / outs * ins) + in;
      const Dim plane = (item * x.shape[1] + channel) * pixels;
      const Dim filter = (transposed ? channel * outs + out % outs : out * ins + in) * rank(window);
      for (Dim tap = 0; tap < rank(window); ++tap) {
        if (window[tap] >= 0) {
          dot.add(x, plane + window[tap], w, filter + tap);
        } else if (on("padding holds code 0, not the zero point") && !x.integers.empty() &&
                   !w.integers.empty()) {
          dot.add_integers(-x.zero_points[plane], w.integers[filter + tap],
                           x.scales[plane] * w.scales[filter + tap]);
        }
      }
    }
    const bool skips_bias =
        on("bias skips the last partial 16 channels") && y[1] > 16 && out >= y[1] / 16 * 16;
    if (!inputs[2] || skips_bias) return dot.total();
    return dot.total((*inputs[2])[on("bias of the first group for all") ? out % outs : out]);
  });
}

float sigmoid(float x) { return apply(Unary(Unary::Op::sigmoid), x); }
float squash(float x) { return apply(Unary(Unary::Op::tanh), x); }

/// The past tokens and then the new ones.
Array with_past(const std::optional<Array>& past, const Array& fresh) {
  if (!past) return fresh;
  Shape shape = fresh.shape;
  shape[2] += past->shape[2];
  return {shape, compute(Concat{{}, 2}, {past, fresh}, shape)};
}

bool sees(const Attention& attention, Dim past, Dim query, Dim key) {
  const Dim own = query + past;
  Dim last_seen = on("causal mask ignores the past") ? query : own;
  if (on("causal mask hides the diagonal")) last_seen = std::max<Dim>(own - 1, 0);
  const Dim behind = own - key - (on("window one key too wide") ? 1 : 0);
  return (!attention.is_causal || key <= last_seen) &&
         (attention.left_window_size < 0 || behind <= attention.left_window_size) &&
         (attention.right_window_size < 0 || key - own <= attention.right_window_size);
}

void weigh_keys(Floats& scores) {
  const bool sees_none = std::ranges::all_of(scores, [](float score) { return score == -INFINITY; });
  softmax_row(scores, false);
  if (sees_none && on("a row that sees no key gives 0")) std::ranges::fill(scores, 0);
  if (sees_none && on("a row that sees no key averages them all"))
    std::ranges::fill(scores, 1 / static_cast<float>(scores.size()));
}

}  // namespace

Floats compute(const Conv& conv, const Inputs& inputs, const Shape& y) {
  return convolve(conv.axes(inputs[0]->shape, inputs[1]->shape), conv.group, false, inputs, y);
}

Floats compute(const ConvTranspose& conv, const Inputs& inputs, const Shape& y) {
  return convolve(conv.axes(inputs[0]->shape, inputs[1]->shape), conv.group, true, inputs, y);
}

Floats compute(const Pool& pool, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const std::vector<Dims> windows = windows_of(pool.axes(x.shape), x.shape, y);
  return tabulate(y, [&](Dim i) {
    Floats taps;
    Dim count = 0;
    float peak = on("maximum starts from the lowest finite number") ? -FLT_MAX : -INFINITY;
    for (const Dim source : windows[i % std::ssize(windows)]) {
      if (source >= 0)
        taps.push_back(x[i / std::ssize(windows) * element_count(spatial_shape(x.shape)) + source]);
      if (source >= 0 || on("max_pool pads with zero")) peak = maximum(peak, source >= 0 ? taps.back() : 0);
      const bool counts_padding = pool.count_include_pad || on("padding always counted");
      count += source >= 0 || (counts_padding && (source == kInPadding || on("ceil_mode's overhang counted")))
                   ? 1
                   : 0;
    }
    return pool.op == Pool::Op::max ? peak : mean(taps, count);
  });
}

Floats compute(const MatMul& /*matmul*/, const Inputs& inputs, const Shape& y) {
  const MatMul::Matrices shapes = MatMul::as_matrices(inputs[0]->shape, inputs[1]->shape);
  return tabulate(y, [&](Dim i) {
    Dims in_a = index_of(i, shapes.y);
    Dims in_b = on("batch of B not advanced") ? index_of(i % shapes.y.back(), shapes.y) : in_a;
    in_a.back() = in_b.end()[-2] = 0;
    const Dim row = position_of(in_a, shapes.a);
    const Dim column = position_of(in_b, shapes.b);
    Dot dot;
    for (Dim k = 0; k < shapes.a.back(); ++k)
      dot.add(*inputs[0], row + k, *inputs[1], column + k * shapes.b.back());
    return inputs[2] ? dot.total(inputs[2]->broadcast(i, y)) : dot.total();
  });
}

Floats compute(const Gemm& gemm, const Inputs& inputs, const Shape& y) {
  const Dim depth = inputs[0]->shape[gemm.trans_a ? 0 : 1];
  return tabulate(y, [&](Dim i) {
    const Dim m = i / y[1];
    const Dim n = i % y[1];
    Dot dot;
    for (Dim k = 0; k < depth; ++k) {
      dot.add(*inputs[0], gemm.trans_a && !on("transposed A read as it lies") ? k * y[0] + m : m * depth + k,
              *inputs[1], gemm.trans_b ? n * depth + k : k * y[1] + n);
    }
    const float beta = on("beta ignored") ? 1 : gemm.beta;
    return gemm.alpha * dot.total() + (inputs[2] && beta != 0 ? beta * inputs[2]->broadcast(i, y) : 0);
  });
}

Floats compute(const Lstm& lstm, const Inputs& inputs, const Shape& y) {
  const Lstm::Sizes size = lstm.sizes(inputs[Lstm::kX]->shape, inputs[Lstm::kR]->shape);
  const Dim hidden = size.hidden;
  const auto optional = [&](Lstm::Input input, Dim position) {
    return inputs[input] ? (*inputs[input])[position] : 0;
  };
  Floats result(element_count(y));
  for (Dim chain = 0; chain < size.directions * size.batch; ++chain) {
    const Dim pass = chain / size.batch;
    const Dim item = chain % size.batch;
    Floats h = tabulate({hidden}, [&](Dim j) { return optional(Lstm::kInitialH, chain * hidden + j); });
    Floats c = tabulate({hidden}, [&](Dim j) { return optional(Lstm::kInitialC, chain * hidden + j); });
    const Dim length =
        inputs[Lstm::kSequenceLens] ? static_cast<Dim>(optional(Lstm::kSequenceLens, item)) : size.steps;
    for (Dim step = 0; step < length; ++step) {
      const Dim t = lstm.runs_backwards(pass) ? length - 1 - step : step;
      const auto gate = [&](Dim which, Dim j) {
        if (on("forget and output gates swapped") &&
            (which == Lstm::kForgetGate || which == Lstm::kOutputGate))
          which = 3 - which;
        const Dim row = (pass * Lstm::kGates + which) * hidden + j;
        Dot dot;
        for (Dim k = 0; k < size.features; ++k)
          dot.add((*inputs[Lstm::kX])[(t * size.batch + item) * size.features + k],
                  (*inputs[Lstm::kW])[row * size.features + k]);
        for (Dim k = 0; k < hidden; ++k) dot.add(h[k], (*inputs[Lstm::kR])[row * hidden + k]);
        if (which != Lstm::kCellGate) dot.add(optional(Lstm::kPeepholes, row - pass * hidden), c[j]);
        const Dim bias = row + pass * Lstm::kGates * hidden;
        return dot.total(optional(Lstm::kB, bias)) + optional(Lstm::kB, bias + Lstm::kGates * hidden);
      };
      h = tabulate({hidden}, [&](Dim j) {
        c[j] = sigmoid(gate(Lstm::kForgetGate, j)) * c[j] +
               sigmoid(gate(Lstm::kInputGate, j)) * squash(gate(Lstm::kCellGate, j));
        if (on("cell state held in bf16")) c[j] = with_bits(c[j], 8);
        return sigmoid(gate(Lstm::kOutputGate, j)) * squash(c[j]);
      });
      std::ranges::copy(h, result.begin() + (t * size.directions * size.batch + chain) * hidden);
    }
  }
  return result;
}

Floats compute(const Attention& attention, const Inputs& inputs, const Shape& y) {
  InputShapes shapes;
  for (const auto& input : inputs) shapes.push_back(input ? std::optional(input->shape) : std::nullopt);
  const Attention::Sizes size = attention.sizes(shapes);
  const Array keys = with_past(inputs[Attention::kPastKey], *inputs[1]);
  const Array values = with_past(inputs[Attention::kPastValue], *inputs[2]);
  const float scale = attention.scale.value_or(1 / std::sqrt(static_cast<float>(size.head_size)));
  const float early = on("attention scales the queries") ? scale : 1;
  const float late = on("attention scales the queries") ? 1 : scale;
  Floats result(element_count(y));
  for (Dim row = 0; row < size.batch * size.heads * size.queries; ++row) {
    const Dim query = row % size.queries;
    const Dim head = row / size.queries % size.heads;
    const Dim shared =
        on("key heads shared in turn") ? head % size.kv_heads : head / (size.heads / size.kv_heads);
    const Dim first_key = (row / size.queries / size.heads * size.kv_heads + shared) * size.keys;
    Floats weights = tabulate({size.keys}, [&](Dim key) {
      Dot dot;
      for (Dim e = 0; e < size.head_size; ++e)
        dot.add(early * (*inputs[0])[row * size.head_size + e], keys[(first_key + key) * size.head_size + e]);
      float score = late * dot.total();
      if (attention.softcap > 0) score = attention.softcap * std::tanh(score / attention.softcap);
      if (inputs[3]) {
        const float entry = inputs[3]->broadcast(row * size.keys + key, size.scores());
        if (!Attention::is_boolean_mask(inputs[3]->dtype)) {
          score += entry;
        } else if (entry == 0) {
          return -INFINITY;
        }
      }
      return sees(attention, size.past, query, key) ? score : -INFINITY;
    });
    weigh_keys(weights);
    for (Dim f = 0; f < size.value_size; ++f) {
      Dot dot;
      for (Dim key = 0; key < size.keys; ++key) {
        dot.add(on("softmax weights held in f16") ? with_bits(weights[key], 11) : weights[key],
                values[(first_key + key) * size.value_size + f]);
      }
      result[row * size.value_size + f] = dot.total();
    }
  }
  return result;
}

}  // namespace ulpbench::planted

// The kernels that send each gradient back to the elements which were picked or averaged.
#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

/// The positions in x of the 2-D window of output `at`, without the padding.
Dims window_of(const WindowAxes& axes, Dim at) {
  const WindowAxis& down = axes[0];
  const WindowAxis& across = axes[1];
  const Dim plane = at / across.output / down.output;
  Dims positions;
  for (Dim tap = 0; tap < down.kernel * across.kernel; ++tap) {
    const Dim row = at / across.output % down.output * down.stride + tap / across.kernel - down.pad_begin;
    const Dim column = at % across.output * across.stride + tap % across.kernel - across.pad_begin;
    if (row >= 0 && row < down.input && column >= 0 && column < across.input)
      positions.push_back((plane * down.input + row) * across.input + column);
  }
  return positions;
}

}  // namespace

Results pool(const Call& call) {
  const auto& layer = std::get<Pool>(call.layer);
  const Input& x = call.inputs[0];
  const WindowAxes axes = layer.axes(x.shape);
  const auto taps = static_cast<float>(axes[0].kernel * axes[1].kernel);
  const bool divides_last = layer.count_include_pad && call.on("divisor applied after the sum");
  Terms terms(x.size());
  for (Dim at = 0; at < call.dy.size(); ++at) {
    const Dims window = window_of(axes, at);
    const float dy = call.dy[at];
    if (layer.op == Pool::Op::max) {
      Floats candidates;
      for (const Dim position : window) candidates.push_back(x[position]);
      const Floats shares = call.shares(candidates);
      for (size_t i = 0; i < window.size(); ++i) {
        if (shares[i] > 0) terms[window[i]].push_back(dy * shares[i]);
      }
      continue;
    }
    const bool counts_padding = layer.count_include_pad || call.on("padding counted in the mean");
    const float count = counts_padding ? taps : static_cast<float>(window.size());
    const float share = call.on("times the count's reciprocal") ? dy * (1 / count) : dy / count;
    for (const Dim position : window) terms[position].push_back(divides_last ? dy : share);
  }
  Floats dx = call.sums(terms);
  for (float& each : dx) each /= divides_last ? taps : 1;
  return {dx};
}

/// Along the last axis.
Results reduce_max(const Call& call) {
  const Input& x = call.inputs[0];
  Floats dx;
  for (Dim row = 0; row < x.rows(); ++row) {
    for (const float share : call.shares(x.row(row))) dx.push_back(call.dy[row] * share);
  }
  return {dx};
}

/// Of a matrix's rows.
Results gather(const Call& call) {
  const Input& table = call.inputs[0];
  const Dim width = table.shape[1];
  Terms terms(table.size());
  for (Dim at = 0; at < call.dy.size(); ++at) {
    const auto index = static_cast<Dim>(call.inputs[1][at / width]);
    if (index < 0 && call.on("negative indices get no gradient")) continue;
    terms[(index < 0 ? index + table.rows() : index) * width + at % width].push_back(call.dy[at]);
  }
  return {call.sums(terms)};
}

}  // namespace ulpbench::planted_backward

#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

/// The position in a plane that a tap of the window at `place` reaches, or -1 in the padding.
Dim reached(const WindowAxes& axes, const Shape& places, const Shape& plane, Dim place, Dim tap) {
  const auto along = [&](Dim axis, Dim start, Dim step) {
    return start * axes[axis].stride + step * axes[axis].dilation - axes[axis].pad_begin;
  };
  const Dim row = along(0, place / places[3], tap / axes[1].kernel);
  const Dim column = along(1, place % places[3], tap % axes[1].kernel);
  return row < 0 || row >= plane[2] || column < 0 || column >= plane[3] ? -1 : row * plane[3] + column;
}

}  // namespace

/// In 2-D. Each element of one image has a window in the other: of dy in x, or if transposed of x in dy.
Results convolution(const Call& call) {
  const Input& x = call.inputs[0];
  const Input& w = call.inputs[1];
  const Input& dy = call.dy;
  const auto* transposed = std::get_if<ConvTranspose>(&call.layer);
  const WindowAxes axes = transposed != nullptr ? transposed->axes(x.shape, w.shape)
                                                : std::get<Conv>(call.layer).axes(x.shape, w.shape);
  WindowAxes weights_axes = axes;
  if (call.on("weights' gradient ignores the dilation"))
    weights_axes[0].dilation = weights_axes[1].dilation = 1;
  const Shape& own = (transposed != nullptr ? x : dy).shape;
  const Shape& other = (transposed != nullptr ? dy : x).shape;
  const Dim places = own[2] * own[3];
  const Dim taps = w.shape[2] * w.shape[3];
  const Dim filters_in_group = own[1] / (other[1] / w.shape[1]);

  Terms dx(x.size());
  Terms dw(w.size());
  for (Dim at = 0; at < element_count(own); ++at) {
    const Dim image = at / places / own[1];
    const Dim filter = at / places % own[1];
    for (Dim channel = 0; channel < w.shape[1]; ++channel) {
      const Dim plane =
          (image * other[1] + filter / filters_in_group * w.shape[1] + channel) * other[2] * other[3];
      const Dim first_tap = (filter * w.shape[1] + channel) * taps;
      for (Dim tap = 0; tap < taps; ++tap) {
        const float weight = w[first_tap + (call.on("filter not flipped") ? taps - 1 - tap : tap)];
        if (const Dim to = reached(axes, own, other, at % places, tap); to >= 0)
          dx[transposed != nullptr ? at : plane + to].push_back(weight *
                                                                dy[transposed != nullptr ? plane + to : at]);
        if (image > 0 && call.on("weights' gradient from the first image only")) continue;
        if (const Dim to = reached(weights_axes, own, other, at % places, tap); to >= 0)
          dw[first_tap + tap].push_back(transposed != nullptr ? x[at] * dy[plane + to]
                                                              : x[plane + to] * dy[at]);
      }
    }
  }
  Terms db(dy.shape[1]);
  for (Dim at = 0; at < dy.size(); ++at) {
    const Dim row = at / dy.shape[3];
    if (row % dy.shape[2] < dy.shape[2] - 1 || !call.on("bias gradient misses the last row"))
      db[row / dy.shape[2] % dy.shape[1]].push_back(dy[at]);
  }
  return {call.sums(dx), call.sums(dw), call.sums(db)};
}

/// A batch of matrices times one, with a bias for each column.
Results matmul(const Call& call) {
  const Input& a = call.inputs[0];
  const Input& b = call.inputs[1];
  const Dim depth = b.shape[0];
  const Dim columns = b.shape[1];
  Floats da;
  Terms db(b.size());
  Terms bias(columns);
  for (Dim row = 0; row < a.rows(); ++row) {
    const Floats dy = call.dy.row(row);
    for (Dim k = 0; k < depth; ++k) da.push_back(call.dot(dy, b.row(k)));
    for (Dim column = 0; column < columns; ++column) {
      if (row + 1 < a.rows() || !call.on("bias gradient misses the last row"))
        bias[column].push_back(dy[column]);
      if (row >= a.shape.end()[-2] && call.on("broadcast axis not summed")) continue;
      for (Dim k = 0; k < depth; ++k) db[k * columns + column].push_back(a[row * depth + k] * dy[column]);
    }
  }
  return {da, call.sums(db), call.sums(bias)};
}

}  // namespace ulpbench::planted_backward

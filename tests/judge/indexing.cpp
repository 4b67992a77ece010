// The layers that take or give indices.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

Dim from_front(float index, Dim size) {
  if (index < 0 && on("negative index taken for 0")) return 0;
  return (static_cast<Dim>(index) + size) % size;
}

/// The elements of x that differ from `index` only on the axis.
Floats line_through(const Array& x, Dims index, Dim axis) {
  return tabulate({x.shape[axis]}, [&](Dim i) {
    index[axis] = i;
    return x[position_of(index, x.shape)];
  });
}

Dims ranked(Floats line, bool largest_first, bool last_of_equals) {
  for (float& value : line) value = on("scores ranked in bf16") ? with_bits(value, 8) : value;
  Dims order(line.size());
  std::iota(order.begin(), order.end(), 0);
  if (last_of_equals) std::ranges::reverse(order);
  std::ranges::stable_sort(
      order, [&](Dim a, Dim b) { return largest_first ? line[a] > line[b] : line[a] < line[b]; });
  return order;
}

Dim named_by(const Array& indices, Dim position, Dim axis, const Shape& data) {
  Dims index = index_of(position, indices.shape);
  axis = resolve_axis(axis, rank(data));
  index[axis] = from_front(indices[position], data[axis]);
  return position_of(index, data);
}

}  // namespace

Floats compute(const Gather& gather, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Array& indices = *inputs[1];
  const Dim axis = resolve_axis(gather.axis, rank(x.shape));
  return tabulate(y, [&](Dim i) {
    Dims index = index_of(i, y);
    const auto end = index.begin() + axis + rank(indices.shape);
    const float named = indices[position_of({index.begin() + axis, end}, indices.shape)];
    index.insert(index.erase(index.begin() + axis, end), from_front(named, x.shape[axis]));
    return x[position_of(index, x.shape)];
  });
}

Floats compute(const GatherElements& gather, const Inputs& inputs, const Shape& y) {
  return tabulate(
      y, [&](Dim i) { return (*inputs[0])[named_by(*inputs[1], i, gather.axis, inputs[0]->shape)]; });
}

Floats compute(const GatherNd& gather, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Array& indices = *inputs[1];
  return tabulate(y, [&](Dim i) {
    const Dims index = index_of(i, y);
    const auto rest = index.begin() + rank(indices.shape) - 1;
    Dims source(index.begin(), index.begin() + gather.batch_dims);
    if (on("every item gathers from the first")) std::ranges::fill(source, 0);
    Dims tuple(index.begin(), rest);
    for (tuple.push_back(0); tuple.back() < indices.shape.back(); ++tuple.back())
      source.push_back(from_front(indices[position_of(tuple, indices.shape)], x.shape[source.size()]));
    source.insert(source.end(), rest, index.end());
    return x[position_of(source, x.shape)];
  });
}

Floats compute(const ScatterElements& scatter, const Inputs& inputs, const Shape& y) {
  using enum ScatterElements::Reduction;
  Floats result = inputs[0]->values;
  const Dim count = std::ssize(inputs[1]->values);
  for (Dim step = 0; step < count; ++step) {
    const Dim i = on("the first update of a place stays") ? count - 1 - step : step;
    const Dim place = named_by(*inputs[1], i, scatter.axis, y);
    const float old = on("updates of one place overwrite each other") ? (*inputs[0])[place] : result[place];
    const float update = (*inputs[2])[i];
    switch (scatter.reduction) {
      case none: result[place] = update; break;
      case add: result[place] = old + update; break;
      case mul: result[place] = old * update; break;
      case max: result[place] = maximum(old, update); break;
      case min: result[place] = -maximum(-old, -update); break;
    }
  }
  return result;
}

Floats compute(const ArgExtreme& extreme, const Inputs& inputs, const Shape& y) {
  Shape kept = inputs[0]->shape;
  const Dim axis = resolve_axis(extreme.axis, rank(kept));
  kept[axis] = 1;
  return tabulate(y, [&](Dim i) {
    return static_cast<float>(
        ranked(line_through(*inputs[0], index_of(i, kept), axis), extreme.op == ArgExtreme::Op::max,
               extreme.select_last_index || on("the last of equals, whatever is stated"))[0]);
  });
}

Floats top_indices(const TopK& top, const Inputs& inputs, const Shape& y) {
  const Dim axis = resolve_axis(top.axis, rank(y));
  return tabulate(y, [&](Dim i) {
    const Dims index = index_of(i, y);
    const Floats line = line_through(*inputs[0], index, axis);
    Dims order = ranked(line, top.largest, on("top_k takes the last of equals"));
    if (on("top_k left in the input's order")) std::sort(order.begin(), order.begin() + top.k);
    const Dim found = order[index[axis]];
    return static_cast<float>(
        on("equal values get one index") ? std::ranges::find(line, line[found]) - line.begin() : found);
  });
}

Floats compute(const TopK& top, const Inputs& inputs, const Shape& y) {
  const Array indices{y, top_indices(top, inputs, y)};
  return tabulate(y, [&](Dim i) { return (*inputs[0])[named_by(indices, i, top.axis, inputs[0]->shape)]; });
}

Floats compute(const CumSum& running, const Inputs& inputs, const Shape& y) {
  const Dim axis = resolve_axis(running.axis, rank(y));
  return tabulate(y, [&](Dim i) {
    const Dims index = index_of(i, y);
    Floats terms = line_through(*inputs[0], index, axis);
    if (running.reverse) std::ranges::reverse(terms);
    const Dim before = running.reverse ? y[axis] - 1 - index[axis] : index[axis];
    terms.resize(before + (running.exclusive && !on("exclusive ignored") ? 0 : 1));
    if (on("cum_sum adds each prefix as a tree")) return sum(terms);
    return std::accumulate(terms.begin(), terms.end(), 0.0F, [](float a, float b) {
      return with_bits(a + b, on("running sum held in 18 bits") ? 18 : 24);
    });
  });
}

Floats compute(const GroupedMatMul& /*matmul*/, const Inputs& inputs, const Shape& y) {
  const Dim depth = inputs[0]->shape[1];
  return tabulate(y, [&](Dim i) {
    const Dim row = i / y[1];
    const Dim column = i % y[1];
    const auto group =
        static_cast<Dim>((*inputs[2])[on("rows take their neighbour's expert") ? row / 2 * 2 : row]);
    Dot dot;
    for (Dim k = 0; k < depth; ++k)
      dot.add(*inputs[0], row * depth + k, *inputs[1], (group * depth + k) * y[1] + column);
    return inputs[3] ? dot.total((*inputs[3])[group * y[1] + column]) : dot.total();
  });
}

Floats compute(const RotaryEmbedding& rotary, const Inputs& inputs, const Shape& y) {
  const Array& x = *inputs[0];
  const Dim size = rank(y) == 4 ? y[3] : y[2] / rotary.num_heads;
  const Dim pairs = inputs[1]->shape.back();
  const bool interleaved = rotary.interleaved && !on("interleaved ignored");
  return tabulate(y, [&](Dim i) {
    const Dim place = i % size;
    if (place >= 2 * pairs) return x[i];
    const Dims index = index_of(i, y);
    Dims angle = {index[0], index.end()[-2], interleaved ? place / 2 : place % pairs};
    if (inputs[3] && !on("position_ids ignored"))
      angle[1] = static_cast<Dim>((*inputs[3])[position_of({angle[0], angle[1]}, inputs[3]->shape)]);
    const Dim at = position_of(angle, inputs[1]->shape);
    const float cos = with_bits((*inputs[1])[at], on("cosines held in f16") ? 11 : 24);
    const bool is_first = interleaved ? place % 2 == 0 : place < pairs;
    const Dim apart = interleaved ? 1 : pairs;
    const float other = (*inputs[2])[at] * (is_first ? -x[i + apart] : x[i - apart]);
    return on("rotary with FMA") ? std::fma(cos, x[i], other) : cos * x[i] + other;
  });
}

Floats compute(const CrossEntropy& loss, const Inputs& inputs, const Shape& /*y*/) {
  const Array& labels = *inputs[1];
  Floats weights;
  Floats losses = tabulate(labels.shape, [&](Dim i) {
    const auto label = static_cast<Dim>(labels[i]);
    if (label == loss.ignore_index) {
      if (on("ignored labels count in the mean")) weights.push_back(1);
      return 0.0F;
    }
    Dims index = index_of(i, labels.shape);
    index.insert(index.begin() + 1, 0);
    Floats row = line_through(*inputs[0], index, 1);
    softmax_row(row, true);
    const float weight = inputs[2] ? (*inputs[2])[label] : 1;
    weights.push_back(on("mean over the labels, not their weights") ? 1 : weight);
    return -weight * (on("loss as the log of an f16 probability")
                          ? std::log(with_bits(std::exp(row[label]), 11))
                          : row[label]);
  });
  if (loss.reduction == CrossEntropy::Reduction::none) return losses;
  return {sum(losses) / (loss.reduction == CrossEntropy::Reduction::mean ? sum(weights) : 1)};
}

}  // namespace ulpbench::planted

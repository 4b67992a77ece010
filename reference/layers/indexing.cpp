#include "reference/layers/indexing.h"

#include "reference/support/error.h"

namespace ulpbench {

std::optional<WholeRange> IndexingAnAxis::range_of(size_t input, const InputShapes& inputs) const {
  if (input != 1) return std::nullopt;
  return WholeRange::of_indices((*inputs[0])[indexed_axis(inputs)]);
}

Dim IndexingAnAxis::indexed_axis(const InputShapes& inputs) const {
  const Dim along = axis_parameter(axis, *inputs[0]);
  require((*inputs[0])[along] > 0 || element_count(*inputs[1]) == 0, "input data {} has nothing to index",
          *inputs[0]);
  return along;
}

Shapes Gather::output_shapes(const InputShapes& inputs) const {
  Shape y = *inputs[0];
  y.insert(y.erase(y.begin() + indexed_axis(inputs)), inputs[1]->begin(), inputs[1]->end());
  return {y};
}

Shapes GatherElements::output_shapes(const InputShapes& inputs) const {
  Shape room = *inputs[0];
  room[indexed_axis(inputs)] = kMaxElements;
  require(std::ranges::equal(*inputs[1], room, std::less_equal()),
          "input indices {} must have the rank of data {}, and be no larger on the other axes", *inputs[1],
          *inputs[0]);
  return {*inputs[1]};
}

Signature ScatterElements::signature() const {
  return {.inputs = {{"data"}, index_port("indices"), {"updates"}},
          .family = reduction == Reduction::none ? Family::movement : Family::other,
          .layouts = Layouts::row_major,
          .is_linear = reduction == Reduction::none || reduction == Reduction::add};
}

Shapes ScatterElements::output_shapes(const InputShapes& inputs) const {
  require_shape("updates", inputs[2], GatherElements{*this}.output_shapes(inputs)[0]);
  return {*inputs[0]};
}

Shapes GatherNd::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  Shape y = *inputs[1];
  require(batch_dims >= 0 && batch_dims < std::min(rank(x), rank(y)) &&
              sub_shape(x, 0, batch_dims) == sub_shape(y, 0, batch_dims),
          "inputs data {} and indices {} must share their first {} axes (params.batch_dims), and have more",
          x, y, batch_dims);
  require(y.back() >= 1 && y.back() <= rank(x) - batch_dims,
          "the last axis of indices {} must be from 1 to {}", y, rank(x) - batch_dims);
  const Dim indexed = batch_dims + y.back();
  require(element_count(sub_shape(x, batch_dims, indexed)) > 0 || element_count(y) == 0,
          "input data {} has nothing to index", x);
  y.pop_back();
  y.insert(y.end(), x.begin() + indexed, x.end());
  return {y};
}

std::optional<WholeRange> GatherNd::range_of(size_t input, const InputShapes& inputs) const {
  if (input != 1) return std::nullopt;
  const Dims sizes = sub_shape(*inputs[0], batch_dims, batch_dims + inputs[1]->back());
  WholeRange range = WholeRange::of_indices(std::ranges::min(sizes));
  range.sizes = sizes;
  return range;
}

}  // namespace ulpbench

#include <map>

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

Dim coordinate_of(Real index, Dim size) {
  return static_cast<Dim>(index.value) + (index.value < 0 ? size : 0);
}

/// Where an earlier layer may have given another index, any element may be right.
Real found_by(Real index, Real element) {
  return index.error == 0 ? element : Real{element.value, kNotJudged};
}

/// The place in the data that the index at `position` names.
Dim named_position(const Context& context, Dim axis, Dim position) {
  const Shape& data = context.input(0).shape;
  const Input& indices = context.input(1);
  Index index = index_of(position, indices.shape);
  axis = resolve_axis(axis, rank(data));
  index[axis] = coordinate_of(indices[position], data[axis]);
  return position_of(index, data);
}

/// `terms` are the data's element and then its updates, which a kernel may take in any order.
Real reduced(ScatterElements::Reduction reduction, const std::vector<Real>& terms, const Context& context) {
  using enum ScatterElements::Reduction;
  if (reduction == mul) return product_of(terms, context.evaluation.bound);
  Sum sum = context.sum();
  Real extreme = terms.front();
  for (const Real& term : terms) {
    sum.add(term);
    extreme = reduction == max ? naive::max(extreme, term) : naive::min(extreme, term);
  }
  return reduction == add ? sum.total() : extreme;
}

}  // namespace

Arrays evaluate(const Gather& gather, const Context& context) {
  const Input& x = context.input(0);
  const Input& indices = context.input(1);
  const Lines lines(x.shape, gather.axis);
  const Dim count = element_count(indices.shape);
  return only(tabulate(context.output_shape(), 1, [&](Dim position) {
    const Real index = indices[position / lines.stride % count];
    const Dim line = position / lines.stride / count * lines.stride + position % lines.stride;
    return found_by(index, x[lines.position(line, coordinate_of(index, lines.length))]);
  }));
}

Arrays evaluate(const GatherElements& gather, const Context& context) {
  return only(tabulate(context.output_shape(), 2, [&](Dim position) {
    return found_by(context.input(1)[position],
                    context.input(0)[named_position(context, gather.axis, position)]);
  }));
}

Arrays evaluate(const GatherNd& gather, const Context& context) {
  const Input& x = context.input(0);
  const Input& indices = context.input(1);
  const Dim depth = indices.shape.back();
  const Dim slice = element_count(sub_shape(x.shape, gather.batch_dims + depth, rank(x.shape)));
  const Dim tuples_in_item =
      element_count(sub_shape(indices.shape, gather.batch_dims, rank(indices.shape) - 1));
  return only(tabulate(context.output_shape(), depth, [&](Dim position) {
    const Dim tuple = position / slice;
    Dim source = tuple / tuples_in_item;
    Real doubt;
    for (Dim i = 0; i < depth; ++i) {
      const Real index = indices[tuple * depth + i];
      const Dim size = x.shape[gather.batch_dims + i];
      source = source * size + coordinate_of(index, size);
      doubt.error += index.error;
    }
    return found_by(doubt, x[source * slice + position % slice]);
  }));
}

Arrays evaluate(const ScatterElements& scatter, const Context& context) {
  const Input& x = context.input(0);
  const Input& indices = context.input(1);
  Array y = tabulate(x.shape, 0, [&](Dim position) { return x[position]; });
  const Lines lines(x.shape, scatter.axis);
  std::map<Dim, std::vector<Real>> updates;
  std::vector<bool> is_in_doubt(lines.count);
  for (Dim i = 0; i < element_count(indices.shape); ++i) {
    const Dim position = named_position(context, scatter.axis, i);
    updates[position].push_back(context.input(2)[i]);
    if (indices[i].error != 0) is_in_doubt[lines.line_of(position)] = true;
  }
  for (auto& [position, terms] : updates) {
    if (scatter.reduction == ScatterElements::Reduction::none) {
      // Of several updates to one place, any may come last.
      y.set(position, terms.back());
      if (terms.size() > 1) y.alternatives.set(position, terms);
    } else {
      terms.insert(terms.begin(), x[position]);
      y.set(position, reduced(scatter.reduction, terms, context));
    }
  }
  for (Dim position = 0; position < y.size(); ++position) {
    if (is_in_doubt[lines.line_of(position)]) y.set(position, {y[position].value, kNotJudged});
  }
  return only(std::move(y));
}

Arrays differentiate(const ScatterElements& scatter, const BackwardContext& context) {
  using enum ScatterElements::Reduction;
  if (scatter.reduction == none) return differentiate<ScatterElements>(scatter, context);
  std::map<Dim, std::vector<Place>> updates;
  for (Dim i = 0; i < element_count(context.input(1).shape); ++i)
    updates[named_position(context, scatter.axis, i)].push_back({2, i});
  Totals totals(context);
  for (Dim position = 0; position < element_count(context.output_shape()); ++position) {
    const Real dy = context.dy()[position];
    std::vector<Place> places = {{0, position}};
    if (const auto found = updates.find(position); found != updates.end())
      places.insert(places.end(), found->second.begin(), found->second.end());
    if (scatter.reduction == add || places.size() == 1) {
      for (const Place place : places) totals.add(place, dy);
    } else if (scatter.reduction == mul) {
      totals.give_to_factors(places, dy);
    } else {
      totals.give_to_extreme(places, scatter.reduction == max, dy);
    }
  }
  return totals.take();
}

}  // namespace ulpbench::naive

#include "reference/naive/gradient.h"

namespace ulpbench::naive {
namespace {

/// Which elements fold into each output.
class Folding {
 public:
  Folding(const Reduce& reduce, const Shape& x) : x_(x), kept_(reduce.kept_shape(x)), folded_(x.size(), 1) {
    for (const Dim axis : reduce.reduced_axes(x)) folded_[axis] = x[axis];
  }

  [[nodiscard]] Dim count() const { return element_count(folded_); }
  [[nodiscard]] Dim first(Dim output) const { return position_of(index_of(output, kept_), x_); }
  [[nodiscard]] Dim offset(Dim i) const { return position_of(index_of(i, folded_), x_); }

 private:
  Shape x_;
  Shape kept_;
  Shape folded_;
};

}  // namespace

/// The other reductions are compositions.
Arrays evaluate(const Reduce& reduce, const Context& context) {
  using Op = Reduce::Op;
  const Input& x = context.input(0);
  const Folding folding(reduce, x.shape);
  const Dim count = folding.count();

  return only(tabulate(context.output_shape(), count, [&](Dim position) {
    const Dim first = folding.first(position);
    Sum sum = context.sum();
    std::vector<Real> factors;
    Real extreme{reduce.op == Op::max ? -kInfinity : kInfinity};
    for (Dim i = 0; i < count; ++i) {
      const Real element = x[first + folding.offset(i)];
      if (reduce.op == Op::max) {
        extreme = max(extreme, element);
      } else if (reduce.op == Op::min) {
        extreme = min(extreme, element);
      } else if (reduce.op == Op::prod) {
        factors.push_back(element);
      } else {
        sum.add(reduce.op == Op::l2 ? element * element : element);
      }
    }
    switch (reduce.op) {
      case Op::sum: return sum.total();
      case Op::mean: return sum.total() / constant(static_cast<double>(count));
      case Op::l2: return context.functions.sqrt(sum.total());
      case Op::prod: return product_of(factors, context.evaluation.bound);
      default: return extreme;
    }
  }));
}

Arrays differentiate(const Reduce& reduce, const BackwardContext& context) {
  using Op = Reduce::Op;
  const Input& x = context.input(0);
  const Folding folding(reduce, x.shape);
  const Dim count = folding.count();
  const bool needs_result = reduce.op == Op::l2 || reduce.op == Op::log_sum_exp;
  const Arrays results = needs_result ? evaluate_layer(reduce, context) : Arrays();
  const auto slope = [&](Dim output, Real element) -> Term {
    if (!needs_result) return reduce.op == Op::sum ? Real{1} : Real{1} / constant(static_cast<double>(count));
    const Real y = context.saved(results[0][output]);
    if (!std::isfinite(y.value) || (reduce.op == Op::l2 && y.value != 0 && y.may_be_zero()))
      return Real{0, kNotJudged};
    if (reduce.op == Op::log_sum_exp) return context.saved(context.functions.exp(context.saved(element - y)));
    return y.value == 0 ? Term({0}, {-1}, {1}) : context.saved(context.functions.divide(element, y));
  };
  Totals totals(context);
  parallel_for(element_count(context.output_shape()), 3 * kElementCost * count, [&](Dim output) {
    const Real dy = context.dy()[output];
    std::vector<Place> places(count, {0, folding.first(output)});
    for (Dim i = 0; i < count; ++i) places[i].position += folding.offset(i);
    if (reduce.op == Op::max || reduce.op == Op::min)
      return totals.give_to_extreme(places, reduce.op == Op::max, dy);
    if (reduce.op == Op::prod) return totals.give_to_factors(places, dy);
    for (const Place place : places) totals.add(place, chain(dy, slope(output, x[place.position])));
  });
  return totals.take();
}

}  // namespace ulpbench::naive

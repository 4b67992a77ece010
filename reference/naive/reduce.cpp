#include "reference/naive/kernels.h"

namespace ulpbench::naive {

/// The other reductions are compositions.
Arrays evaluate(const Reduce& reduce, const Context& context) {
  using Op = Reduce::Op;
  const Input& x = context.input(0);
  const Shape kept = reduce.kept_shape(x.shape);
  Shape folded(x.shape.size(), 1);
  for (const Dim axis : reduce.reduced_axes(x.shape)) folded[axis] = x.shape[axis];
  const Dim count = element_count(folded);

  return only(tabulate(context.output_shape(), count, [&](Dim position) {
    const Dim first = position_of(index_of(position, kept), x.shape);
    Sum sum = context.sum();
    std::vector<Real> factors;
    Real extreme{reduce.op == Op::max ? -kInfinity : kInfinity};
    for (Dim i = 0; i < count; ++i) {
      const Real element = x[first + position_of(index_of(i, folded), x.shape)];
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

}  // namespace ulpbench::naive

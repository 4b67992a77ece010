#include <algorithm>

#include "reference/naive/kernels.h"
#include "reference/naive/window.h"

namespace ulpbench::naive {

Arrays evaluate(const Pool& pool, const Context& context) {
  const Input& x = context.input(0);
  const WindowAxes axes = pool.axes(x.shape);
  Array y(context.output_shape());
  const Dim planes = y.shape[0] * y.shape[1];
  const Dim input_pixels = element_count(spatial_shape(x.shape));
  const Dim output_pixels = element_count(spatial_shape(y.shape));

  parallel_for(y.size() > 0 ? output_pixels : 0, planes * 10 * kElementCost, [&](Dim pixel) {
    Dims window = pixels_under_window(axes, pixel);
    const auto padding = pool.count_include_pad ? std::ranges::count(window, kInPadding) : 0;
    std::erase_if(window, [](Dim tap) { return tap < 0; });
    const Real divisor = constant(static_cast<double>(std::ssize(window) + padding));
    for (Dim plane = 0; plane < planes; ++plane) {
      Real& result = y[plane * output_pixels + pixel];
      if (pool.op == Pool::Op::max) {
        result = {-kInfinity};
        for (const Dim tap : window) result = max(result, x[plane * input_pixels + tap]);
      } else {
        Sum sum = context.sum();
        for (const Dim tap : window) sum.add(x[plane * input_pixels + tap]);
        result = sum.total() / divisor;
      }
    }
  });
  return only(std::move(y));
}

}  // namespace ulpbench::naive

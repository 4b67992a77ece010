#include "reference/layers/pool.h"

namespace ulpbench {

std::string_view Pool::name() const {
  if (global) return op == Op::max ? "global_max_pool" : "global_average_pool";
  return op == Op::max ? "max_pool" : "average_pool";
}

Fields Pool::fields() {
  if (global) return {};
  Fields all = window.fields();
  all.push_back({"ceil_mode", &ceil_mode});
  all.push_back(op == Op::max ? Field{"storage_order", Fixed{0}}
                              : Field{"count_include_pad", &count_include_pad});
  return all;
}

WindowAxes Pool::axes(const Shape& x) const {
  return window.slide(x, global ? spatial_shape(x) : window.kernel_shape, ceil_mode);
}

Shapes Pool::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  const WindowAxes resolved = axes(x);
  return {windowed_shape(x[0], x[1], resolved)};
}

double Pool::operations(const InputShapes& inputs, const Shape& output) const {
  const Dim taps = element_count(global ? spatial_shape(*inputs[0]) : window.kernel_shape);
  return operations_per_element(static_cast<double>(taps), output);
}

}  // namespace ulpbench

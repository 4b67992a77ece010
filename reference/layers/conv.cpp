#include "reference/layers/conv.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

void require_operands(const Shape& x, const Shape& w, Dim group) {
  require(rank(x) >= 3 && rank(x) == rank(w), "inputs X {} and W {} must have the same rank, from 3 to 5", x,
          w);
  require_parameter("group", group, 1);
  require(w[0] % group == 0, "the first axis of input W {} does not split into {} groups", w, group);
}

double filter_size(const Shape& w) { return static_cast<double>(element_count(sub_shape(w, 1, rank(w)))); }

}  // namespace

Fields Conv::fields() {
  Fields all = window.fields();
  all.push_back({"group", &group});
  all.push_back({"algorithm", Choice(algorithm, {"auto", "direct", "winograd"})});
  return all;
}

Signature Conv::signature() const {
  // A weight may lie over the padding.
  return product_signature({{"X"},
                            {.name = "W", .groups = group, .disputed = true},
                            {.name = "B", .role = Port::Role::bias, .optional = true, .per_channel = true}},
                           Axes::channels, Layouts::chosen);
}

WindowAxes Conv::axes(const Shape& x, const Shape& w) const {
  return window.slide(x, spatial_shape(w), false);
}

Shapes Conv::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  const Shape& w = *inputs[1];
  require_operands(x, w, group);
  require(x[1] == checked_product(w[1], group),
          "input X {} has {} channels, but input W {} in {} group(s) takes {}", x, x[1], w, group,
          w[1] * group);
  require_shape("B", inputs[2], {w[0]});
  return {windowed_shape(x[0], w[0], axes(x, w))};
}

double Conv::operations(const InputShapes& inputs, const Shape& output) {
  return operations_per_element(2 * filter_size(*inputs[1]), output);
}

Fields ConvTranspose::fields() {
  Fields all = window.fields();
  all.insert(all.end(), {{"group", &group},
                         spatial_field("output_padding", &output_padding),
                         spatial_field("output_shape", &output_shape)});
  return all;
}

WindowAxes ConvTranspose::axes(const Shape& x, const Shape& w) const {
  WindowAxes result = window.stated_axes(x, spatial_shape(w));
  const Dim count = std::ssize(result);
  const Dims extra = per_axis("output_padding", output_padding, count, 0);
  const Dims wanted = per_axis("output_shape", output_shape, count, 0);
  for (Dim i = 0; i < count; ++i) {
    WindowAxis& axis = result[i];
    require(extra[i] < std::max(axis.stride, axis.dilation),
            "params.output_padding must be less than the stride or the dilation");
    const Dim stretched = checked_product(axis.input, axis.stride);
    const Dim full = stretched - axis.stride + axis.extent() + extra[i];
    if (!output_shape.empty()) {
      window.split_padding(full - wanted[i], axis);
    } else if (window.pads_to_same()) {
      window.split_padding(full - stretched, axis);
    }
    if (axis.pad_begin < 0) {  // An output larger than the products reach grows at its end.
      axis.pad_end += axis.pad_begin;
      axis.pad_begin = 0;
    }
    axis.output = full - axis.pad_begin - axis.pad_end;
    require(axis.output >= 0, "params.pads remove more than the {} outputs of an axis", full);
    axis.pad_end -= extra[i];
  }
  return result;
}

Shapes ConvTranspose::output_shapes(const InputShapes& inputs) const {
  const Shape& x = *inputs[0];
  const Shape& w = *inputs[1];
  require_operands(x, w, group);
  require(x[1] == w[0], "input X {} has {} channels, but input W {} takes {}", x, x[1], w, w[0]);
  const Dim channels = checked_product(w[1], group);
  require_shape("B", inputs[2], {channels});
  return {windowed_shape(x[0], channels, axes(x, w))};
}

double ConvTranspose::intermediates(const InputShapes& inputs) const {
  const double channels = padded_count({(*inputs[0])[1]});
  return padded_count(*inputs[0]) * padded_count(*inputs[1]) / channels / channels *
         static_cast<double>(group);
}

double ConvTranspose::operations(const InputShapes& inputs, const Shape& /*output*/) {
  return operations_per_element(2 * filter_size(*inputs[1]), *inputs[0]);
}

}  // namespace ulpbench

#include <numeric>

#include "reference/naive/contraction.h"
#include "reference/naive/window.h"

namespace ulpbench::naive {
namespace {

/// Whether the scale is one value over each of `channel_blocks` runs of channels and all spatial axes.
bool scale_is_constant_within(const Input& input, Dim channel_axis, Dim channel_blocks) {
  for (Dim axis = 2; axis < rank(input.shape); ++axis) {
    if (input.scale.count_along(axis) != 1) return false;
  }
  return input.scale.count_along(channel_axis) <= 1 ||
         input.scale.extent_along(channel_axis) % (input.shape[channel_axis] / channel_blocks) == 0;
}

struct Sizes {
  Sizes(const Context& context, Dim group)
      : input_pixels(element_count(spatial_shape(context.input(0).shape))),
        output_pixels(element_count(spatial_shape(context.output_shape()))),
        taps(element_count(spatial_shape(context.input(1).shape))),
        inputs_per_group(context.input(0).shape[1] / group),
        outputs_per_group(context.output_shape()[1] / group) {}

  Dim input_pixels;
  Dim output_pixels;
  Dim taps;
  Dim inputs_per_group;
  Dim outputs_per_group;
};

/// The positions of `pixels` in each of `count` planes that lie `stride` apart from `first`.
void across_planes(const Dims& pixels, Dim first, Dim count, Dim stride, Dims& positions) {
  positions.clear();
  for (Dim plane = 0; plane < count; ++plane) {
    for (const Dim pixel : pixels) {
      positions.push_back(pixel < 0 ? Contraction::kPadding : first + plane * stride + pixel);
    }
  }
}

std::optional<Real> bias_of(const Context& context, Dim channel) {
  return context.inputs[2] ? std::optional(context.input(2)[channel]) : std::nullopt;
}

}  // namespace

Arrays evaluate(const Conv& conv, const Context& context) {
  const Input& x = context.input(0);
  const Input& w = context.input(1);
  const WindowAxes axes = conv.axes(x.shape, w.shape);
  const Sizes size(context, conv.group);
  const Contraction contraction(
      x, w, scale_is_constant_within(x, 1, conv.group) && scale_is_constant_within(w, 1, 1), context);
  const Dim depth = size.inputs_per_group * size.taps;

  std::vector<Contraction::Row> filters(w.shape[0]);
  parallel_for(w.shape[0], depth * 4, [&](Dim channel) {
    Dims positions(depth);
    std::iota(positions.begin(), positions.end(), channel * depth);
    contraction.gather(w, positions, filters[channel]);
  });

  Array y(context.output_shape());
  const auto convolve_pixels = [&](Dim begin, Dim end) {
    Dims positions;
    Contraction::Row patch{.channel_step = static_cast<size_t>(size.taps)};
    for (Dim at = begin; at < end; ++at) {
      const Dim item = at / size.output_pixels;
      const Dim pixel = at % size.output_pixels;
      const Dims window = pixels_under_window(axes, pixel);
      for (Dim group = 0; group < conv.group; ++group) {
        const Dim first_plane = (item * conv.group + group) * size.inputs_per_group;
        across_planes(window, first_plane * size.input_pixels, size.inputs_per_group, size.input_pixels,
                      positions);
        contraction.gather(x, positions, patch);
        for (Dim m = group * size.outputs_per_group; m < (group + 1) * size.outputs_per_group; ++m) {
          y[(item * y.shape[1] + m) * size.output_pixels + pixel] =
              contraction.dot(patch, filters[m], bias_of(context, m));
        }
      }
    }
  };
  if (y.size() > 0) {
    parallel_ranges(y.shape[0] * size.output_pixels, y.shape[1] * (depth / 2 + kElementCost),
                    convolve_pixels);
  }
  return only(std::move(y));
}

Arrays evaluate(const ConvTranspose& conv, const Context& context) {
  const Input& x = context.input(0);
  const Input& w = context.input(1);
  const WindowAxes axes = conv.axes(x.shape, w.shape);
  const Sizes size(context, conv.group);
  const Contraction contraction(
      x, w, scale_is_constant_within(x, 1, conv.group) && scale_is_constant_within(w, 0, conv.group),
      context);
  const Dim filter_stride = size.outputs_per_group * size.taps;

  Array y(context.output_shape());
  const auto convolve_pixel = [&](Dim at) {
    const Dim item = at / size.output_pixels;
    const Dim pixel = at % size.output_pixels;
    Dims pixels = pixels_reaching(axes, pixel);
    Dims taps;
    for (Dim tap = 0; tap < size.taps; ++tap) {
      if (pixels[tap] >= 0) taps.push_back(tap);
    }
    std::erase(pixels, kInPadding);

    Dims positions;
    Contraction::Row patch{.channel_step = taps.size()};
    Contraction::Row filter;
    for (Dim group = 0; group < conv.group; ++group) {
      const Dim first_plane = (item * conv.group + group) * size.inputs_per_group;
      across_planes(pixels, first_plane * size.input_pixels, size.inputs_per_group, size.input_pixels,
                    positions);
      contraction.gather(x, positions, patch);
      for (Dim m = 0; m < size.outputs_per_group; ++m) {
        const Dim first_weight = group * size.inputs_per_group * filter_stride + m * size.taps;
        across_planes(taps, first_weight, size.inputs_per_group, filter_stride, positions);
        contraction.gather(w, positions, filter);
        const Dim channel = group * size.outputs_per_group + m;
        y[(item * y.shape[1] + channel) * size.output_pixels + pixel] =
            contraction.dot(patch, filter, bias_of(context, channel));
      }
    }
  };
  if (y.size() > 0) {
    parallel_for(y.shape[0] * size.output_pixels, w.stored.size() * 2 + y.shape[1] * kElementCost,
                 convolve_pixel);
  }
  return only(std::move(y));
}

}  // namespace ulpbench::naive

#include <numeric>

#include "reference/naive/contraction.h"
#include "reference/naive/gradient.h"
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

Array convolve(const WindowAxes& axes, Dim groups, const Context& context) {
  const Input& x = context.input(0);
  const Input& w = context.input(1);
  const Sizes size(context, groups);
  const Contraction contraction(
      x, w, scale_is_constant_within(x, 1, groups) && scale_is_constant_within(w, 1, 1), context);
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
      for (Dim group = 0; group < groups; ++group) {
        const Dim first_plane = (item * groups + group) * size.inputs_per_group;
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
  return y;
}

Array convolve_transposed(const WindowAxes& axes, Dim groups, const Context& context) {
  const Input& x = context.input(0);
  const Input& w = context.input(1);
  const Sizes size(context, groups);
  const Contraction contraction(
      x, w, scale_is_constant_within(x, 1, groups) && scale_is_constant_within(w, 0, groups), context);
  const Dim filter_stride = size.outputs_per_group * size.taps;

  Array y(context.output_shape());
  // Pixels that the same taps reach have the same filters.
  std::map<Dims, Dims> pixels_by_taps;
  for (Dim pixel = 0; pixel < size.output_pixels && y.size() > 0; ++pixel) {
    const Dims sources = pixels_reaching(axes, pixel);
    Dims taps;
    for (Dim tap = 0; tap < size.taps; ++tap) {
      if (sources[tap] >= 0) taps.push_back(tap);
    }
    pixels_by_taps[taps].push_back(pixel);
  }
  std::vector<Contraction::Row> filters(y.shape[1]);
  for (const auto& entry : pixels_by_taps) {
    const Dims& taps = entry.first;
    const Dims& pixels = entry.second;
    const Dim depth = size.inputs_per_group * std::ssize(taps);
    parallel_for(y.shape[1], depth * 4, [&](Dim channel) {
      const Dim first = channel / size.outputs_per_group * size.inputs_per_group * filter_stride +
                        channel % size.outputs_per_group * size.taps;
      Dims positions;
      across_planes(taps, first, size.inputs_per_group, filter_stride, positions);
      contraction.gather(w, positions, filters[channel]);
    });
    parallel_for(y.shape[0] * std::ssize(pixels), y.shape[1] * (depth / 2 + kElementCost), [&](Dim at) {
      const Dim item = at / std::ssize(pixels);
      const Dim pixel = pixels[at % std::ssize(pixels)];
      Dims sources = pixels_reaching(axes, pixel);
      std::erase(sources, kInPadding);
      Dims positions;
      Contraction::Row patch{.channel_step = taps.size()};
      for (Dim group = 0; group < groups; ++group) {
        const Dim first_plane = (item * groups + group) * size.inputs_per_group;
        across_planes(sources, first_plane * size.input_pixels, size.inputs_per_group, size.input_pixels,
                      positions);
        contraction.gather(x, positions, patch);
        for (Dim m = group * size.outputs_per_group; m < (group + 1) * size.outputs_per_group; ++m)
          y[(item * y.shape[1] + m) * size.output_pixels + pixel] =
              contraction.dot(patch, filters[m], bias_of(context, m));
      }
    });
  }
  return y;
}

/// Each weight's gradient: over all items and windows, an element of `windows` times the one of `image` under
/// its tap.
Array correlate(const Input& image, const Input& windows, const WindowAxes& axes, Dim groups,
                const Context& context) {
  Array dw(context.input(1).shape);
  if (dw.size() == 0) return dw;
  const Dim taps = element_count(spatial_shape(dw.shape));
  const Dim items = image.shape[0];
  const Dim image_pixels = element_count(spatial_shape(image.shape));
  Dims every_window(element_count(spatial_shape(windows.shape)));
  std::iota(every_window.begin(), every_window.end(), 0);
  const Dim count = std::ssize(every_window);
  std::vector<Dims> under(taps);
  for (const Dim window : every_window) {
    const Dims pixels = pixels_under_window(axes, window);
    for (Dim tap = 0; tap < taps; ++tap) under[tap].push_back(pixels[tap]);
  }
  const Contraction contraction(image, windows, false, context);
  std::vector<Contraction::Row> rows(dw.shape[0]);
  parallel_for(dw.shape[0], items * count * 4, [&](Dim m) {
    Dims positions;
    across_planes(every_window, m * count, items, dw.shape[0] * count, positions);
    contraction.gather(windows, positions, rows[m]);
  });
  const Dim rows_per_group = dw.shape[0] / groups;
  parallel_for(image.shape[1] * taps,
               items * count * (4 + rows_per_group / 2) + rows_per_group * kElementCost, [&](Dim at) {
                 const Dim channel = at / taps;
                 Dims positions;
                 Contraction::Row column;
                 across_planes(under[at % taps], channel * image_pixels, items, image.shape[1] * image_pixels,
                               positions);
                 contraction.gather(image, positions, column);
                 const Dim first = channel / dw.shape[1] * rows_per_group;
                 for (Dim m = first; m < first + rows_per_group; ++m)
                   dw[(m * dw.shape[1] + channel % dw.shape[1]) * taps + at % taps] =
                       contraction.dot(rows[m], column, std::nullopt);
               });
  return dw;
}

/// Each of the two layers gives the other's gradient in X.
Arrays differentiate_conv(const WindowAxes& axes, Dim groups, bool is_transposed,
                          const BackwardContext& context) {
  const Input& x = context.input(0);
  const Input& dy = context.dy();
  const WindowAxes back = reversed(axes);
  return context.each_wanted([&](size_t input) {
    if (input == 1)
      return is_transposed ? correlate(dy, x, back, groups, context)
                           : correlate(x, dy, axes, groups, context);
    Shape channels(rank(dy.shape) - 1, 1);
    channels[0] = dy.shape[1];
    if (input == 2) return bias_gradient(input, channels, context);
    const Context own = context.for_part({dy, context.input(1), std::nullopt}, {x.shape});
    return is_transposed ? convolve(back, groups, own) : convolve_transposed(back, groups, own);
  });
}

}  // namespace

Arrays evaluate(const Conv& conv, const Context& context) {
  return only(convolve(conv.axes(context.input(0).shape, context.input(1).shape), conv.group, context));
}

Arrays evaluate(const ConvTranspose& conv, const Context& context) {
  return only(
      convolve_transposed(conv.axes(context.input(0).shape, context.input(1).shape), conv.group, context));
}

Arrays differentiate(const Conv& conv, const BackwardContext& context) {
  return differentiate_conv(conv.axes(context.input(0).shape, context.input(1).shape), conv.group, false,
                            context);
}

Arrays differentiate(const ConvTranspose& conv, const BackwardContext& context) {
  return differentiate_conv(conv.axes(context.input(0).shape, context.input(1).shape), conv.group, true,
                            context);
}

}  // namespace ulpbench::naive

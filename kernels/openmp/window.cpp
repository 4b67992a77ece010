#include "kernels/openmp/window.h"

#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// Consecutive outputs along an axis whose windows have the same taps inside the image.
struct Stretch {
  Dim first_output;
  Dim outputs;
  Dim first_tap;
  Dim end_tap;
  Dim taps_with_padding;  ///< Those inside the image or its stated padding.
};

Stretch stretch_at(const WindowAxis& axis, Dim output) {
  const Dim start = output * axis.stride - axis.pad_begin;
  const auto taps_before = [&](Dim coordinate) {
    return std::min(axis.kernel, ceil_div(std::max<Dim>(0, coordinate - start), axis.dilation));
  };
  return {output, 1, taps_before(0), taps_before(axis.input), taps_before(axis.input + axis.pad_end)};
}

std::vector<Stretch> stretches_along(const WindowAxis& axis) {
  std::vector<Stretch> stretches;
  const auto taps_of = [](const Stretch& s) { return std::tie(s.first_tap, s.end_tap, s.taps_with_padding); };
  for (Dim output = 0; output < axis.output; ++output) {
    const Stretch next = stretch_at(axis, output);
    if (!stretches.empty() && taps_of(stretches.back()) == taps_of(next)) {
      ++stretches.back().outputs;
    } else {
      stretches.push_back(next);
    }
  }
  return stretches;
}

Dim coordinate_of(const WindowAxis& axis, const Stretch& stretch, Dim tap) {
  return stretch.first_output * axis.stride - axis.pad_begin + tap * axis.dilation;
}

/// Lists the input of each tap for the first window of the stretches. Pooling leaves out the taps in the
/// padding; a convolution points them at `zeros`.
template <class T>
void list_taps(const ChannelwiseWindow<T>& window, const T* image, const std::array<Stretch, 3>& at,
               const T* zeros, std::vector<const T*>& taps) {
  const auto& [depth, height, width] = window.axes;
  taps.assign(zeros != nullptr ? depth.kernel * height.kernel * width.kernel : 0, zeros);
  for (Dim d = at[0].first_tap; d < at[0].end_tap; ++d) {
    for (Dim h = at[1].first_tap; h < at[1].end_tap; ++h) {
      const Dim row = coordinate_of(depth, at[0], d) * height.input + coordinate_of(height, at[1], h);
      for (Dim w = at[2].first_tap; w < at[2].end_tap; ++w) {
        const T* tap = image + (row * width.input + coordinate_of(width, at[2], w)) * window.channels;
        (zeros != nullptr ? taps[(d * height.kernel + h) * width.kernel + w] : taps.emplace_back()) = tap;
      }
    }
  }
}

}  // namespace

Window3d as_3d(const WindowAxes& axes) {
  Window3d result;
  std::ranges::copy(axes, result.end() - std::ssize(axes));
  return result;
}

template <class T>
void add_channelwise_window(Plan<T>& plan, const ChannelwiseWindow<T>& window, const Result<T>& result) {
  const WindowAxis& width = window.axes[2];
  T* zeros = nullptr;
  if (window.op == simd::WindowOp::weighted_sum) {
    const Dim count = ((width.output - 1) * width.stride + 1) * window.channels;
    zeros = plan.allocate(count);
    std::fill_n(zeros, count, T{0});
  }
  plan.add([window, result, zeros, stretches = stretches_along(width)] {
    const WindowAxis& depth = window.axes[0];
    const WindowAxis& height = window.axes[1];
    const WindowAxis& across = window.axes[2];
    const Dim row_size = across.output * window.channels;
    const Dim image_size = depth.input * height.input * across.input * window.channels;
    const Dim rows_per_image = depth.output * height.output;
    share_out(
        window.batch * rows_per_image, row_size * height.kernel * across.kernel, [&](Dim begin, Dim end) {
          std::vector<const T*> taps;
          for (Dim row = begin; row < end; ++row) {
            std::array<Stretch, 3> at = {stretch_at(depth, row % rows_per_image / height.output),
                                         stretch_at(height, row % height.output)};
            T* const y = result.data + row * row_size;
            for (const Stretch& stretch : stretches) {
              at[2] = stretch;
              list_taps<T>(window, window.x + row / rows_per_image * image_size, at, zeros, taps);
              const Dim with_padding =
                  at[0].taps_with_padding * at[1].taps_with_padding * at[2].taps_with_padding;
              simd::window<T>().slide(
                  {.op = window.op,
                   .taps = taps,
                   .channels = window.channels,
                   .pixels = stretch.outputs,
                   .input_step = across.stride * window.channels,
                   .weights = window.weights,
                   .bias = window.bias,
                   .divisor = static_cast<T>(window.count_include_pad ? with_padding : std::ssize(taps)),
                   .clamp = result.clamp.value_or(simd::Clamp{}),
                   .y = y + stretch.first_output * window.channels});
            }
            if (!result.clamp) result.finish(y, row_size);
          }
        });
  });
}

template void add_channelwise_window(Plan<float>&, const ChannelwiseWindow<float>&, const Result<float>&);
template void add_channelwise_window(Plan<double>&, const ChannelwiseWindow<double>&, const Result<double>&);

}  // namespace ulpbench::openmp

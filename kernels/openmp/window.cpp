#include "kernels/openmp/window.h"

#include <cstring>
#include <limits>

#include "kernels/openmp/gemm.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

template <class T>
Dim counted_taps(const ChannelwiseWindow<T>& window, const Stretch& stretch) {
  return window.count_include_pad ? stretch.taps_with_padding
                                  : std::max<Dim>(0, stretch.end_tap - stretch.first_tap);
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

/// Any window, over the output rows [begin, end) of all images. `padding` is a row of it.
template <class T>
void slide_rows(const ChannelwiseWindow<T>& window, const std::vector<Stretch>& stretches, const T* padding,
                const Result<T>& result, Dim begin, Dim end) {
  const auto& [depth, height, width] = window.axes;
  const Dim row_size = width.output * window.channels;
  const Dim image_size = depth.input * height.input * width.input * window.channels;
  const Dim rows_per_image = depth.output * height.output;
  const T* const zeros = window.op == simd::WindowOp::weighted_sum ? padding : nullptr;
  std::vector<const T*> taps;
  for (Dim row = begin; row < end; ++row) {
    std::array<Stretch, 3> at = {stretch_at(depth, row % rows_per_image / height.output),
                                 stretch_at(height, row % height.output)};
    T* const y = result.data + row * row_size;
    for (const Stretch& stretch : stretches) {
      at[2] = stretch;
      list_taps<T>(window, static_cast<const T*>(window.x) + row / rows_per_image * image_size, at, zeros,
                   taps);
      const Dim counted =
          counted_taps(window, at[0]) * counted_taps(window, at[1]) * counted_taps(window, at[2]);
      simd::window<T>().slide({.op = window.op,
                               .taps = taps,
                               .channels = window.channels,
                               .pixels = stretch.outputs,
                               .input_step = width.stride * window.channels,
                               .group = window.group,
                               .weights = window.weights,
                               .bias = window.bias,
                               .divisor = static_cast<T>(counted),
                               .clamp = result.clamp.value_or(simd::Clamp{}),
                               .y = y + stretch.first_output * window.channels});
    }
    if (!result.clamp) result.finish(y, row_size);
  }
}

/// Rolling makes a pass for each few vectors of channels. Where those are narrow, an image that is not in the
/// cache, or whose pixels all fall into one set of it, may be best read in its own order.
template <class T>
bool is_quicker_in_order(const ChannelwiseWindow<T>& window) {
  constexpr Dim kTwoLines = 32;
  constexpr Dim kChannelsOfPage = 1024;
  const auto& [depth, height, width] = window.axes;
  if (simd::gemm<T>().lanes >= simd::kLine<T>) return false;
  const bool is_low = depth.kernel * height.kernel <= 3;
  if (window.op != simd::WindowOp::weighted_sum && is_low && window.channels % kChannelsOfPage == 0)
    return true;
  const bool shares_little =
      width.kernel == 1 || (width.stride == 2 && is_low && window.channels >= kTwoLines);
  const Dim image_bytes =
      window.batch * depth.input * height.input * width.input * window.channels * Dim{sizeof(T)};
  return shares_little && image_bytes > 2 * block_bytes() * thread_count();
}

template <class T>
simd::Roll roll_of(const ChannelwiseWindow<T>& window, DType type) {
  const auto& [depth, height, width] = window.axes;
  if (!std::is_same_v<T, float> || window.group > 1 || (width.dilation > 1 && width.stride > 1) ||
      (type == DType::f32 && is_quicker_in_order(window)))
    return nullptr;
  return simd::roll_for(window.op, type, depth.kernel * height.kernel, width.kernel, width.stride,
                        window.channels);
}

/// For a mean, by the rows that a window counts: 1 over the count of each window along a row.
template <class T>
std::vector<std::vector<float>> shares_of(const ChannelwiseWindow<T>& window) {
  const WindowAxis& width = window.axes[2];
  std::vector<std::vector<float>> shares(
      window.op == simd::WindowOp::mean ? window.axes[0].kernel * window.axes[1].kernel + 1 : 0);
  for (Dim rows = 0; rows < std::ssize(shares); ++rows) {
    for (Dim column = 0; column < width.output; ++column)
      shares[rows].push_back(1 / static_cast<float>(rows * counted_taps(window, stretch_at(width, column))));
  }
  return shares;
}

struct Rolling {
  simd::Roll roll;
  const void* padding;  ///< A row of it.
  std::vector<std::vector<float>> shares;
  bool is_near;
};

/// As slide_rows, in bands of rows. Returns the first row that it could not do.
Dim roll_rows(const ChannelwiseWindow<float>& window, const Rolling& rolling, const Result<float>& result,
              Dim begin, Dim end) {
  // Each vector of channels passes over the whole band, which must stay in L2 beside the next one.
  constexpr Dim kBandBytes = 131072;
  const auto& [depth, height, width] = window.axes;
  const Dim element = traits(window.type).bits / 8;
  const auto* const x = static_cast<const uint8_t*>(window.x);
  const Dim input_row = width.input * window.channels * element;
  const Dim output_row = width.output * window.channels;
  // Fewer rows would not repay loading the weights.
  constexpr Dim kFewestRows = 4;
  const Dim row_bytes = input_row * height.stride * depth.kernel + output_row * element;
  const Dim most_rows =
      std::max({Dim{1}, kBandBytes / row_bytes, std::min(kFewestRows, block_bytes() / row_bytes)});
  const bool rescales =
      window.type != DType::f32 && result.rescale && traits(result.rescale->type).bits == 8 * element;
  std::vector<const void*> inputs;
  std::vector<const float*> shares;
  for (Dim rows = 0; begin < end; begin += rows) {
    const Dim first = begin % height.output;
    rows = std::min({most_rows, end - begin, height.output - first});
    const Dim plane = begin / height.output % depth.output;
    const uint8_t* const image =
        x + begin / height.output / depth.output * depth.input * height.input * input_row;
    inputs.clear();
    shares.clear();
    const uint8_t* upcoming = image;
    for (Dim row = first; row < first + rows; ++row) {
      for (Dim tap = 0; tap < depth.kernel * height.kernel; ++tap) {
        const Dim d = plane * depth.stride - depth.pad_begin + tap / height.kernel * depth.dilation;
        const Dim h = row * height.stride - height.pad_begin + tap % height.kernel * height.dilation;
        const bool is_inside = d >= 0 && d < depth.input && h >= 0 && h < height.input;
        if (is_inside) upcoming = image + (d * height.input + h + 1) * input_row;
        inputs.push_back(is_inside ? upcoming - input_row : rolling.padding);
      }
      if (rolling.shares.empty()) continue;
      const Dim counted =
          counted_taps(window, stretch_at(depth, plane)) * counted_taps(window, stretch_at(height, row));
      shares.push_back(rolling.shares[counted].data());
    }
    float* const y = result.data + begin * output_row;
    const simd::Rescale rescale = rescales ? result.rescale->from(begin * output_row) : simd::Rescale{};
    if (!rolling.roll({.inputs = inputs.data(),
                       .zero = static_cast<float>(window.zero),
                       .width = width.input,
                       .pad_left = width.pad_begin,
                       .dilation = width.dilation,
                       .channels = window.channels,
                       .rows = rows,
                       .columns = width.output,
                       .weights = window.weights,
                       .bias = window.bias,
                       .shares = shares.data(),
                       .clamp = result.clamp.value_or(simd::Clamp{}),
                       .y = y,
                       .rescale = rescales ? &rescale : nullptr,
                       .upcoming = rolling.is_near ? nullptr : upcoming})) {
      break;
    }
    if (!result.clamp && !rescales) result.finish(y, rows * output_row);
  }
  return begin;
}

}  // namespace

Sources sources_along(const WindowAxis& axis) {
  Sources sources(axis.output);
  for (Dim input = 0; input < axis.input; ++input) {
    for (Dim tap = 0; tap < axis.kernel; ++tap) {
      const Dim output = input * axis.stride + tap * axis.dilation - axis.pad_begin;
      if (output >= 0 && output < axis.output) sources[output].emplace_back(input, tap);
    }
  }
  return sources;
}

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

Window3d as_3d(const WindowAxes& axes) {
  Window3d result;
  std::ranges::copy(axes, result.end() - std::ssize(axes));
  return result;
}

template <class T>
bool takes_type(const ChannelwiseWindow<T>& window, DType type) {
  return roll_of(window, type) != nullptr;
}

template <class T>
void add_channelwise_window(Plan<T>& plan, const ChannelwiseWindow<T>& window, const Result<T>& result) {
  const auto& [depth, height, width] = window.axes;
  const Dim count = std::max(width.input, (width.output - 1) * width.stride + 1) * window.channels;
  const simd::Roll roll = roll_of(window, window.type);
  T* padding = nullptr;
  if (window.op == simd::WindowOp::weighted_sum || roll != nullptr) {
    padding = plan.allocate(count);
    std::fill_n(padding, count, window.op == simd::WindowOp::max ? -std::numeric_limits<T>::infinity() : 0);
    if (window.type == DType::u8) std::memset(padding, window.zero, count);
  }
  const Dim rows = window.batch * depth.output * height.output;
  const Dim pixels = window.batch * depth.input * height.input * width.input + rows * width.output;
  const Rolling rolling{roll, padding, roll != nullptr ? shares_of(window) : decltype(Rolling::shares){},
                        is_near(pixels * window.channels * traits(window.type).bits / 8)};
  // Taps after the first few cost little, and small pieces would cut the bands.
  const Dim work = width.output * window.channels * window.group *
                   std::min<Dim>(depth.kernel * height.kernel * width.kernel, 4);
  plan.add([=, stretches = stretches_along(width)] {
    share_out(rows, work, [&](Dim begin, Dim end) {
      if constexpr (std::is_same_v<T, float>) {
        if (roll != nullptr) begin = roll_rows(window, rolling, result, begin, end);
      }
      slide_rows(window, stretches, padding, result, begin, end);
    });
  });
}

template bool takes_type(const ChannelwiseWindow<float>&, DType);
template bool takes_type(const ChannelwiseWindow<double>&, DType);
template void add_channelwise_window(Plan<float>&, const ChannelwiseWindow<float>&, const Result<float>&);
template void add_channelwise_window(Plan<double>&, const ChannelwiseWindow<double>&, const Result<double>&);

}  // namespace ulpbench::openmp

// Each input pixel collects from the windows that lie over it, so overlapping windows never race.
#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/threads.h"
#include "kernels/openmp/window.h"

namespace ulpbench::openmp {
namespace {

std::array<Stretch, 3> taps_of_window(const Window3d& axes, Dim pixel) {
  const auto& [depth, height, width] = axes;
  return {stretch_at(depth, pixel / width.output / height.output % depth.output),
          stretch_at(height, pixel / width.output % height.output), stretch_at(width, pixel % width.output)};
}

/// For each output, the first tap that holds the largest element.
void find_winners(const Window3d& axes, const float* x, Dim channels, Dim pixel, float* winners) {
  const auto& [depth, height, width] = axes;
  const std::array<Stretch, 3> at = taps_of_window(axes, pixel);
  const auto coordinate = [&](size_t i, Dim tap) {
    return at[i].first_output * axes[i].stride - axes[i].pad_begin + tap * axes[i].dilation;
  };
  const Dim item = pixel / width.output / height.output / depth.output;
  std::vector<float> largest(channels, NAN);
  for (Dim d = at[0].first_tap; d < at[0].end_tap; ++d) {
    for (Dim h = at[1].first_tap; h < at[1].end_tap; ++h) {
      const Dim row = (item * depth.input + coordinate(0, d)) * height.input + coordinate(1, h);
      for (Dim w = at[2].first_tap; w < at[2].end_tap; ++w) {
        const float* const elements = x + (row * width.input + coordinate(2, w)) * channels;
        const auto tap = static_cast<float>((d * height.kernel + h) * width.kernel + w);
        for (Dim c = 0; c < channels; ++c) {
          const bool loses = elements[c] <= largest[c];
          largest[c] = loses ? largest[c] : elements[c];
          winners[c] = loses ? winners[c] : tap;
        }
      }
    }
  }
}

std::vector<float> weights_of_windows(const Window3d& axes, Dim pixels, bool count_include_pad) {
  std::vector<float> weights;
  for (Dim pixel = 0; pixel < pixels; ++pixel) {
    Dim taps = 1;
    for (const Stretch& each : taps_of_window(axes, pixel))
      taps *= count_include_pad ? each.taps_with_padding : each.end_tap - each.first_tap;
    weights.push_back(1 / static_cast<float>(taps));
  }
  return weights;
}

}  // namespace

void add_gradients(const Pool& pool, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  const Shape& x = pass.shape(0);
  const bool is_max = pool.op == Pool::Op::max;
  if (pool.global)
    return add_gradients(Reduce{.op = is_max ? Reduce::Op::max : Reduce::Op::mean,
                                .axes = spatial_shape(identity_order(rank(x)))},
                         pass);
  plan.core = "window";
  const Dims order = channels_last(rank(x));
  const Window3d axes = as_3d(pool.axes(x));
  const Dim channels = x[1];
  const Dim windows = element_count(pass.dy().shape) / channels;
  const Dim taps = axes[0].kernel * axes[1].kernel * axes[2].kernel;
  float* const winners = is_max ? plan.allocate(windows * channels) : nullptr;
  if (is_max) {
    plan.in_forward_pass([&] {
      plan.add([=, image = plan.dense(pass.input(0).permuted(order))] {
        for_each_item(windows, taps * channels, [&](Dim pixel) {
          find_winners(axes, image, channels, pixel, winners + pixel * channels);
        });
      });
    });
  }
  const Window3d back = as_3d(reversed(pool.axes(x)));
  plan.add([=, sources = std::array{sources_along(back[0]), sources_along(back[1]), sources_along(back[2])},
            weights = weights_of_windows(axes, is_max ? 0 : windows, pool.count_include_pad),
            dy = plan.dense(pass.dy().permuted(order)), dx = pass.gradient_in_order(0, order),
            pixels = element_count(x) / channels] {
    share_out(pixels, 2 * channels, [&](Dim begin, Dim end) {
      const auto collect = simd::gradients().collect;
      std::vector<simd::Share> shares;
      for (Dim pixel = begin; pixel < end; ++pixel) {
        shares.clear();
        for_each_source(back, sources, pixel, [&](Dim window, Dim tap) {
          const Dim first = window * channels;
          shares.push_back(is_max ? simd::Share{dy + first, static_cast<float>(tap), winners + first}
                                  : simd::Share{dy + first, weights[window]});
        });
        collect(shares, dx + pixel * channels, channels);
      }
    });
  });
}

}  // namespace ulpbench::openmp

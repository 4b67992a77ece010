#include "kernels/openmp/conv.h"

#include <bit>
#include <cmath>

#include "kernels/openmp/layers.h"
#include "kernels/openmp/operands.h"
#include "kernels/openmp/row_kinds.h"
#include "kernels/openmp/threads.h"
#include "kernels/openmp/window.h"
#include "kernels/openmp/winograd.h"

namespace ulpbench::openmp {
namespace {

/// What conv and conv_transpose share: the operands, and everything that follows the sum.
template <class T>
struct Operands {
  View x;
  View w;
  const T* bias;
  Stages stages;

  template <class U>
  Result<U> result(Plan<T>& plan) const {
    return plan.template result_in_order<U>(channels_last(rank(x.shape)), stages);
  }
};

/// A scale of the output's rank that varies by `batch` and by `term_of_channel`.
Stage scaling_stage(Plane scale, const Shape& y, Offsets batch,
                    const std::function<Dim(Dim)>& term_of_channel) {
  scale.axes.assign(y.size(), {});
  scale.axes[0] = std::move(batch);
  scale.axes[1] = Offsets::from(y[1], term_of_channel);
  return binary_stage(Binary::Op::mul, {y, std::move(scale)});
}

/// Sums of integers are exact only if the scales wait until after them. Moves them into stages where they
/// can.
Stages postpone_scales(const Problem& problem, Dim groups, bool transposed, View& x, View& w) {
  if (!postpones_scales(problem)) return {};
  const Shape& y = problem.output().shape;
  const Dim outputs = y[1] / groups;
  const auto first_input = [&](Dim channel) { return channel / outputs * (x.shape[1] / groups); };
  Stages stages;
  if (const std::optional<View> scale = x.take_scale()) {
    const std::vector<Offsets>& axes = scale->stored.axes;
    stages.push_back(
        scaling_stage(scale->stored, y, axes[0], [&](Dim m) { return axes[1][first_input(m)]; }));
  }
  if (const std::optional<View> scale = w.take_scale()) {
    const std::vector<Offsets>& axes = scale->stored.axes;
    stages.push_back(scaling_stage(scale->stored, y, {}, [&](Dim m) {
      return transposed ? axes[0][first_input(m)] + axes[1][m % outputs] : axes[0][m];
    }));
  }
  return stages;
}

template <class T>
Operands<T> operands_of(Plan<T>& plan, Dim groups, bool transposed, const Dims& weight_order) {
  const Dim axes = rank(weight_order);
  View x = plan.input_preferring(0, channels_last(axes));
  View w = plan.input_preferring(1, weight_order);
  Stages stages = postpone_scales(plan.problem, groups, transposed, x, w);
  const T* bias = nullptr;
  // A sum of integers is exact only if it does not start from the bias.
  if (plan.problem.inputs[2] && !multiplies_integers(plan.problem)) {
    bias = plan.dense(plan.input(2));
  } else if (plan.problem.inputs[2]) {
    stages.push_back(binary_stage(Binary::Op::add, plan.input(2).per_channel(axes)));
  }
  std::ranges::copy(plan.post_ops(), std::back_inserter(stages));
  return {x.permuted(channels_last(axes)), w.permuted(weight_order), bias, std::move(stages)};
}

/// Makes the padding part of the image, and changes `axes` to match. Where windows skip most of the padded
/// axis, the image holds them side by side instead. Returns its elements, and leaves their shape in `shape`.
template <class U, class T>
const simd::ElementOf<U>* padded_image(View x, WindowAxes& axes, Shape& shape, Dim run, Plan<T>& plan) {
  shape = x.shape;
  Dims origin(shape.size());
  for (Dim i = 1; i <= std::ssize(axes); ++i) {
    const WindowAxis axis = axes[i - 1];
    const Dim reach = (axis.output - 1) * axis.stride + axis.extent();
    if (axis.pad_begin == 0 && reach <= axis.input) continue;
    if (reach <= axis.output * axis.kernel) {
      shape[i] = reach;
      origin[i] = std::min(axis.pad_begin, reach);
      x = x.sliced(i, 0, std::min(axis.input, reach - origin[i]));
      continue;
    }
    shape[i] = axis.output * axis.kernel;
    x = x.remapped(i, shape[i], [&](Dim at) {
      return at / axis.kernel * axis.stride + at % axis.kernel * axis.dilation - axis.pad_begin;
    });
    axes[i - 1].stride = axis.kernel;
    axes[i - 1].dilation = 1;
  }
  return embedded<U>(plan, x, shape, origin, run);
}

/// Each offset followed by `count` steps of `stride`.
Dims crossed(const Dims& offsets, Dim count, Dim stride) {
  Dims result;
  result.reserve(offsets.size() * count);
  for (const Dim offset : offsets) {
    for (Dim i = 0; i < count; ++i) result.push_back(offset + i * stride);
  }
  return result;
}

/// How many taps, side by side, meet contiguous elements of the image.
Dim taps_in_run(const Conv& conv, const WindowAxes& axes) {
  return conv.group == 1 && axes.back().dilation == 1 ? axes.back().kernel : 1;
}

/// Whether the padding's products are known to be 0, which they are not with an infinite weight.
template <class U>
bool may_skip_padding(const Problem& problem, std::span<const simd::SumOf<U>> weights, Packing packing) {
  if constexpr (std::is_floating_point_v<U>) {
    return packing == Packing::ahead &&
           std::ranges::all_of(weights, [](U each) { return std::isfinite(each); });
  } else if constexpr (std::is_same_v<U, simd::BrainPair>) {
    const auto are_finite = [](float lane) {
      return std::isfinite(lane) && std::isfinite(std::bit_cast<float>(std::bit_cast<uint32_t>(lane) << 16));
    };
    return packing == Packing::ahead && std::ranges::all_of(weights, are_finite);
  } else {
    return zero_of_a<U>(problem) == 0;
  }
}

/// `first` has the weights, in the order of `operands.w`, and the bias.
template <class U, class T>
void add_direct(const Conv& conv, const WindowAxes& axes, const Operands<T>& operands, Product<U> first,
                Packing packing, const Result<simd::SumOf<U>>& result, Plan<T>& plan) {
  const Dim channels = operands.w.shape.back();
  const Dim filters = operands.w.shape[0] / conv.group;
  const Dim joined = taps_in_run(conv, axes);
  const Dim run = ceil_div(joined * channels, simd::kElementsIn<U>);
  const Dim depth = element_count(sub_shape(operands.w.shape, 1, rank(operands.w.shape) - 1)) / joined * run;
  const Convolution whole{as_3d(axes), operands.x.shape[0], operands.x.shape.back(), run / joined,
                          filters,     filters * conv.group};
  const simd::ElementOf<U>* x = nullptr;
  ProductShape shape{{}, {}, filters, 1, depth, whole.outputs};
  const auto may_skip = [&] {
    return may_skip_padding<U>(plan.problem, {first.b, static_cast<size_t>(whole.outputs * depth)}, packing);
  };
  if (channels % simd::kElementsIn<U> == 0 && gains_without_padding(whole) && may_skip()) {
    x = embedded<U>(plan, operands.x, operands.x.shape, {}, channels);
    shape = shape_without_zeros(whole);
  } else {
    Patches<U> patches = patches_of<U>(operands.x, axes, plan, joined * channels);
    x = patches.image;
    shape.row_offsets = std::move(patches.windows);
    for (Dim tap = 0; tap < std::ssize(patches.taps); tap += joined)
      shape.segments.push_back({patches.taps[tap], run});
    const WindowAxis& outermost = axes.front();
    if (outermost.pad_begin > 0 && (axes.size() > 1 || joined == 1) && may_skip())
      shape.kinds = kinds_along(outermost, whole.batch, shape);
  }
  std::vector<Product<U>> batch;
  for (Dim group = 0; group < conv.group; ++group) {
    batch.push_back({x + group * channels, first.b + group * filters * depth, result.data + group * filters,
                     first.bias != nullptr ? first.bias + group * filters : nullptr});
  }
  add_products(plan, std::move(shape), std::move(batch), packing, result);
}

/// Whether whole groups lie side by side in a vector, on both sides. A product would leave most lanes idle.
template <class T>
bool has_small_groups(const Problem& problem, Dim groups) {
  const Shape& w = problem.input(1).shape;
  return w[0] == groups * w[1] && std::has_single_bit(static_cast<size_t>(w[1])) &&
         w[1] * 2 <= simd::gemm<T>().lanes && groups > 1 && !multiplies_integers(problem);
}

/// From weights [channels of a group, taps, filters] to the order of simd::WindowRun.
template <class T>
const T* in_turns(const T* weights, const Shape& shape, bool is_constant, Plan<T>& plan) {
  T* const turns = plan.allocate(element_count(shape));
  const auto arrange = [=, group = shape[0], size = element_count(shape) / shape[0]] {
    for_each_item(group, size, [&](Dim turn) {
      for (Dim first = 0; first < size; first += group) {
        for (Dim i = 0; i < group; ++i)
          turns[turn * size + first + i] = weights[i * size + first + ((i + turn) & (group - 1))];
      }
    });
  };
  is_constant ? arrange() : plan.add_staging(arrange);
  return turns;
}

/// For depthwise convolutions, and small groups.
template <class T>
void add_by_windows(const Window3d& axes, const Operands<T>& operands, Plan<T>& plan) {
  plan.core = "direct_depthwise";
  const View& x = operands.x;
  ChannelwiseWindow<T> window{.op = simd::WindowOp::weighted_sum,
                              .axes = axes,
                              .batch = x.shape[0],
                              .channels = x.shape.back(),
                              .group = operands.w.shape[0],
                              .bias = operands.bias};
  const bool is_constant = plan.problem.input(1).layout.any;
  if (is_constant && !plan.may_prepack(1)) {
    const View weights = plan.scratch(operands.w.shape);
    Pipeline<T>(operands.w, {}, weights).run();
    window.weights = weights.stored.first<T>();
  } else {
    window.weights = plan.dense(operands.w);
  }
  if (window.group > 1) {
    plan.core = "direct_small_groups";
    window.weights = in_turns(window.weights, operands.w.shape, is_constant, plan);
  }
  if (fits_quads(plan.problem) && takes_type(window, DType::u8)) {
    window.type = DType::u8;
    window.x = embedded<simd::Quad>(plan, x, x.shape, {}, simd::kElementsIn<simd::Quad>);
    window.zero = static_cast<uint8_t>(zero_of_a<simd::Quad>(plan.problem));
  } else if (x.is_dense<uint16_t>() && takes_type(window, DType::bf16)) {
    window.type = DType::bf16;
    window.x = x.stored.first<uint16_t>();
  } else {
    window.x = plan.dense(x);
  }
  add_channelwise_window(plan, window, operands.template result<T>(plan));
}

/// Adds up `products` [batch, input pixels, groups, taps, filters] into the output pixels that they reach.
template <class T>
void add_overlaps(const Window3d& axes, const Shape& y, Dim groups, const T* products,
                  const Operands<T>& operands, Plan<T>& plan) {
  const std::array<Sources, 3> sources = {sources_along(axes[0]), sources_along(axes[1]),
                                          sources_along(axes[2])};
  plan.add([=, bias = operands.bias, result = operands.template result<T>(plan)] {
    const Dim taps = axes[0].kernel * axes[1].kernel * axes[2].kernel;
    const Dim filters = y[1] / groups;
    const auto& math = simd::elementwise<T>();
    for_each_item(element_count(y) / y[1], y[1] * taps, [&](Dim pixel) {
      T* const sum = result.data + pixel * y[1];
      bias != nullptr ? std::copy_n(bias, y[1], sum) : std::fill_n(sum, y[1], T{0});
      for_each_source(axes, sources, pixel, [&](Dim source, Dim tap) {
        for (Dim group = 0; group < groups; ++group) {
          T* const part = sum + group * filters;
          math.binary(Binary::Op::add, part, products + ((source * groups + group) * taps + tap) * filters,
                      part, filters);
        }
      });
      result.finish(sum, y[1]);
    });
  });
}

}  // namespace

template <class U, class T>
Patches<U> patches_of(const View& x, WindowAxes axes, Plan<T>& plan, Dim run) {
  Shape padded;
  const auto* image = padded_image<U>(x, axes, padded, run, plan);
  const std::vector<Offsets> strides = View::dense(image, padded).stored.axes;
  Patches<U> patches{image, evenly_spaced(padded[0], strides[0].stride), {0}, padded.back()};
  for (size_t i = 0; i < axes.size(); ++i) {
    patches.windows = crossed(patches.windows, axes[i].output, axes[i].stride * strides[i + 1].stride);
    patches.taps = crossed(patches.taps, axes[i].kernel, axes[i].dilation * strides[i + 1].stride);
  }
  return patches;
}

template <class T>
void add_conv(const Conv& conv, const WindowAxes& axes, Plan<T>& plan) {
  plan.core = "direct_gemm";
  if (element_count(plan.problem.output().shape) == 0) return;
  const Shape& x = plan.problem.input(0).shape;
  const Shape& w = plan.problem.input(1).shape;

  if (is_depthwise(conv.group, w) || has_small_groups<T>(plan.problem, conv.group)) {
    return add_by_windows(as_3d(axes), operands_of(plan, conv.group, false, moved_last(0, rank(w))), plan);
  }
  const Operands<T> operands = operands_of(plan, conv.group, false, channels_last(rank(w)));
  const Dim joined = taps_in_run(conv, axes);
  const auto in_lanes = [&]<class U>(U, const simd::SumOf<U>* bias, const Result<simd::SumOf<U>>& result) {
    const Columns<U> b = columns_of<U>(plan, operands.w, rank(w) - 1, joined > 1 ? 2 : 1);
    add_direct<U>(conv, axes, operands, {.b = b.lanes, .bias = bias != nullptr ? bias : b.starts},
                  b.is_constant ? Packing::ahead : Packing::by_block, result, plan);
  };
  if (add_in_integer_lanes(
          plan, [&](auto lane) { in_lanes(lane, nullptr, operands.template result<int32_t>(plan)); }))
    return;
  const Result<T> result = operands.template result<T>(plan);
  const auto direct = [&](const T* weights) {
    add_direct<T>(conv, axes, operands, {.b = weights, .bias = operands.bias},
                  plan.may_prepack(1) ? Packing::ahead : Packing::by_block, result, plan);
  };
  if (suits_winograd(conv, axes, plan.problem)) {
    const T* weights = plan.dense(operands.w);
    return add_winograd<T>(
        {axes[0], axes[1], x[0], x[1], w[0], plan.dense(operands.x), weights, operands.bias}, result,
        [&] { direct(weights); }, plan);
  }
  const auto plain = [&] { direct(plan.dense(operands.w)); };
  if constexpr (std::is_same_v<T, float>) {
    if (fits_brain_pairs(plan.problem) && w[1] > 0) {
      return add_brain_pairs(
          joined * w[1], [&] { in_lanes(simd::BrainPair{}, operands.bias, result); }, plain, plan);
    }
  }
  plain();
}

template <class T>
void add_conv_transpose(Dim groups, const WindowAxes& axes, Plan<T>& plan) {
  plan.core = "gemm_scatter";
  const Shape& y = plan.problem.output().shape;
  if (element_count(y) == 0) return;
  const Shape& x = plan.problem.input(0).shape;
  const Shape& w = plan.problem.input(1).shape;
  const Convolution whole{as_3d(axes), x[0], x[1], x[1], y[1], y[1], true};
  if (groups == 1 && element_count(x) > 0 && plan.may_prepack(1) && gains_by_gathering(whole)) {
    plan.core = "gemm_gather";
    // Filters, taps, channels: as a convolution has them.
    const Operands<T> operands = operands_of(plan, groups, true, moved_last(0, rank(w)));
    const Result<T> result = operands.template result<T>(plan);
    const Product<T> product{plan.dense(operands.x), plan.dense(operands.w), result.data, operands.bias};
    return add_products<T>(plan, shape_without_zeros(whole), {product}, Packing::ahead, result);
  }
  const Operands<T> operands = operands_of(plan, groups, true, channels_last(rank(w)));
  const T* image = plan.dense(operands.x);
  const T* weights = plan.dense(operands.w);

  const Dim pixels = x[0] * element_count(spatial_shape(x));
  const Dim channels = x[1] / groups;
  const Dim columns = element_count(sub_shape(w, 1, rank(w)));
  T* const products = plan.allocate(pixels * groups * columns);
  std::vector<Product<T>> batch;
  for (Dim group = 0; group < groups; ++group) {
    batch.push_back(
        {image + group * channels, weights + group * channels * columns, products + group * columns});
  }
  add_products<T>(plan, {evenly_spaced(pixels, x[1]), {{0, channels}}, columns, columns, 1, groups * columns},
                  std::move(batch), plan.may_prepack(1) ? Packing::ahead : Packing::by_block, {});
  add_overlaps(as_3d(axes), y, groups, products, operands, plan);
}

template <class T>
void build(const Conv& conv, Plan<T>& plan) {
  add_conv(conv, conv.axes(plan.problem.input(0).shape, plan.problem.input(1).shape), plan);
}

template <class T>
void build(const ConvTranspose& conv, Plan<T>& plan) {
  add_conv_transpose(conv.group, conv.axes(plan.problem.input(0).shape, plan.problem.input(1).shape), plan);
}

template Patches<float> patches_of(const View&, WindowAxes, Plan<float>&, Dim);
template void add_conv(const Conv&, const WindowAxes&, Plan<float>&);
template void add_conv_transpose(Dim, const WindowAxes&, Plan<float>&);
ULPBENCH_INSTANTIATE_BUILD(Conv);
ULPBENCH_INSTANTIATE_BUILD(ConvTranspose);

}  // namespace ulpbench::openmp

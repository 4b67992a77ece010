#include "kernels/openmp/conv.h"

#include <cmath>

#include "kernels/openmp/backward/pass.h"
#include "kernels/openmp/backward/transposed_products.h"
#include "kernels/openmp/threads.h"

namespace ulpbench::openmp {
namespace {

/// A convolution of dy, whose result is dx.
Problem problem_for_dx(Operand weights, const Pass& pass) {
  return {Conv(), {pass.given(), std::move(weights), std::nullopt}, {pass.wanted(0)}};
}

/// Each group's inputs and outputs exchanged, and the taps in reverse.
Operand mirrored_filters(Dim groups, const Pass& pass) {
  Plan<float>& plan = pass.plan;
  View w = pass.input(1).is_strided<float>() ? pass.input(1) : plan.copy(pass.input(1));
  const Shape shape = w.shape;
  for (Dim axis = 2; axis < rank(shape); ++axis) w = w.sliced(axis, shape[axis] - 1, shape[axis], -1);
  w = w.unsqueezed(0);
  w.shape[0] = groups;
  w.shape[1] /= groups;
  w.stored.axes[0].stride = w.shape[1] * w.stored.axes[1].stride;
  w = w.permuted(moved_last(1, rank(w.shape)));
  const View copy = plan.scratch(w.shape);
  plan.may_prepack(1) ? Pipeline<float>(w, {}, copy).run() : plan.add(w, {}, copy);
  Shape joined = sub_shape(w.shape, 1, rank(w.shape));
  joined[0] *= groups;
  Operand filters = operand_of(
      View::dense(copy.stored.first<float>(), joined).permuted(inverse_of(channels_last(rank(shape)))));
  filters.layout.any = plan.may_prepack(1);
  return filters;
}

/// The mirrored convolution multiplies the weights by padding, which the gradient does not. So where one is
/// not finite, the general way runs in its place. That is rare, and it is only prepared then.
class UnlessWeightsAreSpecial final : public Kernel {
 public:
  using Prepare = std::function<std::shared_ptr<Kernel>()>;

  UnlessWeightsAreSpecial(const Operand& mirrored, std::shared_ptr<Kernel> usual, Prepare prepare_general)
      : weights_(reinterpret_cast<const float*>(mirrored.data), element_count(mirrored.shape)),
        are_constant_(mirrored.layout.any),
        usual_(std::move(usual)),
        prepare_general_(std::move(prepare_general)) {
    if (are_constant_) choose();
  }

  void run() override {
    if (!are_constant_) choose();
    chosen_->run();
  }
  void export_outputs() override { chosen_->export_outputs(); }
  [[nodiscard]] LayoutTags chosen_layouts() const override { return usual_->chosen_layouts(); }
  [[nodiscard]] std::string implementation() const override { return chosen_->implementation(); }

 private:
  void choose() {
    const bool are_finite = std::isfinite(
        simd::rows<float>().fold(simd::Fold::magnitudes, weights_.data(), std::ssize(weights_)));
    if (!are_finite && !general_) general_ = prepare_general_();
    chosen_ = are_finite ? usual_.get() : general_.get();
  }

  std::span<const float> weights_;
  bool are_constant_;
  std::shared_ptr<Kernel> usual_;
  Prepare prepare_general_;
  std::shared_ptr<Kernel> general_;
  Kernel* chosen_ = usual_.get();
};

/// Without strides it is a convolution too, which needs no array of overlapping products.
void add_input_gradient(const Conv& conv, const WindowAxes& axes, const Pass& pass) {
  WindowAxes back = reversed(axes);
  const auto by_scattering = [back, groups = conv.group,
                              problem = problem_for_dx(pass.plan.problem.input(1), pass),
                              &arena = pass.plan.arena] {
    auto part = std::make_shared<Plan<float>>(problem, arena);
    add_conv_transpose(groups, back, *part);
    return part;
  };
  const bool is_conv = std::ranges::all_of(axes, [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.pad_begin < axis.extent() && axis.pad_end < axis.extent();
  });
  if (!is_conv) {
    const std::shared_ptr part = by_scattering();
    pass.plan.core = part->core;
    return pass.plan.adopt(part);
  }
  const Operand mirrored = mirrored_filters(conv.group, pass);
  const auto part = std::make_shared<Plan<float>>(problem_for_dx(mirrored, pass), pass.plan.arena);
  for (WindowAxis& axis : back) {
    axis.pad_begin = axis.extent() - 1 - axis.pad_begin;
    axis.pad_end = axis.extent() - 1 - axis.pad_end;
  }
  add_conv(conv, back, *part);
  pass.plan.core = part->core;
  pass.plan.adopt(std::make_shared<UnlessWeightsAreSpecial>(mirrored, part, by_scattering));
}

/// Each channel has a filter of its own, so the sums run down the columns.
void add_depthwise_gradient(Patches<float> patches, const float* by_window, Dim row_length,
                            const Pass& pass) {
  constexpr Dim kMostParts = 16;
  Plan<float>& plan = pass.plan;
  plan.core = "depthwise";
  const Dim channels = patches.channels;
  const Dim taps = std::ssize(patches.taps);
  const Dim rows = std::ssize(patches.windows) / row_length;
  const Dim parts = std::min(rows, kMostParts);
  const Dim step = row_length > 1 ? patches.windows[1] - patches.windows[0] : 0;
  const Shape& w = pass.shape(1);
  Shape shape = spatial_shape(w);
  shape.insert(shape.begin(), parts);
  shape.push_back(channels);
  const View partial = plan.scratch(shape);
  plan.add([=, patches = std::move(patches), sums = partial.stored.first<float>()] {
    for_each_item(parts, rows * row_length * taps * channels / parts, [&](Dim part) {
      const std::vector<float> zeros(channels);
      std::vector<float> unused(channels);
      float* const own = sums + part * taps * channels;
      std::fill_n(own, taps * channels, 0.F);
      for (Dim row = rows * part / parts; row < rows * (part + 1) / parts; ++row) {
        for (Dim tap = 0; tap < taps; ++tap) {
          simd::gradients().add_moments(
              {patches.image + patches.windows[row * row_length] + patches.taps[tap],
               by_window + row * row_length * channels, row_length, channels, false, zeros.data(), step},
              unused.data(), own + tap * channels);
        }
      }
    });
  });
  pass.add_sums(partial, pass.gradient(1).permuted(moved_last(0, rank(w))));
}

/// Over all items and windows, an element of `windows` times the one of `image` under a tap.
void add_weight_gradient(const View& image, const View& windows, const WindowAxes& axes, Dim groups,
                         const Pass& pass) {
  if (element_count(windows.shape) == 0 || element_count(image.shape) == 0) return pass.give_zeros(1);
  Plan<float>& plan = pass.plan;
  const Shape& w = pass.shape(1);
  const Dims order = channels_last(rank(w));
  Patches<float> patches = patches_of<float>(image.permuted(order), axes, plan);
  const float* const a = plan.dense(windows.permuted(order));
  if (groups > 1 && w[0] == groups && w[1] == 1)
    return add_depthwise_gradient(std::move(patches), a, windows.shape.back(), pass);
  plan.core = "transposed_gemm";
  std::vector<simd::Segment> segments;
  for (const Dim tap : patches.taps) segments.push_back({tap, w[1]});
  const TransposedProducts products(w[0] / groups, w[0], segments, plan.arena);
  float* const dw = pass.gradient_in_order(1, order);
  std::vector<Product<float>> batch;
  for (Dim group = 0; group < groups; ++group)
    batch.push_back(
        {a + group * (w[0] / groups), patches.image + group * w[1], dw + group * products.size()});
  add_transposed_products(products, std::move(batch), std::move(patches.windows), plan);
}

void add_channel_bias_gradient(const Pass& pass) {
  if (pass.wants(2)) pass.add_sums(pass.dy(), pass.gradient(2).per_channel(rank(pass.shape(0))));
}

}  // namespace

void add_gradients(const Conv& conv, const Pass& pass) {
  const WindowAxes axes = conv.axes(pass.shape(0), pass.shape(1));
  if (pass.wants(0)) add_input_gradient(conv, axes, pass);
  if (pass.wants(1)) add_weight_gradient(pass.input(0), pass.dy(), axes, conv.group, pass);
  add_channel_bias_gradient(pass);
}

void add_gradients(const ConvTranspose& conv, const Pass& pass) {
  const WindowAxes back = reversed(conv.axes(pass.shape(0), pass.shape(1)));
  if (pass.wants(0)) {
    const auto part =
        std::make_shared<Plan<float>>(problem_for_dx(pass.plan.problem.input(1), pass), pass.plan.arena);
    add_conv(Conv{.group = conv.group, .algorithm = Conv::Algorithm::direct}, back, *part);
    pass.plan.adopt(part);
    pass.plan.core = part->core;
  }
  if (pass.wants(1)) add_weight_gradient(pass.dy(), pass.input(0), back, conv.group, pass);
  add_channel_bias_gradient(pass);
}

}  // namespace ulpbench::openmp

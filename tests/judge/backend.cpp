// Loads a problem's tensors, runs the layer and its post-ops, and stores the result.
#include "tests/judge/backend.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "harness/run/storage.h"
#include "harness/suite/suite.h"
#include "tests/judge/kernels.h"

namespace ulpbench::planted {
namespace {

/// The scale or zero point of each element.
Floats spread(const Operand& operand, const std::optional<Tensor>& parameter, float otherwise,
              bool first_only) {
  if (!parameter) return Floats(element_count(operand.shape), otherwise);
  const Values values = load_values(*parameter);
  const bool has_second = &parameter == &operand.scale && operand.tensor_scale && !on("second scale dropped");
  const float second = has_second ? static_cast<float>(load_values(*operand.tensor_scale)[0]) : 1;
  return tabulate(operand.shape, [&](Dim i) {
    Dims index = index_of(i, operand.shape);
    for (Dim axis = 0; axis < rank(index); ++axis) {
      const Dim extent = operand.block_extent(*parameter, axis);
      index[axis] /= extent;
      if (on("short last block takes the scale before"))
        index[axis] = std::min(index[axis], std::max<Dim>(operand.shape[axis] / extent - 1, 0));
    }
    return second * static_cast<float>(values[first_only ? 0 : position_of(index, parameter->shape)]);
  });
}

Array load(Operand operand) {
  if (on("stride gaps ignored") && operand.layout.tag.empty())
    operand.layout = Layout::row_major(operand.shape);
  if (on("source zero point dropped") && operand.name == "input_0") operand.zero_point.reset();
  if (on("s4 read without its sign") && operand.dtype == DType::s4) operand.dtype = DType::u4;
  if (on("fnuz read as plain f8") && operand.dtype == DType::f8_e4m3fnuz) operand.dtype = DType::f8_e4m3;
  const Values stored = load_values(operand);
  Array array{.shape = operand.shape,
              .scales = spread(operand, operand.scale, 1, on("first scale for every group")),
              .zero_points = spread(operand, operand.zero_point, 0, on("first zero point for every channel")),
              .dtype = operand.dtype};
  array.values = tabulate(operand.shape, [&](Dim i) {
    const auto value = static_cast<float>(stored[i]);
    if (is_integer(operand.dtype)) array.integers.push_back(value - array.zero_points[i]);
    if (on("dequantizing as q * s - z * s"))
      return value * array.scales[i] - array.zero_points[i] * array.scales[i];
    return (value - array.zero_points[i]) * array.scales[i];
  });
  return array;
}

void apply_post_ops(const Problem& problem, Floats& y) {
  const Shape& shape = problem.output().shape;
  std::vector<PostOp> post_ops = problem.post_ops;
  if (on("post-ops in reverse order")) std::ranges::reverse(post_ops);
  for (const PostOp& post_op : post_ops) {
    const Array other = post_op.input ? load(*post_op.input) : Array{};
    y = tabulate(shape, [&](Dim i) {
      if (on("post-ops skip the last partial vector") && shape[1] > 8 &&
          index_of(i, shape)[1] >= shape[1] / 8 * 8)
        return y[i];
      if (const auto* unary = std::get_if<Unary>(&post_op.layer)) return apply(*unary, y[i]);
      return apply(std::get<Binary>(post_op.layer), y[i],
                   on("post-op operand broadcast by remainder") ? other[i % std::ssize(other.values)]
                                                                : other.broadcast(i, shape));
    });
  }
}

Code narrowed(DType dtype, double value) {
  const double step = ulp_at(dtype, value);
  const bool integer = is_integer(dtype);
  if (dtype == DType::bf16 ? on("truncation to bf16") : integer && on("truncation to an integer"))
    value = std::trunc(value / step) * step;
  if (dtype == DType::f16 ? on("f16 ties away from zero") : integer && on("integer ties away from zero"))
    value = std::round(value / step) * step;
  if (integer && on("integer ties upward")) value = std::floor(value + 0.5);
  if (is_f8(dtype) && on("f8 rounded twice, through f16")) value = round_to(DType::f16, value);
  if (dtype == DType::f16 && on("f16 saturates in place of infinity"))
    value = std::clamp(value, -65504.0, 65504.0);
  if (dtype == DType::s8 && on("s8 clamped at -127")) value = std::max(value, -127.0);
  if (traits(dtype).bits == 8 && integer && on("output wraps around"))
    return encode(DType::s32, value) & 0xff;
  if (dtype == DType::f32 && on("subnormal results flushed") && std::abs(value) < 0x1p-126) value = 0;
  return encode(dtype, value);
}

float cast_to(DType dtype, float value) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (!is_integer(dtype) || on("cast rounds to nearest")) return value;
  const auto whole = static_cast<Code>(std::lround(std::trunc(value)));
  const Code kept = whole & (~Code{0} >> (32 - traits(dtype).code_bits()));
  return on("cast saturates integers") ? std::trunc(value) : static_cast<float>(decode(dtype, kept));
}

Values quantized(const Operand& output, const Floats& y) {
  const Floats scales = spread(output, output.scale, 1, false);
  const Floats zero_points = spread(output, output.zero_point, 0, false);
  Values values{output.dtype};
  for (size_t i = 0; i < y.size(); ++i) {
    const float scaled =
        on("quantizing multiplies by the reciprocal") ? y[i] * (1 / scales[i]) : y[i] / scales[i];
    values.codes.push_back(
        narrowed(output.dtype,
                 scaled + zero_points[i] / (on("output zero point added before scaling") ? scales[i] : 1)));
  }
  return values;
}

template <class Struct>
constexpr bool kIsWritten =
    !std::same_as<Struct, Shuffle> &&
    requires(const Struct& layer, const Inputs& inputs) { compute(layer, inputs, Shape()); };

class PlainKernel final : public Kernel {
 public:
  PlainKernel(const Problem& problem, Arena& arena)
      : problem_(problem), scratch_(reinterpret_cast<float*>(arena.allocate(sizeof(float)))) {}

  void run() override {
    const Operand& output = problem_.output();
    Inputs inputs;
    for (const auto& input : problem_.inputs)
      inputs.push_back(input ? std::optional(load(*input)) : std::nullopt);
    Floats y = std::visit(
        [&]<class Struct>(const Struct& layer) -> Floats {
          if constexpr (kIsWritten<Struct>) return compute(layer, inputs, output.shape);
          throw std::logic_error("a formula comes node by node");
        },
        problem_.layer);
    apply_post_ops(problem_, y);
    if (std::holds_alternative<Cast>(problem_.layer))
      y = tabulate(output.shape, [&](Dim i) { return cast_to(output.dtype, y[i]); });
    if (const auto* top = std::get_if<TopK>(&problem_.layer))
      store_values(quantized(problem_.outputs[1], top_indices(*top, inputs, output.shape)),
                   problem_.outputs[1]);
    const Values old = load_values(output);
    for (Dim i = 0; i < old.size(); ++i) {
      if (on("old output times a beta of 0")) y[i] += 0 * static_cast<float>(old[i]);
      if (on("scratch memory taken for zero")) y[i] += *scratch_;
    }
    Values values = quantized(output, y);
    if (on("last partial vector not stored"))
      std::copy(old.codes.begin() + old.size() / 8 * 8, old.codes.end(),
                values.codes.begin() + old.size() / 8 * 8);
    stray(output);
    store_values(values, output);
  }

  [[nodiscard]] std::string implementation() const override { return "plain"; }

 private:
  /// The faults that leave every element right.
  void stray(const Operand& output) const {
    constexpr Dim kVectorBytes = 32;
    const Operand& x = problem_.input(0);
    if (on("whole vector stored past the end"))
      std::memset(output.data, 0, ceil_div(output.bytes(), kVectorBytes) * kVectorBytes);
    if (on("whole vector loaded past the end"))
      static_cast<void>(
          *static_cast<volatile std::byte*>(x.data + ceil_div(x.bytes(), kVectorBytes) * kVectorBytes - 1));
    if (on("stride gaps zeroed")) std::memset(output.data, 0, output.bytes());
    if (on("blocked padding not left zero") && !output.layout.blocks.empty())
      std::memset(output.data, 0x3f, output.bytes());
    if (on("input used as scratch")) std::memset(x.data, 0, x.bytes());
  }

  const Problem& problem_;
  const float* scratch_;
};

/// What plain f32 kernels of this size leave out.
std::optional<std::string> why_not(const Problem& problem) {
  const auto* norm = std::get_if<BatchNorm>(&problem.layer);
  if (std::holds_alternative<Backward>(problem.layer) || (norm != nullptr && norm->training_mode))
    return "only inference";
  const auto* lrn = std::get_if<Lrn>(&problem.layer);
  if (!std::visit([]<class Struct>(const Struct&) { return kIsWritten<Struct>; }, problem.layer) ||
      (lrn != nullptr && lrn->within_channel))
    return "not this layer";
  const auto* resize = std::get_if<Resize>(&problem.layer);
  if (resize != nullptr &&
      (resize->mode != Resize::Mode::linear || resize->coordinates != Resize::Coordinates::half_pixel))
    return "only linear resizing at half pixels";
  if (std::holds_alternative<Attention>(problem.layer) && rank(problem.input(0).shape) != 4)
    return "only the 4-D form";
  for (const Operand* operand : problem.operands()) {
    if (element_count(operand->shape) == 0) return "no empty tensors";
    if (operand->dtype == DType::s64 && element_count(operand->shape) > UINT16_MAX)
      return "f32 cannot hold every s64";
    if (operand->dtype == DType::s32 && !std::holds_alternative<Lstm>(problem.layer)) {
      const bool small_sum = operand == &problem.output() && element_count(problem.input(0).shape) < 1024 &&
                             problem.inputs.size() == 3;
      if (!small_sum) return "f32 cannot hold every s32";
    }
  }
  return problem.outputs.size() > signature_of(problem.layer).least_outputs
             ? std::optional("only the first output")
             : std::nullopt;
}

class PlainBackend final : public Backend {
 public:
  [[nodiscard]] std::string library() const override { return "plain kernels"; }
  [[nodiscard]] std::string version() const override { return "1"; }
  [[nodiscard]] std::string isa() const override { return "portable"; }

  Prepared prepare(const Problem& problem, Arena& arena) override {
    if (const auto reason = why_not(problem)) return Unsupported{*reason};
    return std::make_unique<PlainKernel>(problem, arena);
  }
};

}  // namespace

BackendEntries variant_backends() {
  BackendEntries entries;
  for (const Variant& variant : kVariants) {
    const auto create = [index = entries.size()](auto) {
      active_variant = index;
      return std::make_unique<PlainBackend>();
    };
    const auto has_layer = [&variant](const Layer& layer) {
      std::istringstream globs{std::string(variant.layers)};
      for (std::string glob; globs >> glob;) {
        if (matches_glob(glob, std::string(name_of(layer)))) return true;
      }
      return false;
    };
    entries.push_back({std::string(variant.name), create, has_layer});
  }
  return entries;
}

}  // namespace ulpbench::planted

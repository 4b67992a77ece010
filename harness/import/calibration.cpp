#include "harness/import/calibration.h"

#include <algorithm>
#include <cmath>

#include "harness/import/result_span.h"
#include "harness/suite/default_fills.h"
#include "reference/support/digits.h"

namespace ulpbench::importing {
namespace {

/// oneDNN takes s32 through f32, which holds no more.
constexpr double kExactInF32 = 0x1p24;

class Calibration {
 public:
  explicit Calibration(Case& draft)
      : stated_(draft.sources), chosen_(draft.sources), problem_(draft.problem()), data_(draft.sources) {
    add_default_fills(problem_, data_);
  }

  /// Each scaled input then has about the size 1.
  void set_open_parameters() {
    for (const Operand* operand : problem_.operands()) {
      if (const auto& zero = operand->zero_point; is_open(zero)) {
        choose(*zero, element_count(zero->shape) == 1
                          ? Source(Values{zero->dtype, {encode(zero->dtype, 3)}})
                          : Fill{.kind = Fill::Kind::integers, .min = 0, .max = 4});
      }
      if (operand != &problem_.output() && is_open(operand->scale))
        set_scale(*operand->scale, is_integer(operand->dtype) ? 2 / stored_span(*operand, data_).reach() : 1);
    }
  }

  void avoid_documented_losses() {
    for (const Operand* input : problem_.input_operands()) {
      if (input->dtype == DType::s32 && is_adjustable(*input)) limit(*input, kExactInF32 / 16, 1);
    }
    if (!is_contraction(problem_.layer) || !is_integer(problem_.input(0).dtype)) return;
    // Without VNNI a pair of products must fit 16 bits, and on s8 data a weight may lose its last bit.
    const Operand& weights = problem_.input(1);
    if (weights.dtype == DType::s8 || weights.dtype == DType::u8)
      limit(weights, 64, problem_.input(0).dtype == DType::s8 ? 2 : 1);
  }

  /// Wide integers would leave a softmax one 1, and a quotient only zeros.
  void keep_results_apart() {
    constexpr double kMost = 4;
    const bool divides = name_of(problem_.layer) == "div" && is_integer(problem_.output().dtype);
    const Operand& operand = problem_.input(divides ? 1 : 0);
    if ((divides || std::holds_alternative<Softmax>(problem_.layer)) && is_integer(operand.dtype) &&
        !operand.scale)
      limit(operand, kMost, 1);
  }

  /// A long product stays in range only if few of its factors are far from 1.
  void tame_factors() {
    const Operand& x = problem_.input(0);
    if (problem_.port_of(x).domain != Domain::near_one) return;
    Fill fill = std::get<Fill>(data_.at(x.name));
    const double factors = padded_count(x.shape) / padded_count(problem_.output().shape);
    // An integer is 2 from 1.5 on.
    fill.max =
        std::min(fill.max, is_integer(x.dtype) ? 1.5 * std::exp(2 / factors) : std::exp(100 / factors));
    if (!is_integer(x.dtype)) fill.min = 1 / fill.max;
    choose(x, fill);
  }

  /// An addend that is far larger than the layer's result would hide it.
  void balance_addends() {
    const double most = 2 * layer_span(problem_, data_).reach();
    for (const PostOp& post_op : problem_.post_ops) {
      if (post_op.name() != "add" || problem_.binding == Binding::sum) continue;
      const Operand& addend = post_op.input.value();
      while (is_integer(addend.dtype) && real_span(addend, data_).reach() > most) {
        const std::optional<Source> narrower = halved(addend);
        if (!narrower) break;
        choose(addend, *narrower);
      }
    }
  }

  /// By the output's scale if that is open, or else by a factor's.
  void scale_to_output() {
    const Operand& output = problem_.output();
    const double wanted = std::min(traits(output.dtype).highest, 127.0) / 2;
    if (is_open(output.scale)) return set_scale(*output.scale, result_span(problem_, data_).reach() / wanted);
    if (!is_integer(output.dtype) || is_wide_integer(output.dtype) || overshoot(data_) == 0) return;
    for (const Operand* input : problem_.input_operands()) {
      if (is_open(input->scale))
        return set_scale(*input->scale, stored_span(*input->scale, data_).middle() / overshoot(data_));
    }
  }

  /// Halves whichever input helps most, the widest among equals, until the output fits. If none helps alone,
  /// as in a concat, it halves all.
  void narrow_inputs() {
    constexpr int kMostSteps = 100;
    constexpr double kWorthwhile = 0.95;
    std::vector<const Operand*> inputs = problem_.input_operands();
    for (int step = 0; step < kMostSteps && overshoot(data_) > 1; ++step) {
      std::ranges::stable_sort(inputs, std::greater(),
                               [&](const Operand* input) { return stored_span(*input, data_).reach(); });
      double least = overshoot(data_);
      std::vector<const Operand*> best;
      const auto consider = [&](const std::vector<const Operand*>& some) {
        Sources narrower = data_;
        for (const Operand* input : some)
          narrower[input->name] = halved(*input).value_or(data_.at(input->name));
        const double after = overshoot(narrower);
        // Past the range of f32, as after exp, the estimate no longer moves.
        if (after >= kWorthwhile * least && (!best.empty() || after < naive::kLargestF32)) return;
        least = after;
        best = some;
      };
      for (const Operand* input : inputs) consider({input});
      if (best.empty()) consider(inputs);
      if (best.empty()) return;
      for (const Operand* input : best) {
        if (const std::optional<Source> narrower = halved(*input)) choose(*input, *narrower);
      }
    }
  }

 private:
  [[nodiscard]] bool is_open(const std::optional<Tensor>& parameter) const {
    return parameter && !stated_.contains(parameter->name);
  }
  [[nodiscard]] bool is_adjustable(const Operand& input) const {
    const auto* fill = stated_.contains(input.name) ? nullptr : std::get_if<Fill>(&data_.at(input.name));
    return fill != nullptr && (fill->kind == Fill::Kind::integers || fill->kind == Fill::Kind::normal);
  }

  void choose(const Tensor& tensor, const Source& source) {
    chosen_[tensor.name] = data_[tensor.name] = source;
  }

  void set_scale(const Tensor& scale, double size) {
    const DTypeTraits& type = traits(scale.dtype);
    // Two digits are easier to read.
    size =
        with_digits(std::clamp(size > 0 ? size : 1, std::ldexp(4, type.min_exponent), type.highest / 4), 2);
    choose(scale,
           element_count(scale.shape) == 1
               ? Source(Values{scale.dtype, {encode(scale.dtype, size)}})
               : Fill{.kind = Fill::Kind::uniform, .min = size / 2, .max = with_digits(size * 1.5, 2)});
  }

  void limit(const Operand& input, double most, double step) {
    Fill fill = std::get<Fill>(data_.at(input.name));
    fill.min = std::max(fill.min, -most);
    fill.max = std::min(fill.max, most);
    fill.step = step;
    choose(input, fill);
  }

  /// Around its zero point. Nothing once only a few values are left.
  [[nodiscard]] std::optional<Source> halved(const Operand& input) const {
    if (!is_adjustable(input)) return std::nullopt;
    Fill fill = std::get<Fill>(data_.at(input.name));
    if (fill.kind == Fill::Kind::normal) {
      fill.deviation /= 2;
      // A narrow float would soon hold only zeros.
      return fill.deviation >= std::max(0x1p-8, std::ldexp(1, traits(input.dtype).min_exponent))
                 ? std::optional(fill)
                 : std::nullopt;
    }
    const double zero =
        std::clamp(input.zero_point ? stored_span(*input.zero_point, data_).middle() : 0, fill.min, fill.max);
    const double centre = std::trunc(zero / fill.step) * fill.step;
    const auto nearer = [&](double end) {
      return centre +
             std::copysign(std::ceil(std::abs(end - centre) / fill.step / 2) * fill.step, end - centre);
    };
    if (nearer(fill.max) - nearer(fill.min) >= fill.max - fill.min) return std::nullopt;
    fill.min = nearer(fill.min);
    fill.max = nearer(fill.max);
    return fill;
  }

  /// How many times too large the result is for the output. Below 0 an unsigned output acts as a relu.
  [[nodiscard]] double overshoot(const Sources& data) const {
    const Operand& output = problem_.output();
    const double zero = output.zero_point ? stored_span(*output.zero_point, data).middle() : 0;
    const Span result = result_span(problem_, data);
    const DTypeTraits& type = traits(output.dtype);
    const double room =
        output.dtype == DType::s32 ? kExactInF32 : std::max(1.0, type.highest - std::abs(zero));
    return (type.lowest < 0 ? result.reach() : std::max(0.0, result.high)) / room /
           (output.scale ? std::abs(stored_span(*output.scale, data).low) : 1);
  }

  Sources stated_;
  Sources& chosen_;  ///< The case's, which leaves out the default fills.
  const Problem& problem_;
  Sources data_;
};

}  // namespace

void calibrate(Case& draft, Range range) {
  Calibration calibration(draft);
  if (range == Range::narrowed) {
    calibration.avoid_documented_losses();
    calibration.keep_results_apart();
    calibration.tame_factors();
  }
  calibration.set_open_parameters();
  if (range == Range::narrowed) calibration.balance_addends();
  calibration.scale_to_output();
  if (range == Range::narrowed) calibration.narrow_inputs();
}

}  // namespace ulpbench::importing

#include "reference/layers/backward.h"

#include <mutex>
#include <set>

#include "reference/layers/gradients.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// Names are views, so those that are put together must last.
std::string_view lasting(std::string name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.insert(std::move(name)).first;
}

Port gradient_port(const Port& of) {
  return {.name = lasting(fmt::format("d{}{}", std::islower(of.name[0]) != 0 ? "_" : "", of.name)),
          .per_channel = of.per_channel,
          .groups = of.groups,
          .is_gradient = true};
}

}  // namespace

Backward::Backward(const Forward& forward, size_t forward_inputs, std::vector<size_t> wanted)
    : forward_(std::make_shared<Forward>(forward)),
      forward_inputs_(forward_inputs),
      wanted_(std::move(wanted)) {
  require_gradient(forward.layer);
  const Signature signature = signature_of(forward.layer);
  require(!wanted_.empty(), "no input's gradient is wanted, and only a float input has one");
  for (const size_t input : wanted_) {
    require(signature.port(input).has_gradient(), "input {} ({}) of {} has no gradient", input,
            signature.port(input).name, name_of(forward.layer));
  }
}

Backward::Backward(const Backward& other)
    : forward_(std::make_shared<Forward>(*other.forward_)),
      forward_inputs_(other.forward_inputs_),
      wanted_(other.wanted_) {}

std::optional<size_t> Backward::output_for(size_t input) const {
  const auto found = std::ranges::lower_bound(wanted_, input);
  return found != wanted_.end() && *found == input ? std::optional<size_t>(found - wanted_.begin())
                                                   : std::nullopt;
}

std::string_view Backward::name() const {
  return lasting(fmt::format("{}_backward", name_of(forward_->layer)));
}

Fields Backward::fields() { return fields_of(forward_->layer); }

bool Backward::reads(size_t input, const Signature& forward) const {
  if (!forward.port(input).has_gradient()) return true;
  return forward.multiplies ? input < 2 && wants(1 - input) : !forward.is_linear;
}

Signature Backward::signature() const {
  const Signature forward = signature_of(forward_->layer);
  Signature result{.outputs = {},
                   .axes = forward.axes,
                   .layouts = Layouts::row_major,
                   .least_outputs = wanted_.size(),
                   .has_dot_products = forward.has_dot_products};
  for (size_t i = 0; i < forward_inputs_; ++i) {
    result.inputs.push_back(forward.port(i));
    result.inputs.back().is_unread = !reads(i, forward);
  }
  const bool has_choice = std::ranges::count_if(forward.outputs, &Port::has_gradient) > 1;
  for (const Port& output : forward.outputs) {
    result.inputs.push_back(gradient_port(output));
    result.inputs.back().optional = has_choice || !output.has_gradient();
  }
  // A kernel may skip a term whose slope is 0, or multiply it out.
  for (Port& port : result.inputs) port.disputed = true;
  for (const size_t input : wanted_) result.outputs.push_back(gradient_port(forward.port(input)));
  return result;
}

Shapes Backward::output_shapes(const InputShapes& inputs) const {
  const Signature forward = signature_of(forward_->layer);
  const Shapes results = infer_shapes(forward_->layer, forward_shapes(inputs));
  bool is_any_given = false;
  for (size_t i = 0; forward_inputs_ + i < inputs.size(); ++i) {
    const std::optional<Shape>& given = inputs[forward_inputs_ + i];
    if (!given) continue;
    require(forward.outputs[i].has_gradient(), "output {} ({}) of {} takes no gradient", i,
            forward.outputs[i].name, name_of(forward_->layer));
    require(*given == results[i], "the gradient of output {} has shape {}, but the output has {}", i, *given,
            results[i]);
    is_any_given = true;
  }
  require(is_any_given, "no output's gradient is given");
  Shapes shapes;
  for (const size_t input : wanted_) {
    require(inputs[input].has_value(), "input {} ({}) is absent, so it has no gradient", input,
            forward.port(input).name);
    shapes.push_back(*inputs[input]);
  }
  return shapes;
}

double Backward::operations(const InputShapes& inputs, const Shape& /*output*/) const {
  const Signature forward = signature_of(forward_->layer);
  const InputShapes own = forward_shapes(inputs);
  const Shape y = infer_shapes(forward_->layer, own)[0];
  const double once = std::visit([&](const auto& each) { return each.operations(own, y); }, forward_->layer);
  if (!forward.multiplies) return forward.is_linear ? once : 2 * once;
  double total = 0;
  for (const size_t input : wanted_) total += input < 2 ? once : operations_per_element(1, y);
  return total;
}

std::optional<WholeRange> Backward::range_of(size_t input, const InputShapes& inputs) const {
  if (input >= forward_inputs_) return std::nullopt;
  return ulpbench::range_of(forward_->layer, input, forward_shapes(inputs));
}

double Backward::intermediates(const InputShapes& inputs) const {
  // The reference holds the forward result, and a term for each of its elements, in this many f32.
  constexpr double kCopies = 16;
  // Where windows overlap, or elements tie, it holds a whole sum for each element of the gradient.
  constexpr double kCopiesForSums = 64;
  const Layer& layer = forward_->layer;
  const InputShapes own = forward_shapes(inputs);
  const bool has_windows = std::holds_alternative<Pool>(layer) || std::holds_alternative<Lrn>(layer);
  return 2 * intermediates_of(layer, own) + kCopies * padded_count(infer_shapes(layer, own)[0]) +
         (has_windows ? kCopiesForSums * padded_count(own[0].value()) : 0);
}

void Backward::state_implied(const InputShapes& inputs) {
  state_implied_parameters(forward_->layer, forward_shapes(inputs));
}

}  // namespace ulpbench

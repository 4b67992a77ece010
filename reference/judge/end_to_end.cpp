#include "reference/judge/end_to_end.h"

#include <algorithm>

#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// How far a sound kernel's stored element may lie from the reference's stored one.
double error_once_stored(DType dtype, naive::Real real) {
  const double stored = round_to(dtype, real.value);
  const double reach = naive::kErrorFactor * real.error;
  // Sound conversions differ on these, so they leave the next node any input.
  if ((saturates(dtype) && std::isnan(stored)) ||
      (is_f8(dtype) && std::isinf(round_to(dtype, std::abs(real.value) + reach))))
    return naive::kNotJudged;
  if (!real.bounded() || !std::isfinite(stored)) return real.error;
  if (dtype == DType::f32) return real.error + std::abs(stored - real.value) / naive::kErrorFactor;
  return std::max(round_to(dtype, real.value + reach) - stored,
                  stored - round_to(dtype, real.value - reach)) /
         naive::kErrorFactor;
}

bool may_be_nan(const naive::Array& array, Dim position) {
  return !std::isnan(array[position].value) &&
         std::ranges::any_of(array.alternatives.at(position),
                             [](naive::Real each) { return std::isnan(each.value); });
}

/// An element's error reaches each of its alternatives but NaN, since the next node may get any of them.
std::vector<double> errors_once_stored(DType dtype, const naive::Array& array) {
  std::vector<double> errors(array.size());
  for (Dim i = 0; i < array.size(); ++i) {
    const auto stored = [&](naive::Real real) {
      return naive::Real{round_to(dtype, real.value), error_once_stored(dtype, real)};
    };
    naive::Real element = stored(array[i]);
    for (const naive::Real alternative : array.alternatives.at(i))
      element = std::isnan(alternative.value) ? element : either(element, stored(alternative));
    errors[i] = element.error;
  }
  return errors;
}

/// What a node gives where it may give a number or NaN. No error could span both.
enum class NanOrNumber : uint8_t { number, nan };

/// Sets `had_choice` if any node had that one.
naive::Arrays run_nodes(const Graph& graph, const GraphData& data, naive::Bound bound, bool carries_errors,
                        NanOrNumber choice, bool& had_choice) {
  ValuesByName tensors = data.inputs;
  naive::ErrorsByName errors;
  const std::vector<Operand>& wanted = graph.outputs;
  naive::Arrays finals(wanted.size(), naive::Array({}));
  for (const GraphNode& node : graph.nodes) {
    ValuesByName given = data.own ? data.own(&node - graph.nodes.data()) : ValuesByName();
    naive::ErrorsByName inherited;
    for (const Operand* input : node.linked_inputs()) {
      const std::string& name = node.links.at(input->name);
      given[input->name] = tensors.at(name);
      if (errors.contains(name)) inherited[input->name] = errors.at(name);
    }
    const Problem& problem = node.problem;
    naive::Arrays outputs = within(fmt::format("node \"{}\"", node.name), [&] {
      return naive::compute_reference(problem, given, bound, inherited);
    });
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = node.links.at(problem.outputs[i].name);
      for (Dim at = 0; !outputs[i].alternatives.empty() && at < outputs[i].size(); ++at) {
        if (!may_be_nan(outputs[i], at)) continue;
        had_choice = true;
        if (choice == NanOrNumber::nan) outputs[i][at] = {std::nan("")};
      }
      const Values& values = tensors[name] = outputs[i].stored_as(problem.outputs[i].dtype);
      if (carries_errors) errors[name] = errors_once_stored(values.dtype, outputs[i]);
      const auto final = std::ranges::find(wanted, name, &Tensor::name);
      if (final != wanted.end()) finals[final - wanted.begin()] = std::move(outputs[i]);
    }
  }
  return finals;
}

}  // namespace

naive::Arrays graph_reference(const Graph& graph, const GraphData& data, naive::Bound bound,
                              bool carries_errors) {
  if (graph.is_layer()) return naive::compute_reference(graph.nodes[0].problem, data.inputs, bound);
  bool had_choice = false;
  naive::Arrays finals = run_nodes(graph, data, bound, carries_errors, NanOrNumber::number, had_choice);
  if (!had_choice || !carries_errors) return finals;
  const naive::Arrays others = run_nodes(graph, data, bound, true, NanOrNumber::nan, had_choice);
  for (size_t i = 0; i < finals.size(); ++i) {
    for (Dim at = 0; at < finals[i].size(); ++at) {
      const naive::Real other = others[i][at];
      if (other.value == finals[i][at].value || (!other.bounded() && !std::isnan(other.value))) continue;
      const std::span<const naive::Real> own = finals[i].alternatives.at(at);
      std::vector<naive::Real> all(own.begin(), own.end());
      all.push_back(std::isnan(other.value) ? naive::Real{other.value} : other);
      finals[i].alternatives.set(at, all);
    }
  }
  return finals;
}

EndToEnd end_to_end_error(const naive::Arrays& expected, const std::vector<Values>& actual) {
  EndToEnd result;
  for (size_t output = 0; output < expected.size(); ++output) {
    const Values& values = actual.at(output);
    double squared_errors = 0;
    double squared_values = 0;
    for (Dim i = 0; i < values.size(); ++i) {
      const double value = values.dtype == DType::f32 ? expected[output][i].value
                                                      : round_to(values.dtype, expected[output][i].value);
      if (!std::isfinite(values[i]) &&
          (std::isnan(values[i]) ? std::isnan(value) : values[i] == round_to(values.dtype, value)))
        continue;
      const double error = std::isfinite(values[i] - value) ? std::abs(values[i] - value) : naive::kInfinity;
      result.max_error = std::max(result.max_error, error);
      squared_errors += error * error;
      if (std::isfinite(value)) squared_values += value * value;
    }
    if (squared_errors > 0)
      result.relative_rms = std::max(result.relative_rms, std::sqrt(squared_errors / squared_values));
  }
  return result;
}

}  // namespace ulpbench

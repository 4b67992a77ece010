#include "reference/naive/graph.h"

#include <algorithm>

#include "reference/naive/kernels.h"
#include "reference/support/error.h"

namespace ulpbench::naive {
namespace {

/// The reference's stored element, and how far a sound kernel's may lie from it.
Real once_stored(DType dtype, Real real) {
  const double stored = round_to(dtype, real.value);
  const double reach = kErrorFactor * real.error;
  // Sound conversions differ on these, so they leave the next node any input.
  if ((saturates(dtype) && std::isnan(stored)) ||
      (is_f8(dtype) && std::isinf(round_to(dtype, std::abs(real.value) + reach))))
    return {stored, kNotJudged};
  if (!real.bounded() || !std::isfinite(stored)) return {stored, real.error};
  if (dtype == DType::f32)
    return real.with_value(stored).with_more_error(std::abs(stored - real.value) / kErrorFactor);
  const double jump =
      std::max(round_to(dtype, real.value + reach) - stored, stored - round_to(dtype, real.value - reach));
  const bool has_two_zeros = !is_integer(dtype) && traits(dtype).encoding != Encoding::unsigned_zero;
  return Real{stored, jump / kErrorFactor}.with_either_zero(has_two_zeros && real.may_have_either_sign());
}

bool may_be_nan(const Array& array, Dim position) {
  return !std::isnan(array[position].value) &&
         std::ranges::any_of(array.alternatives.at(position),
                             [](Real each) { return std::isnan(each.value); });
}

/// Whether each of its results is an element that already had that type.
bool only_moves(const Problem& problem, const Operand& output) {
  return problem.operations() == 0 && !output.quantized() &&
         std::ranges::all_of(problem.input_operands(), [&](const Operand* input) {
           return !problem.port_of(*input).is_main() || (input->dtype == output.dtype && !input->quantized());
         });
}

/// What a node gives where it may give a number or NaN. No error could span both.
enum class NanOrNumber : uint8_t { number, nan };

/// One pass over the nodes.
class GraphRun {
 public:
  /// Without a formula, every tensor is rounded to its type.
  GraphRun(const Graph& graph, const Formula* formula, const GraphData& data, const Evaluation& evaluation,
           bool carries_errors, NanOrNumber choice)
      : graph_(graph),
        formula_(formula),
        data_(data),
        evaluation_(evaluation),
        carries_errors_(carries_errors),
        choice_(choice) {}

  Arrays run() {
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      for (const Operand* input : graph_.nodes[i].linked_inputs())
        last_reader_[graph_.nodes[i].links.at(input->name)] = i;
    }
    Arrays finals(graph_.outputs.size(), Array({}));
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const GraphNode& node = graph_.nodes[index];
      Arrays outputs = within(fmt::format("node \"{}\"", node.name), [&] { return run_node(index); });
      std::erase_if(computed_, [&](const auto& each) { return last_reader_.at(each.first) <= index; });
      const bool are_all_final = std::ranges::all_of(node.problem.outputs, [&](const Operand& output) {
        return std::ranges::count(graph_.outputs, node.links.at(output.name), &Tensor::name) > 0;
      });
      for (size_t i = 0; i < outputs.size(); ++i) {
        const std::string& name = node.links.at(node.problem.outputs[i].name);
        if (!are_all_final) outputs[i].alternatives.ties.clear();
        for (Alternatives::Tie& tie : outputs[i].alternatives.ties)
          tie.number += static_cast<Dim>(index) * kMaxElements;
        choose_nan_or_number(outputs[i]);
        if (last_reader_.contains(name)) computed_[name] = handed_on(index, i, outputs[i]);
        const auto final = std::ranges::find(graph_.outputs, name, &Tensor::name);
        if (final != graph_.outputs.end()) finals[final - graph_.outputs.begin()] = std::move(outputs[i]);
      }
    }
    return finals;
  }

  [[nodiscard]] bool had_choice() const { return had_choice_; }

 private:
  struct Computed {
    Values values;
    std::vector<Real> errors;
  };

  [[nodiscard]] Arrays run_node(size_t index) const {
    const GraphNode& node = graph_.nodes[index];
    ValuesByName given = data_.own ? data_.own(index) : ValuesByName();
    ErrorsByName inherited;
    for (const Operand* input : node.linked_inputs()) {
      const std::string& name = node.links.at(input->name);
      const auto found = computed_.find(name);
      given[input->name] = found != computed_.end() ? found->second.values : data_.inputs.at(name);
      if (found != computed_.end() && carries_errors_) inherited[input->name] = found->second.errors;
    }
    return compute_reference(node.problem, given, evaluation_.at(index), inherited);
  }

  void choose_nan_or_number(Array& array) {
    for (Dim at = 0; !array.alternatives.empty() && at < array.size(); ++at) {
      if (!may_be_nan(array, at)) continue;
      had_choice_ = true;
      if (choice_ == NanOrNumber::nan) array.set(at, {std::nan("")});
    }
  }

  /// An element's error reaches each of its alternatives but NaN, since the next node may get any of them.
  [[nodiscard]] Computed handed_on(size_t index, size_t which, const Array& array) const {
    const GraphNode& node = graph_.nodes[index];
    const Operand& output = node.problem.outputs[which];
    const bool is_free =
        formula_ != nullptr && formula_->may_skip_rounding(node.links.at(output.name), output.dtype);
    const MayRound may_round(is_free ? std::optional(Format::of(output.dtype)) : std::nullopt,
                             evaluation_.at(index).at(which).draw);
    // A number is rounded once, however often it is moved.
    const bool moves = is_free && only_moves(node.problem, output);
    const bool is_shifted = evaluation_.draw && evaluation_.draw->number > 0;
    const auto stored = [&](Real real) {
      const bool is_rounded = moves && (real.narrow_share > 0 || is_shifted);
      return once_stored(is_free ? DType::f32 : output.dtype, is_rounded ? real : may_round(real));
    };
    Computed result{{is_free ? DType::f32 : output.dtype, std::vector<Code>(array.size())},
                    std::vector<Real>(carries_errors_ ? array.size() : 0)};
    parallel_for(array.size(), 2 * kElementCost, [&](Dim i) {
      Real element = stored(array[i]);
      result.values.codes[i] = encode(result.values.dtype, element.value);
      if (!carries_errors_) return;
      for (const Real& alternative : array.alternatives.at(i))
        element = std::isnan(alternative.value) ? element : either(element, stored(alternative));
      result.errors[i] = element;
    });
    if (formula_ != nullptr && carries_errors_) weigh_jumps(node, result.values.dtype, array, result.errors);
    return result;
  }

  /// A jump's error is just enough for its tolerance to reach the other side, but a later sum takes errors
  /// for roundings, which seldom come near their tolerance. Quantized data has many ties, of which half jump.
  void weigh_jumps(const GraphNode& node, DType dtype, const Array& unrounded,
                   std::vector<Real>& errors) const {
    const bool steps = signature_of(node.problem.layer).jumps;
    if (!steps && dtype == DType::f32) return;
    const auto is_narrow = [](Real each) { return each.narrow_share > 0.5; };
    const bool follows_narrow =
        steps && std::ranges::any_of(node.linked_inputs(), [&](const Operand* input) {
          const auto found = computed_.find(node.links.at(input->name));
          return found != computed_.end() && std::ranges::any_of(found->second.errors, is_narrow);
        });
    Dims caused_by_narrow;
    for (Dim i = 0; i < unrounded.size(); ++i) {
      Real& each = errors[i];
      if (!each.bounded() || each.is_exact()) continue;
      const double step = std::max(ulp_at(dtype, each.value), steps ? 1.0 : 0.0);
      each.error = std::max(each.error, std::min(kErrorFactor * each.error, unrounded[i].error + step));
      if (follows_narrow || is_narrow(unrounded[i])) caused_by_narrow.push_back(i);
    }
    // Draws show how often allowed roundings make an element jump, but only among many.
    constexpr size_t kFewestToDraw = 64;
    if (caused_by_narrow.size() < kFewestToDraw) return;
    for (const Dim i : caused_by_narrow) errors[i].narrow_share = 1;
  }

  const Graph& graph_;
  const Formula* formula_;
  const GraphData& data_;
  Evaluation evaluation_;
  bool carries_errors_;
  NanOrNumber choice_;
  bool had_choice_ = false;
  std::map<std::string, size_t> last_reader_;
  std::map<std::string, Computed> computed_;
};

Arrays evaluate_nodes(const Graph& graph, const Formula* formula, const GraphData& data,
                      const Evaluation& evaluation, bool carries_errors) {
  GraphRun with_numbers(graph, formula, data, evaluation, carries_errors, NanOrNumber::number);
  Arrays finals = with_numbers.run();
  if (!with_numbers.had_choice() || !carries_errors) return finals;
  const Arrays others = GraphRun(graph, formula, data, evaluation, true, NanOrNumber::nan).run();
  for (size_t i = 0; i < finals.size(); ++i) {
    for (Dim at = 0; at < finals[i].size(); ++at) {
      const Real other = others[i][at];
      if (other.value == finals[i][at].value || (!other.bounded() && !std::isnan(other.value))) continue;
      const std::span<const Real> own = finals[i].alternatives.at(at);
      std::vector<Real> all(own.begin(), own.end());
      all.push_back(std::isnan(other.value) ? Real{other.value} : other);
      finals[i].alternatives.set(at, all);
    }
  }
  return finals;
}

}  // namespace

Arrays evaluate_graph(const Graph& graph, const GraphData& data, const Evaluation& evaluation,
                      bool carries_errors) {
  return graph.is_layer() ? compute_reference(graph.nodes[0].problem, data.inputs, evaluation)
                          : evaluate_nodes(graph, nullptr, data, evaluation, carries_errors);
}

Arrays evaluate_formula(const Problem& problem, const ValuesByName& values, const Evaluation& evaluation) {
  const Graph graph = nodes_of(problem);
  const std::vector<FormulaInput> inputs = inputs_of(graph);
  const auto values_of = [&](std::optional<size_t> node) {
    ValuesByName some;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].node == node) some[inputs[i].tensor->name] = values.at(problem.input(i).name);
    }
    return some;
  };
  return evaluate_nodes(graph, formula_in(problem), {values_of(std::nullopt), values_of}, evaluation,
                        !evaluation.draw);
}

}  // namespace ulpbench::naive

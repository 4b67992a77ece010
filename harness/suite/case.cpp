#include "harness/suite/case.h"

#include <algorithm>

#include "harness/suite/default_fills.h"
#include "harness/suite/npy.h"
#include "harness/support/files.h"
#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

template <class Kind>
const Kind* source_as(const Sources& sources, const std::string& name) {
  const auto found = sources.find(name);
  return found != sources.end() ? std::get_if<Kind>(&found->second) : nullptr;
}

bool is_random(const Sources& sources, const std::string& name) {
  if (const auto* fed = source_as<Fed>(sources, name)) return fed->random;
  const auto* fill = source_as<Fill>(sources, name);
  return fill != nullptr && fill->random();
}

/// Whether all that flows into any node comes from random fills.
bool has_random_data(const Case& test) {
  std::set<std::string> inputs;
  for (const Operand& input : test.graph.inputs) inputs.insert(input.name);
  for (size_t i = 0; i < test.graph.nodes.size(); ++i) {
    const GraphNode& node = test.graph.nodes[i];
    for (const Operand* operand : node.problem.input_operands()) {
      const auto link = node.links.find(operand->name);
      const bool random =
          link == node.links.end()
              ? is_random(test.is_graph() ? test.of_nodes[i].sources : test.sources, operand->name)
              : !inputs.contains(link->second) || is_random(test.sources, link->second);
      if (!random && node.problem.port_of(*operand).is_main()) return false;
    }
  }
  return true;
}

/// Whether the operands that the data flows from are all literal, constant or empty.
bool states_its_data(const Case& test) {
  const auto is_stated = [&](const Operand& operand) {
    const auto* fill = source_as<Fill>(test.sources, operand.name);
    return element_count(operand.shape) == 0 || source_as<Values>(test.sources, operand.name) != nullptr ||
           (fill != nullptr && fill->kind == Fill::Kind::constant);
  };
  if (test.is_graph()) return std::ranges::all_of(test.graph.inputs, is_stated);
  return std::ranges::all_of(test.problem().input_operands(), [&](const Operand* operand) {
    return is_stated(*operand) || !test.problem().port_of(*operand).is_main();
  });
}

}  // namespace

std::string Cut::text() const { return fmt::format("cut to {} of the model's {} nodes", kept, total); }

Case Case::of(Problem draft) {
  Case test{.graph = Graph::of(validated(std::move(draft)))};
  add_default_fills(test.problem(), test.sources);
  return test;
}

const Problem& Case::problem() const {
  if (is_graph()) throw std::logic_error("a graph has no one problem");
  return graph.nodes[0].problem;
}

Case Case::node(size_t index, uint64_t run_seed) const {
  constexpr uint64_t kFnvPrime = 0x100000001b3;
  const GraphNode& own = graph.nodes[index];
  uint64_t mixed = seed.value_or(run_seed);
  for (const char letter : own.name) mixed = (mixed ^ static_cast<unsigned char>(letter)) * kFnvPrime;
  return {.name = name + "/" + own.name,
          .file = file,
          .seed = mixed & INT64_MAX,
          .tolerance = of_nodes[index].tolerance,
          .graph = Graph::of(own.problem),
          .sources = of_nodes[index].sources,
          .known_issues = known_issues};
}

bool Case::is_empty() const {
  return std::ranges::all_of(graph.nodes, [](const GraphNode& node) {
    return element_count(node.problem.input(0).shape) == 0 || element_count(node.problem.output().shape) == 0;
  });
}

std::string Case::place() const { return fmt::format("{}: case \"{}\"", shown_path(file), name); }

std::string_view Case::layer_name() const { return is_graph() ? kGraphLayer : name_of(problem().layer); }

std::vector<const Tensor*> Case::inputs() const {
  if (!is_graph()) return problem().tensors_read();
  std::vector<const Tensor*> tensors;
  for (const Operand& input : graph.inputs) tensors.push_back(&input);
  return tensors;
}

std::set<std::filesystem::path> Case::data_files() const {
  std::set<std::filesystem::path> files;
  const auto add = [&](const Sources& some) {
    for (const auto& [tensor, source] : some) {
      if (const auto* path = std::get_if<std::filesystem::path>(&source)) files.insert(*path);
    }
  };
  add(sources);
  for (const OfNode& each : of_nodes) add(each.sources);
  return files;
}

std::vector<std::string> Case::notes_on_files() const {
  std::vector<std::string> notes;
  const auto add = [&](const std::vector<const Tensor*>& tensors, const Sources& some) {
    for (const Tensor* input : tensors) {
      const auto* path = source_as<std::filesystem::path>(some, input->name);
      if (path == nullptr || !holds_unsigned_bit_patterns(*path, *input)) continue;
      notes.push_back(
          fmt::format("{}: its unsigned integers are read as the bit patterns of {}, not as numbers",
                      shown_path(*path), name_of(input->dtype)));
    }
  };
  add(inputs(), sources);
  for (size_t i = 0; i < of_nodes.size(); ++i)
    add(graph.nodes[i].problem.tensors_read(), of_nodes[i].sources);
  return notes;
}

Rules Case::rules() const { return {tolerance, has_random_data(*this), states_its_data(*this)}; }

Tolerance Case::kept_tolerance() const {
  Tolerance kept = tolerance;
  if (kept.rule == Tolerance::Rule::derived && !kept.bound && has_random_data(*this))
    kept.bound = naive::Bound::typical;
  return kept;
}

Judge Case::judge(const ValuesByName& values, uint64_t run_seed) const {
  return {graph,
          {values, [this, run_seed](size_t index) { return node(index, run_seed).input_values(0); }},
          rules()};
}

Values Case::values_of(const Tensor& tensor, uint64_t run_seed) const {
  const Source& source = sources.at(tensor.name);
  if (const auto* fill = std::get_if<Fill>(&source)) return generate(*fill, tensor, seed.value_or(run_seed));
  if (const auto* values = std::get_if<Values>(&source)) return *values;
  const bool is_output = std::ranges::count(outputs(), tensor.name, &Tensor::name) > 0;
  return read_npy(std::get<std::filesystem::path>(source), tensor,
                  is_output ? Inexact::reject : Inexact::round);
}

ValuesByName Case::input_values(uint64_t run_seed, ValuesByName given) const {
  for (const Tensor* tensor : inputs()) {
    if (!given.contains(tensor->name) && source_as<Fed>(sources, tensor->name) == nullptr)
      given[tensor->name] = values_of(*tensor, run_seed);
  }
  return given;
}

}  // namespace ulpbench

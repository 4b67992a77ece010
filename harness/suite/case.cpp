#include "harness/suite/case.h"

#include <algorithm>

#include "harness/suite/graph.h"
#include "harness/suite/npy.h"
#include "harness/support/files.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// The operands that the data flows from, without biases, statistics and the like.
std::vector<const Operand*> main_operands(const Case& test) {
  std::vector<const Operand*> operands;
  if (test.graph) {
    for (const Operand& input : test.graph->inputs) operands.push_back(&input);
    return operands;
  }
  const Problem& problem = test.problem;
  const std::vector<Port> ports = signature_of(problem.layer).inputs;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    if (problem.inputs[i] && !ports[std::min(i, ports.size() - 1)].auxiliary)
      operands.push_back(&problem.input(i));
  }
  return operands;
}

}  // namespace

std::string Cut::text() const { return fmt::format("cut to {} of the model's {} nodes", kept, total); }

std::string Case::place() const { return fmt::format("{}: case \"{}\"", shown_path(file), name); }

std::string_view Case::layer_name() const { return graph ? kGraphLayer : name_of(problem.layer); }

const std::vector<Operand>& Case::outputs() const { return graph ? graph->outputs : problem.outputs; }

std::vector<const Problem*> Case::problems() const {
  if (!graph) return {&problem};
  std::vector<const Problem*> all;
  for (const GraphNode& node : graph->nodes) all.push_back(&node.test.problem);
  return all;
}

std::set<std::filesystem::path> Case::data_files() const {
  std::set<std::filesystem::path> files;
  for (const auto& [tensor, source] : sources) {
    if (const auto* path = std::get_if<std::filesystem::path>(&source)) files.insert(*path);
  }
  if (!graph) return files;
  for (const GraphNode& node : graph->nodes) files.merge(node.test.data_files());
  return files;
}

std::vector<std::string> Case::notes_on_files() const {
  std::vector<std::string> notes;
  for (const Operand* input : graph ? main_operands(*this) : problem.operands()) {
    const auto source = sources.find(input->name);
    const auto* path =
        source != sources.end() ? std::get_if<std::filesystem::path>(&source->second) : nullptr;
    const bool is_output = std::ranges::count(outputs(), input->name, &Tensor::name) > 0;
    if (path != nullptr && !is_output && holds_unsigned_bit_patterns(*path, *input)) {
      notes.push_back(
          fmt::format("{}: its unsigned integers are read as the bit patterns of {}, not as numbers",
                      shown_path(*path), name_of(input->dtype)));
    }
  }
  if (!graph) return notes;
  for (const GraphNode& node : graph->nodes)
    std::ranges::move(node.test.notes_on_files(), std::back_inserter(notes));
  return notes;
}

bool Case::has_random_data() const {
  if (graph) return graph->nodes.front().test.fed_random_data;
  return std::ranges::all_of(main_operands(*this), [&](const Operand* operand) {
    const auto source = sources.find(operand->name);
    if (source == sources.end()) return fed_random_data;
    const auto* fill = std::get_if<Fill>(&source->second);
    return fill != nullptr && fill->random();
  });
}

bool Case::states_its_data() const {
  return std::ranges::all_of(main_operands(*this), [&](const Operand* operand) {
    if (element_count(operand->shape) == 0) return true;
    const auto source = sources.find(operand->name);
    if (source == sources.end()) return false;
    const auto* fill = std::get_if<Fill>(&source->second);
    return fill != nullptr ? fill->kind == Fill::Kind::constant
                           : std::holds_alternative<Values>(source->second);
  });
}

Tolerance Case::kept_tolerance() const {
  Tolerance kept = tolerance;
  if (kept.rule == Tolerance::Rule::derived && !kept.bound && has_random_data())
    kept.bound = naive::Bound::typical;
  return kept;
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
  if (graph) {
    for (const Operand& input : graph->inputs) given[input.name] = values_of(input, run_seed);
  }
  for (const Tensor* tensor : problem.tensors_read()) {
    if (!given.contains(tensor->name)) given[tensor->name] = values_of(*tensor, run_seed);
  }
  return given;
}

}  // namespace ulpbench

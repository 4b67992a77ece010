#include "harness/suite/case.h"

#include <algorithm>

#include "harness/suite/graph.h"
#include "harness/suite/npy.h"
#include "harness/support/files.h"
#include "reference/support/error.h"

namespace ulpbench {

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

bool Case::has_random_data() const {
  if (graph) return graph->nodes.front().test.fed_random_data;
  const std::vector<Port> ports = signature_of(problem.layer).inputs;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    if (!problem.inputs[i] || ports[std::min(i, ports.size() - 1)].auxiliary) continue;
    const auto source = sources.find(problem.input(i).name);
    const auto* fill = source != sources.end() ? std::get_if<Fill>(&source->second) : nullptr;
    if (!(source == sources.end() ? fed_random_data : fill != nullptr && fill->random())) return false;
  }
  return true;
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

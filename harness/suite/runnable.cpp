#include "harness/suite/runnable.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "harness/support/cgroup.h"
#include "reference/layers/validation.h"
#include "reference/support/error.h"

namespace ulpbench {
namespace {

/// The least of the memory limits of this process's control group and those above it.
double cgroup_limit() {
  double least = std::numeric_limits<double>::infinity();
  for (const std::filesystem::path& folder : cgroup_folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(folder / name) >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

double available_memory() {
  double bytes = cgroup_limit();
  std::ifstream table("/proc/meminfo");
  for (std::string word; table >> word;) {
    double kibibytes = 0;
    if (word == "MemAvailable:" && table >> kibibytes) bytes = std::min(bytes, kibibytes * 1024);
  }
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0)
    bytes = std::min(bytes, static_cast<double>(address_space.rlim_cur));
  return bytes;
}

double memory_needed(const Problem& problem, size_t backends) {
  // The harness holds an input's codes and the reference's f64 copy, and for an output its Reals and the
  // codes of two runs. Each worker holds the codes, the buffer, and about one staged or packed copy.
  constexpr double kPerInput = sizeof(Code) + sizeof(double);
  constexpr double kPerOutput = sizeof(naive::Real) + 2 * sizeof(Code);
  const auto workers = static_cast<double>(backends);
  double bytes = workers * sizeof(float) * intermediates_of(problem.layer, problem.input_shapes());
  const auto add = [&](const Tensor& tensor, double per_element) {
    bytes += padded_count(tensor.shape) * (per_element + workers * 2 * sizeof(Code)) +
             workers * static_cast<double>(tensor.bytes());
  };
  for (const Tensor* tensor : problem.tensors_read()) add(*tensor, kPerInput);
  for (const Operand& output : problem.outputs) add(output, kPerOutput);
  return bytes;
}

/// Files must be readable. `given` has any of a node's inputs that are known before it runs.
void require_usable_values(const Case& test, uint64_t seed, ValuesByName given = {}) {
  std::vector<const Tensor*> tensors = test.inputs();
  for (const Operand& output : test.outputs()) tensors.push_back(&output);
  for (const Tensor* tensor : tensors) {
    const auto source = test.sources.find(tensor->name);
    if (source != test.sources.end() && std::holds_alternative<std::filesystem::path>(source->second))
      within(tensor->name, [&] { static_cast<void>(test.values_of(*tensor, seed)); });
  }
  if (test.is_graph()) return;
  const Problem& problem = test.problem();
  for (const Tensor* scale : problem.scales()) given[scale->name] = test.values_of(*scale, seed);
  for (const Operand* operand : problem.operands()) {
    if (!problem.range_of(*operand) || given.contains(operand->name)) continue;
    if (std::holds_alternative<Fed>(test.sources.at(operand->name))) {
      // Indices are checked once the node before has given them.
      require(problem.port_of(*operand).role != Port::Role::lengths,
              "{}: sequence lengths cannot come from another node", operand->name);
      continue;
    }
    given[operand->name] = test.values_of(*operand, seed);
  }
  require_valid_values(problem, given);
}

void require_usable_node(const Case& graph, size_t index, uint64_t seed) {
  const GraphNode& node = graph.graph.nodes[index];
  ValuesByName given;
  for (const Operand* operand : node.linked_inputs()) {
    if (!node.problem.range_of(*operand)) continue;
    const auto input = std::ranges::find(graph.graph.inputs, node.links.at(operand->name), &Tensor::name);
    if (input != graph.graph.inputs.end()) given[operand->name] = graph.values_of(*input, seed);
  }
  within(fmt::format("node \"{}\"", node.name),
         [&] { require_usable_values(graph.node(index, seed), 0, std::move(given)); });
}

}  // namespace

void require_memory(const Case& test, size_t backends) {
  // Asking takes longer than many a case, but a process that lives long must ask again.
  constexpr double kSurelyThere = 0x1p24;
  double needed = 0;
  for (const GraphNode& node : test.graph.nodes) needed += memory_needed(node.problem, backends);
  if (needed <= kSurelyThere) return;
  const double available = available_memory();
  require(needed <= available,
          "inputs: these shapes need about {:.1f} GiB of memory, but {:.1f} GiB is available",
          needed / 0x1p30, available / 0x1p30);
}

void require_runnable(const Case& test, uint64_t seed, size_t backends) {
  within(test.place(), [&] {
    require_memory(test, backends);
    require_usable_values(test, seed);
    for (size_t i = 0; i < test.of_nodes.size(); ++i) require_usable_node(test, i, seed);
  });
}

}  // namespace ulpbench

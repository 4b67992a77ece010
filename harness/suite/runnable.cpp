#include "harness/suite/runnable.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "harness/suite/graph.h"
#include "harness/support/cgroup.h"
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

/// An empty tensor's other axes still cost tables and loops.
double padded_count(const Shape& shape) {
  double count = 1;
  for (const Dim size : shape) count *= static_cast<double>(std::max<Dim>(size, 1));
  return count;
}

/// Elements that are in no tensor, but that the layer's formula holds on the way.
double intermediate_count(const Problem& problem) {
  if (const auto* attention = std::get_if<Attention>(&problem.layer)) {
    return padded_count(
        attention->sizes(problem.input(0).shape, problem.input(1).shape, problem.input(2).shape).scores());
  }
  if (const auto* pool = std::get_if<Pool>(&problem.layer))
    return 4 * padded_count(pool->window.kernel_shape);
  if (std::holds_alternative<ConvTranspose>(problem.layer)) {
    return padded_count(problem.input(0).shape) * padded_count(problem.input(1).shape) /
           std::pow(padded_count({problem.input(0).shape[1]}), 2) *
           static_cast<double>(std::get<ConvTranspose>(problem.layer).group);
  }
  return 0;
}

double memory_needed(const Problem& problem, size_t backends) {
  // The harness holds an input's codes and the reference's f64 copy, and for an output its Reals and the
  // codes of two runs. Each worker holds the codes, the buffer, and about one staged or packed copy.
  constexpr double kPerInput = sizeof(Code) + sizeof(double);
  constexpr double kPerOutput = sizeof(naive::Real) + 2 * sizeof(Code);
  const auto workers = static_cast<double>(backends);
  double bytes = workers * sizeof(float) * intermediate_count(problem);
  const auto add = [&](const Tensor& tensor, double per_element) {
    bytes += padded_count(tensor.shape) * (per_element + workers * 2 * sizeof(Code)) +
             workers * static_cast<double>(tensor.bytes());
  };
  for (const Tensor* tensor : problem.tensors_read()) add(*tensor, kPerInput);
  for (const Operand& output : problem.outputs) add(output, kPerOutput);
  return bytes;
}

template <class Holds>
void require_each(const Case& test, const Tensor& tensor, uint64_t seed, std::string_view rule,
                  const Holds& holds) {
  const Values values = test.values_of(tensor, seed);
  for (Dim i = 0; i < values.size(); ++i)
    require(holds(values[i]), "{} holds {}, but {}", tensor.name, values[i], rule);
}

void require_usable_values(const Case& test, uint64_t seed) {
  const Problem& problem = test.problem;
  std::vector<const Tensor*> tensors = problem.tensors_read();
  for (const Operand& output : test.outputs()) tensors.push_back(&output);
  if (test.graph) {
    for (const Operand& input : test.graph->inputs) tensors.push_back(&input);
  }
  for (const Tensor* tensor : tensors) {
    const auto source = test.sources.find(tensor->name);
    if (source != test.sources.end() && std::holds_alternative<std::filesystem::path>(source->second)) {
      within(tensor->name, [&] { static_cast<void>(test.values_of(*tensor, seed)); });
    }
  }
  for (const Operand* operand : problem.operands()) {
    if (!operand->scale) continue;
    require_each(test, *operand->scale, seed, "a scale must be finite and not 0",
                 [](double scale) { return std::isfinite(scale) && scale != 0; });
  }
  if (std::holds_alternative<Lstm>(problem.layer) && problem.inputs[Lstm::kSequenceLens]) {
    const Operand& lengths = problem.input(Lstm::kSequenceLens);
    require(test.sources.contains(lengths.name), "{}: sequence lengths cannot come from another node",
            lengths.name);
    const auto steps = static_cast<double>(problem.input(Lstm::kX).shape[0]);
    require(!lengths.quantized(), "{}: sequence lengths cannot be quantized", lengths.name);
    require_each(test, lengths, seed, fmt::format("a sequence length is a whole number from 1 to {}", steps),
                 [&](double length) {
                   return length == std::floor(length) && length <= steps && length >= std::min(1.0, steps);
                 });
  }
}

}  // namespace

void require_runnable(const Case& test, uint64_t seed, size_t backends) {
  static const double available = available_memory();
  within(test.place(), [&] {
    double needed = 0;
    for (const Problem* problem : test.problems()) needed += memory_needed(*problem, backends);
    require(needed <= available,
            "inputs: these shapes need about {:.1f} GiB of memory, but {:.1f} GiB is available",
            needed / 0x1p30, available / 0x1p30);
    require_usable_values(test, seed);
    if (!test.graph) return;
    for (const GraphNode& node : test.graph->nodes) {
      Case own = node.within(test, test.seed.value_or(seed));
      for (const Operand& input : test.graph->inputs) {
        const auto lengths = node.links.find(fmt::format("input_{}", int{Lstm::kSequenceLens}));
        if (lengths != node.links.end() && lengths->second == input.name)
          own.sources[lengths->first] = test.values_of(input, seed);
      }
      within(fmt::format("node \"{}\"", node.test.name), [&] { require_usable_values(own, 0); });
    }
  });
}

}  // namespace ulpbench

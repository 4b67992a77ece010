// Measures the judge on backward kernels, with the cases of the suite that is its argument. Exits 1 if a
// sound variant does not pass on some seed, or if a planted fault fails no case of some layer and type.
#include <fmt/format.h>

#include <mutex>

#include "harness/suite/suite.h"
#include "reference/layers/gradients.h"
#include "reference/support/parallel.h"
#include "tests/judge/backward/variants.h"

namespace ulpbench::planted_backward {
namespace {

constexpr Dim kSeeds = 10;

struct PlainKernel {
  std::string_view layers;
  Results (*run)(const Call& call);
};

constexpr PlainKernel kKernels[] = {{"relu elu gelu tanh sigmoid swish sqrt", unary},
                                    {"mul div max", binary},
                                    {"conv conv_transpose", convolution},
                                    {"matmul", matmul},
                                    {"max_pool average_pool", pool},
                                    {"reduce_max", reduce_max},
                                    {"gather", gather},
                                    {"softmax log_softmax", softmax},
                                    {"cross_entropy", cross_entropy},
                                    {kNorms, norm},
                                    {"attention", attention}};

/// A variant of one layer, in one type.
using Key = std::tuple<size_t, std::string_view, std::string_view>;

struct Record {
  Dim runs = 0;
  std::optional<std::string> first_rejection;
  double most_used = 0;
  double fewest_bits = kMostVerifiedBits;
};

bool lists(std::string_view layers, std::string_view layer) {
  return fmt::format(" {} ", layers).find(fmt::format(" {} ", layer)) != std::string::npos;
}

Call call_for(const Problem& problem, const ValuesByName& inputs) {
  const auto read = [&](const Operand& operand) {
    const Values& values = inputs.at(operand.name);
    Input input{operand.shape};
    for (Dim i = 0; i < values.size(); ++i) input.values.push_back(static_cast<float>(values[i]));
    return input;
  };
  const size_t count = backward_in(problem)->forward_inputs();
  Call call{
      .layer = forward_of(problem.layer), .dy = read(problem.input(count)), .dtype = problem.input(0).dtype};
  for (size_t i = 0; i < count; ++i)
    call.inputs.push_back(problem.inputs[i] ? read(problem.input(i)) : Input{});
  return call;
}

std::vector<Values> outputs_of(const Call& call, const Results& gradients, const Problem& problem) {
  float factor = 1;
  if (call.on("result 1.0001 times too large")) factor = 1.0001F;
  if (call.on("result 1.03 times too large")) factor = 1.03F;
  std::vector<Values> outputs;
  for (const size_t input : backward_in(problem)->wanted()) {
    Values values{problem.outputs[outputs.size()].dtype};
    for (const float value : gradients.at(input))
      values.codes.push_back(encode(values.dtype, value * factor));
    outputs.push_back(std::move(values));
  }
  return outputs;
}

/// A fault runs only on the first seed.
void measure(const Case& test, uint64_t seed, std::map<Key, Record>& records, std::mutex& mutex) {
  const Problem& problem = test.problem();
  const std::string_view layer = name_of(forward_of(problem.layer));
  const auto* kernel =
      std::ranges::find_if(kKernels, [&](const PlainKernel& each) { return lists(each.layers, layer); });
  if (kernel == std::end(kKernels)) throw std::logic_error(fmt::format("{} has no plain kernel", layer));
  const ValuesByName inputs = test.input_values(seed);
  Call call = call_for(problem, inputs);
  Judge judge = test.judge(inputs);
  for (call.variant = 0; call.variant < std::size(kVariants); ++call.variant) {
    const Variant& variant = kVariants[call.variant];
    if (!variant.layers.empty() && !lists(variant.layers, layer)) continue;
    if ((!variant.is_sound && seed > 0) || (variant.is_below_bf16 && call.dtype != DType::f32)) continue;
    const Verdict verdict = judge.judge(outputs_of(call, kernel->run(call), problem));
    const bool is_rejected =
        variant.is_sound ? verdict.status != Status::pass : verdict.status == Status::fail;

    const std::scoped_lock lock(mutex);
    Record& record = records[{call.variant, layer, name_of(call.dtype)}];
    ++record.runs;
    if (is_rejected && !record.first_rejection)
      record.first_rejection = fmt::format("{}, seed {}: {}", test.name, seed, verdict.message);
    record.most_used = std::max(record.most_used, verdict.accuracy.value().error_used.value());
    record.fewest_bits = std::min(record.fewest_bits, verdict.accuracy->verified_bits);
  }
}

int report(const std::map<Key, Record>& records) {
  struct Counts {
    int all = 0;
    int rejected = 0;
  };
  Counts sound;
  Counts faults;
  std::map<std::string_view, Record> sound_by_type;
  std::set<size_t> seen;
  for (const auto& [key, record] : records) {
    const auto& [index, layer, dtype] = key;
    const Variant& variant = kVariants[index];
    seen.insert(index);
    Counts& counts = variant.is_sound ? sound : faults;
    ++counts.all;
    counts.rejected += record.first_rejection ? 1 : 0;
    if (record.first_rejection.has_value() == variant.is_sound)
      fmt::print("{}: {}, in {} {}. {}\n", variant.is_sound ? "rejected" : "missed", variant.name, dtype,
                 layer, record.first_rejection.value_or(""));
    if (!variant.is_sound) continue;
    Record& all = sound_by_type[dtype];
    all.runs += record.runs;
    all.most_used = std::max(all.most_used, record.most_used);
    all.fewest_bits = std::min(all.fewest_bits, record.fewest_bits);
  }
  const auto sound_variants = std::ranges::count(kVariants, true, &Variant::is_sound);
  fmt::print("{} sound variants and {} faults, counted for each layer and type\n", sound_variants,
             std::ssize(kVariants) - sound_variants);
  fmt::print("sound variants rejected: {} of {}\n", sound.rejected, sound.all);
  fmt::print("faults caught: {} of {}\n", faults.rejected, faults.all);
  for (const auto& [dtype, all] : sound_by_type)
    fmt::print("{} sound runs in {} use at most {:.2f} of a limit, and verify at least {:.1f} bits\n",
               all.runs, dtype, all.most_used, all.fewest_bits);
  return seen.size() == std::size(kVariants) && sound.rejected == 0 && faults.rejected == faults.all ? 0 : 1;
}

}  // namespace
}  // namespace ulpbench::planted_backward

int main(int argc, char** argv) {
  using namespace ulpbench;
  using namespace ulpbench::planted_backward;
  if (argc != 2) {
    fmt::print(stderr, "usage: ulpbench_backward_judge tests/judge/backward/cases.json\n");
    return 2;
  }
  const std::vector<Case> cases = load_cases({.suites = {argv[1]}});
  std::map<Key, Record> records;
  std::mutex mutex;
  parallel_for(std::ssize(cases) * kSeeds, INT32_MAX,
               [&](Dim i) { measure(cases[i % cases.size()], i / cases.size(), records, mutex); });
  return report(records);
}

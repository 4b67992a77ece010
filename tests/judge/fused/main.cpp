// Measures the judge on fused 16-bit kernels. Exits 1 if a sound variant does not pass on some seed, or if
// fewer than 95% of the planted faults are caught.
#include <fmt/format.h>

#include <mutex>

#include "harness/suite/suite.h"
#include "reference/support/parallel.h"
#include "tests/judge/fused/variants.h"

namespace ulpbench::planted_fused {
namespace {

constexpr Dim kSeeds = 20;
constexpr double kLeastCaught = 0.95;

constexpr PlainKernel kKernels[] = {{"scaled_rms_norm", 1, scaled_rms_norm},
                                    {"add_layer_norm", 1, add_layer_norm},
                                    {"norm_projection", 1, norm_projection},
                                    {"swiglu", 1, swiglu},
                                    {"gated_mlp", 4, gated_mlp},
                                    {"attention", 1, attention},
                                    {"eager_attention", 3, eager_attention},
                                    {"rotary_attention", 3, rotary_attention},
                                    {"linear_cross_entropy", 1, linear_cross_entropy},
                                    {"block_scaled_product", 1, block_scaled_product},
                                    {"quantizing_product", 0, quantizing_product},
                                    {"lstm", 3, lstm}};

/// Besides ulpbench's own.
constexpr Tolerance kFlatRule{.rule = Tolerance::Rule::allclose, .rtol = 1e-2, .atol = 1e-2};

/// A variant of one kernel, in one type.
using Key = std::tuple<size_t, std::string_view, std::string_view>;

struct Record {
  Dim runs = 0;
  /// The subsets of the roundings with which some case has been rejected.
  std::set<unsigned> rejected;
  std::set<unsigned> rejected_by_element;
  std::set<unsigned> rejected_by_flat_rule;
  std::string first_rejection;
  double most_used = 0;
  double fewest_bits = kMostVerifiedBits;
};

Values stored(const Call& call, Floats y, DType dtype) {
  if (call.on("last element from its neighbour")) y.back() = y.end()[-2];
  Values values{dtype};
  const int bits = traits(dtype).mantissa_bits + 1;
  for (float value : y) {
    if (call.on("output truncated")) value = truncated(dtype, value);
    if (call.on("output 2 ULP too large"))
      value += std::copysign(static_cast<float>(2 * ulp_at(dtype, value)), value);
    if (call.on("output through 3 fewer bits")) value = with_bits(value, bits - 3);
    values.codes.push_back(encode(dtype, value));
  }
  return values;
}

Call call_for(const Problem& problem, const ValuesByName& inputs) {
  const auto* attention = std::get_if<Attention>(&problem.layer);
  const DType dtype = (traits(problem.input(0).dtype).bits == 8 ? problem.output() : problem.input(0)).dtype;
  Call call{.dtype = dtype, .is_causal = attention != nullptr && attention->is_causal};
  for (const Operand* operand : problem.input_operands()) {
    const Values& values = inputs.at(operand->name);
    Input& input = call.inputs.emplace_back(Input{operand->shape});
    for (Dim i = 0; i < values.size(); ++i) input.values.push_back(static_cast<float>(values[i]));
  }
  return call;
}

/// A fault runs on the first seed, with none of the roundings and with all.
void measure(const Case& test, uint64_t seed, std::map<Key, Record>& records, std::mutex& mutex) {
  const Problem& problem = test.problem();
  const PlainKernel& kernel = *std::ranges::find(kKernels, kernel_name(problem), &PlainKernel::name);
  const ValuesByName inputs = test.input_values(seed);
  Call call = call_for(problem, inputs);
  Judge judge = test.judge(inputs);
  const unsigned all = (1U << kernel.allowed_roundings) - 1;
  for (call.variant = 0; call.variant < std::size(kVariants); ++call.variant) {
    const Variant& variant = kVariants[call.variant];
    if (fmt::format(" {} ", variant.kernels).find(fmt::format(" {} ", kernel.name)) == std::string::npos)
      continue;
    if (variant.needs_range && call.dtype != DType::bf16) continue;
    for (call.roundings = 0; call.roundings <= all && (variant.is_sound || seed == 0);
         call.roundings += variant.is_sound ? 1 : std::max(all, 1U)) {
      std::vector<Values> outputs;
      for (const Floats& y : kernel.run(call))
        outputs.push_back(stored(call, y, problem.outputs[outputs.size()].dtype));
      const Verdict verdict = judge.judge(outputs);
      const auto misses_by = [&](const Tolerance& rule) {
        return compare(judge.expected(), outputs, rule, false).accuracy.mismatches > 0;
      };
      const bool is_rejected =
          variant.is_sound ? verdict.status != Status::pass : verdict.status == Status::fail;
      const bool by_element = is_rejected && misses_by({});
      const bool by_flat_rule = seed == 0 && misses_by(kFlatRule);

      const std::scoped_lock lock(mutex);
      Record& record = records[{call.variant, kernel.name, name_of(call.dtype)}];
      ++record.runs;
      const unsigned subset = call.roundings == 0 || variant.is_sound ? 0 : 1;
      for (const auto& [holds, subsets] : {std::pair{is_rejected, &record.rejected},
                                           {by_element, &record.rejected_by_element},
                                           {by_flat_rule, &record.rejected_by_flat_rule}}) {
        if (holds) subsets->insert({subset, all == 0 ? 1 : subset});
      }
      if (is_rejected && record.first_rejection.empty())
        record.first_rejection =
            fmt::format("{}, seed {}, roundings {}: {}", test.name, seed, call.roundings, verdict.message);
      record.most_used = std::max(record.most_used, verdict.accuracy.value().error_used.value());
      record.fewest_bits = std::min(record.fewest_bits, verdict.accuracy->verified_bits);
    }
  }
}

int report(const std::map<Key, Record>& records) {
  struct Counts {
    int all = 0;
    int by_both = 0;
    int by_element = 0;
    int by_flat_rule = 0;
  };
  std::array<Counts, 2> counts;
  Record of_sound;
  std::set<size_t> seen;
  for (const auto& [key, record] : records) {
    const auto& [index, kernel, dtype] = key;
    const Variant& variant = kVariants[index];
    seen.insert(index);
    // A fault counts as caught only if it is with and without the roundings.
    const auto counts_as = [&](const std::set<unsigned>& subsets) {
      return subsets.size() >= (variant.is_sound ? 1 : 2) ? 1 : 0;
    };
    Counts& own = counts[variant.is_sound ? 0 : 1];
    own = {own.all + 1, own.by_both + counts_as(record.rejected),
           own.by_element + counts_as(record.rejected_by_element),
           own.by_flat_rule + counts_as(record.rejected_by_flat_rule)};
    if ((counts_as(record.rejected) == 1) == variant.is_sound)
      fmt::print("{}: {}, in {} {}. {}\n", variant.is_sound ? "rejected" : "missed", variant.name, dtype,
                 kernel, variant.is_sound ? record.first_rejection : "");
    if (!variant.is_sound) continue;
    of_sound.runs += record.runs;
    of_sound.most_used = std::max(of_sound.most_used, record.most_used);
    of_sound.fewest_bits = std::min(of_sound.fewest_bits, record.fewest_bits);
  }
  const auto sound = std::ranges::count(kVariants, true, &Variant::is_sound);
  fmt::print("{} sound variants and {} faults, counted for each kernel and type\n", sound,
             std::ssize(kVariants) - sound);
  fmt::print("{:24} {:>4} {:>11} {:>13} {:>10}\n", "", "of", "both tests", "each element", "flat 1e-2");
  for (const auto& [label, own] :
       {std::pair{"sound variants rejected", counts[0]}, {"faults caught", counts[1]}})
    fmt::print("{:24} {:>4} {:>11} {:>13} {:>10}\n", label, own.all, own.by_both, own.by_element,
               own.by_flat_rule);
  fmt::print("{} sound runs use at most {:.2f} of a limit, and verify at least {:.1f} bits\n", of_sound.runs,
             of_sound.most_used, of_sound.fewest_bits);
  return seen.size() == std::size(kVariants) && counts[0].by_both == 0 &&
                 counts[1].by_both >= kLeastCaught * counts[1].all
             ? 0
             : 1;
}

}  // namespace
}  // namespace ulpbench::planted_fused

int main() {
  using namespace ulpbench;
  using namespace ulpbench::planted_fused;
  std::vector<Case> cases = load_cases({.suites = {"fused"}, .filters = {"*f16/*"}});
  std::erase_if(cases, [](const Case& test) { return test.name.ends_with("/model"); });
  std::map<Key, Record> records;
  std::mutex mutex;
  parallel_for(std::ssize(cases) * kSeeds, INT32_MAX,
               [&](Dim i) { measure(cases[i % cases.size()], i / cases.size(), records, mutex); });
  return report(records);
}

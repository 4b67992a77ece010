// Measures the judge: runs every variant on the regression suite, and counts what three rules make of it.
// Exits 1 unless ulpbench's own rule catches every fault and rejects no sound variant. With arguments it is
// ulpbench itself, with the variants as back ends.
#include <fmt/format.h>

#include <bitset>

#include "harness/cli/cli.h"
#include "harness/run/runner.h"
#include "harness/suite/suite.h"
#include "reference/support/parallel.h"
#include "tests/judge/backend.h"
#include "tests/judge/variants.h"

namespace ulpbench::planted {
namespace {

const std::array kFixedRules = {Tolerance{.rule = Tolerance::Rule::allclose, .rtol = 1.3e-6, .atol = 1e-5},
                                Tolerance{.rule = Tolerance::Rule::ulp, .ulp = 4}};
/// For ulpbench's rule, and then the fixed ones.
using ByRule = std::bitset<1 + kFixedRules.size()>;

struct Record {
  Dim cases = 0;
  ByRule rejected{};
  ByRule told_apart{};  ///< Rejected on a case where the rule accepts the textbook kernel.
  std::string first_failure;

  void merge(const Record& other) {
    cases += other.cases;
    rejected |= other.rejected;
    told_apart |= other.told_apart;
    if (first_failure.empty()) first_failure = other.first_failure;
  }
};

/// These kernels keep no state, so one call between the guards shows all that more would.
Checked check_once(Worker& worker, Trial& trial) {
  try {
    worker.load(trial.test.problem(), trial.inputs);
    Execution call = worker.drill({.placement = kAgainstEnd, .calls = {Call{}}}).calls[0][0];
    return {verdict_of(call, {}, trial.judge), call.outputs};
  } catch (const NoResult& failure) {
    return {verdict_of(failure)};
  }
}

/// The checks of memory are the harness's under every rule; only the tolerance differs.
ByRule rejections(const Checked& outcome, Trial& trial) {
  const std::optional<Fault> fault = outcome.verdict.fault;
  const bool beyond_values = fault && !shows_in_values(*fault);
  ByRule rejected;
  rejected[0] = fault.has_value();
  for (size_t i = 0; i < kFixedRules.size(); ++i) {
    rejected[i + 1] =
        beyond_values ||
        compare(trial.judge.expected(), outcome.outputs, kFixedRules[i], false).accuracy.mismatches > 0;
  }
  return rejected;
}

/// On every `step`th case from `first`.
std::vector<Record> measure(const BackendEntries& backends, std::span<const Case> cases, size_t first,
                            size_t step) {
  std::vector<Record> records(backends.size());
  std::vector<std::unique_ptr<Worker>> workers(backends.size());
  for (size_t at = first; at < cases.size(); at += step) {
    const Case& test = cases[at];
    Trial trial(test, 0);
    ByRule textbook{};
    for (size_t i = 0; i < records.size(); ++i) {
      Record& record = records[i];
      if (!backends[i].has_layer(test.problem().layer)) continue;
      if (kVariants[i].kind != Kind::sound && record.told_apart.all()) {
        workers[i].reset();
        continue;
      }
      if (!workers[i]) workers[i] = std::make_unique<Worker>(backends[i].name, WorkerOptions{});
      const Checked outcome = check_once(*workers[i], trial);
      if (outcome.verdict.status == Status::unsupported) break;
      // A planted fault that crashes the kernel by accident has not been caught by the judge.
      if (outcome.verdict.status == Status::error || outcome.verdict.fault == Fault::crash) {
        throw std::runtime_error(
            fmt::format("{}, on {}: {}", backends[i].name, test.name, outcome.verdict.message));
      }
      const ByRule rejected = rejections(outcome, trial);
      if (i == 0) textbook = rejected;
      record.merge(
          {1, rejected, rejected & ~textbook, rejected[0] ? test.name + ": " + outcome.verdict.message : ""});
    }
  }
  return records;
}

std::vector<Record> measure(const BackendEntries& backends) {
  constexpr int kMostThreads = 4;
  const std::vector<Case> cases = load_cases({.suites = {"regression"}});
  std::vector<std::vector<Record>> shares(std::min(available_cores(), kMostThreads));
  parallel_for(std::ssize(shares), INT32_MAX,
               [&](Dim i) { shares[i] = measure(backends, cases, i, shares.size()); });
  std::vector<Record> records(backends.size());
  for (const std::vector<Record>& share : shares) {
    for (size_t i = 0; i < records.size(); ++i) records[i].merge(share[i]);
  }
  return records;
}

template <class Selects>
void print_counts(std::string_view label, const std::vector<Record>& records, ByRule Record::* what,
                  const Selects& selects) {
  int total = 0;
  std::array<int, ByRule().size()> counts{};
  for (size_t i = 0; i < records.size(); ++i) {
    if (!selects(kVariants[i].kind)) continue;
    ++total;
    for (size_t rule = 0; rule < counts.size(); ++rule) counts[rule] += (records[i].*what)[rule] ? 1 : 0;
  }
  fmt::print("{:48} {:>4} {:>9} {:>9} {:>6}\n", label, total, counts[0], counts[1], counts[2]);
}

int report(const std::vector<Record>& records) {
  const auto is_fault = [](Kind kind) { return kind != Kind::sound; };
  fmt::print("{:48} {:>4} {:>9} {:>9} {:>6}\n", "", "of", "ulpbench", "allclose", "4 ULP");
  print_counts("sound variants rejected", records, &Record::rejected, std::not_fn(is_fault));
  print_counts("faults caught", records, &Record::rejected, is_fault);
  print_counts("faults caught where the textbook kernel passes", records, &Record::told_apart, is_fault);
  for (size_t kind = 1; kind < std::size(kKindNames); ++kind) {
    print_counts(fmt::format("  {}", kKindNames[kind]), records, &Record::told_apart,
                 [&](Kind each) { return each == static_cast<Kind>(kind); });
  }
  int misjudged = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    if (record.cases > 0 && record.rejected[0] == is_fault(kVariants[i].kind)) continue;
    ++misjudged;
    fmt::print("misjudged: {}, in {} case(s). {}\n", kVariants[i].name, record.cases, record.first_failure);
  }
  return misjudged == 0 ? 0 : 1;
}

}  // namespace
}  // namespace ulpbench::planted

int main(int argc, char** argv) {
  using namespace ulpbench;
  const BackendEntries backends = planted::variant_backends();
  return argc > 1 ? cli::run_program(argc, argv, backends) : planted::report(planted::measure(backends));
}

// Measures the judge: runs every variant on the regression suite, and counts what three rules make of it.
// Exits 1 unless ulpbench's own rule catches every fault and rejects no sound variant. With arguments it is
// ulpbench itself, with the variants as back ends.
#include <fmt/format.h>

#include "harness/cli/cli.h"
#include "harness/run/runner.h"
#include "harness/suite/suite.h"
#include "tests/judge/backend.h"
#include "tests/judge/variants.h"

namespace ulpbench::planted {
namespace {

const std::array kFixedRules = {Tolerance{.rule = Tolerance::Rule::allclose, .rtol = 1.3e-6, .atol = 1e-5},
                                Tolerance{.rule = Tolerance::Rule::ulp, .ulp = 4}};
/// For ulpbench's rule, and then the fixed ones.
using ByRule = std::array<bool, 1 + kFixedRules.size()>;

struct Record {
  std::unique_ptr<Runner> runner;
  Dim cases = 0;
  ByRule rejected{};
  ByRule told_apart{};  ///< Rejected on a case where the rule accepts the textbook kernel.
  std::string first_failure;
};

/// The checks of memory are the harness's under every rule; only the tolerance differs.
ByRule rejections(const Outcome& outcome, Trial& trial) {
  const std::optional<Fault> fault = outcome.row.verdict.fault;
  const bool beyond_values = fault && fault != Fault::wrong_value && fault != Fault::precision && fault != Fault::special_value;
  ByRule rejected = {outcome.row.failed()};
  for (size_t i = 0; i < kFixedRules.size(); ++i) {
    rejected[i + 1] = beyond_values || compare(trial.judge.expected(), outcome.outputs, kFixedRules[i], false).accuracy.mismatches > 0;
  }
  return rejected;
}

std::vector<Record> measure(const BackendEntries& backends) {
  std::vector<Record> records(backends.size());
  for (Case& test : load_cases({.suites = {"regression"}})) {
    test.known_issues.reset();
    Trial trial(test, 0);
    ByRule textbook{};
    for (size_t i = 0; i < records.size(); ++i) {
      Record& record = records[i];
      if (!backends[i].has_layer(test.problem.layer)) continue;
      if (kVariants[i].kind != Kind::sound && record.told_apart == ByRule{true, true, true}) {
        record.runner.reset();
        continue;
      }
      if (!record.runner) record.runner = std::make_unique<Runner>(RunOptions{.backends = {backends[i].name}}, KnownIssues{});
      const Outcome outcome = std::move(record.runner->run(trial, false).front());
      if (outcome.row.verdict.status == Status::unsupported) break;
      // A planted fault that crashes the kernel by accident has not been caught by the judge.
      if (outcome.row.verdict.status == Status::error || outcome.row.verdict.fault == Fault::crash) {
        throw std::runtime_error(fmt::format("{}, on {}: {}", backends[i].name, test.name, outcome.row.verdict.message));
      }
      const ByRule rejected = rejections(outcome, trial);
      if (i == 0) textbook = rejected;
      if (rejected[0] && !record.rejected[0]) record.first_failure = test.name + ": " + outcome.row.verdict.message;
      ++record.cases;
      for (size_t rule = 0; rule < rejected.size(); ++rule) {
        record.rejected[rule] = record.rejected[rule] || rejected[rule];
        record.told_apart[rule] = record.told_apart[rule] || (rejected[rule] && !textbook[rule]);
      }
    }
  }
  return records;
}

template <class Selects>
void print_counts(std::string_view label, const std::vector<Record>& records, ByRule Record::* what, const Selects& selects) {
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
    print_counts(fmt::format("  {}", kKindNames[kind]), records, &Record::told_apart, [&](Kind each) { return each == static_cast<Kind>(kind); });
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

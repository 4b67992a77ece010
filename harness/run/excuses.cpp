#include "harness/run/excuses.h"

namespace ulpbench {
namespace {

void expect_failure(const std::string& label, const std::string& reason, Row& row) {
  row.verdict.status = Status::xfail;
  row.verdict.fault = row.verdict.fault.value_or(Fault::precision);
  row.verdict.message = label + " (" + row.verdict.message + ")";
  row.known_issue = reason;
}

Extent extent_of(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return {};
  return {accuracy->tolerance_used, accuracy->largest_miss, accuracy->wrong_share()};
}

bool is_explained(const FirstFault& first, const KnownIssues& stated, const Case& test,
                  Occurrence occurrence) {
  occurrence.fault = first.fault;
  occurrence.extent = {first.tolerance_used, first.largest_miss, first.wrong_share};
  const auto explains = [&](const KnownIssue& issue) { return issue.explains(test, occurrence); };
  return std::ranges::any_of(stated, explains) ||
         (test.known_issues && std::ranges::any_of(*test.known_issues, explains));
}

/// The first entry that is about the row. With `only_intermittent`, the others cannot explain a failure.
const KnownIssue* find_issue(const Excuses& excuses, const Case& test, const BackendInfo& backend,
                             const Row& row, bool only_intermittent) {
  const KnownIssues& stated = excuses.known_issues;
  // Misses that only the wider bound allows are a loss of precision too.
  const bool is_doubtful = row.verdict.status == Status::inconclusive && row.verdict.accuracy &&
                           row.verdict.accuracy->mismatches > 0;
  const Occurrence occurrence{backend.name,
                              backend.version,
                              backend.isa,
                              backend.threads,
                              row.implementation,
                              is_doubtful ? Fault::precision : row.verdict.fault,
                              extent_of(row.verdict.accuracy),
                              excuses.timed};
  // A second fault needs an entry as much as the first does.
  if (const auto& first = row.verdict.first_fault; first && !is_explained(*first, stated, test, occurrence))
    return nullptr;
  for (const KnownIssues* issues : {&stated, test.known_issues.get()}) {
    if (issues == nullptr) continue;
    const bool is_named = std::ranges::any_of(*issues, [&](const KnownIssue& issue) {
      return !issue.cases.empty() && issue.concerns(test, occurrence);
    });
    for (const KnownIssue& issue : *issues) {
      if (is_named && issue.cases.empty() && !issue.features.empty()) continue;
      const bool is_about_it =
          row.verdict.status == Status::pass
              ? issue.expects_failure(test, occurrence)
              : (issue.intermittent || !only_intermittent) && issue.explains(test, occurrence);
      if (is_about_it && (!is_doubtful || issue.limit != Extent{})) return &issue;
    }
  }
  return nullptr;
}

}  // namespace

void Excuses::apply(const Case& test, const BackendInfo& backend, Baseline::Precedent precedent,
                    Row& row) const {
  Verdict& verdict = row.verdict;
  // A race among several threads explains nothing on one.
  const bool was_race =
      verdict.fault == Fault::unstable && row.threads == 1 && precedent.binds() && precedent.row->threads > 1;
  const bool as_before = row.failed() && precedent.accounts_for(verdict) && !was_race;
  const bool is_news =
      row.failed() ? precedent.binds() && !as_before : precedent.binds() && !precedent.row->verdict.fault;
  // A graph's row describes only its first wrong node, and an excuse for that must not cover the others.
  const auto wrong_nodes = std::ranges::count_if(row.nodes, &Row::failed);
  const KnownIssue* issue =
      row.known_issue.empty() && wrong_nodes <= 1 ? find_issue(*this, test, backend, row, is_news) : nullptr;
  if (issue != nullptr && verdict.status == Status::pass) {
    verdict.status = Status::xpass;
    verdict.message = "passed, though a known issue says: " + issue->reason;
    row.known_issue = issue->reason;
  } else if (issue != nullptr) {
    expect_failure("known issue: " + issue->reason, issue->reason, row);
    row.is_intermittent = issue->intermittent;
  } else if (as_before && wrong_nodes == 0 && precedent.row->wrong_node.empty()) {
    expect_failure("as in the baseline", "it fails as it did in the baseline", row);
  }
  row.regression = precedent.shortfall_of(row, strict);
  // Timing may yet show what a check did not, and then this is called again.
  const std::string mended = "it failed in the baseline and passes now; store a new one to keep it so";
  std::erase(row.warnings, mended);
  if (precedent.binds() && precedent.row->verdict.fault && verdict.status == Status::pass &&
      (timed || !precedent.row->failed_in_timing))
    row.warnings.push_back(mended);
}

}  // namespace ulpbench

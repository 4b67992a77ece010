// A stored run, to which each row of a later one is held.
#pragma once

#include "harness/run/row.h"

namespace ulpbench {

class Baseline {
 public:
  /// What a case, or one node of it, did there.
  struct Precedent {
    const Row* row = nullptr;
    bool same_definition = false;

    [[nodiscard]] Precedent of_node(const std::string& name) const;
    /// Whether it is about the same problem, and so says which failure to expect, if any.
    [[nodiscard]] bool binds() const;
    /// Whether the verdict is the failure that it had, and not much grosser.
    [[nodiscard]] bool accounts_for(const Verdict& verdict) const;
    /// In words, how the row falls short of it; empty if it does not. Only if `strict` does drift count.
    [[nodiscard]] std::string shortfall_of(const Row& now, bool strict) const;
  };

  Baseline() = default;
  /// Finds each case among the rows: by name and definition, else by definition, else by name.
  Baseline(std::vector<Row> rows, const std::vector<Case>& cases);

  /// With as many threads, if the baseline has that count.
  [[nodiscard]] Precedent find(const Case& test, const std::string& backend, int threads) const;
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  /// Whether one of the cases is this row's.
  [[nodiscard]] bool has_case_of(const Row& row) const { return taken_.contains(row.case_name); }

 private:
  struct Match {
    std::vector<size_t> rows;
    bool same_definition;
  };

  std::vector<Row> rows_;
  std::map<std::string, Match> matches_;  ///< By today's name.
  std::set<std::string> taken_;           ///< Stored names.
};

}  // namespace ulpbench

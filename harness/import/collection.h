#pragma once

#include <unordered_map>

#include "harness/import/translate.h"

namespace ulpbench::importing {

/// The distinct cases of an import, and what became of the rest.
class Collection {
 public:
  /// Something that holds for `count` entries of the source, of which the first is at `place`.
  struct Remark {
    Dim count = 0;
    std::string place;
  };
  using Remarks = std::map<std::string, Remark>;

  /// Counts `calls` calls of the primitive that `read` gives, or skips it if that or its translation throws
  /// InvalidInput. Entries with one `key` are read only once.
  void add(const std::string& key, const std::function<Primitive()>& read,
           const std::function<std::string()>& place, const std::string& name = "", Dim calls = 1);

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] const Remarks& skipped() const { return skipped_; }
  [[nodiscard]] const Remarks& changed() const { return changed_; }

 private:
  /// What each entry with some key adds to.
  struct Effect {
    std::optional<size_t> case_index;
    std::vector<Remark*> remarks;
  };

  Effect first_effect(const std::function<Primitive()>& read, const std::string& place,
                      const std::string& name);

  std::vector<Case> cases_;
  Remarks skipped_;
  Remarks changed_;
  std::unordered_map<std::string, Effect> effects_;
  std::unordered_map<std::string, size_t> index_of_text_;
  std::set<std::string> names_;
};

}  // namespace ulpbench::importing

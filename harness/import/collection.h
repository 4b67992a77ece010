#pragma once

#include <unordered_map>

#include "harness/import/translate.h"
#include "harness/support/files.h"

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

  /// A problem of a batch, or an execution in a log.
  struct Entry {
    std::string_view line;  ///< Without what differs from call to call.
    std::string name;
    Dim calls = 1;
    double milliseconds = 0;
  };
  struct Tally {
    Dim entries = 0;
    double milliseconds = 0;
  };

  explicit Collection(Range range = Range::narrowed) : range_(range) {}

  /// Counts the calls of the primitive that `read` gives, or skips it if that or its translation throws
  /// InvalidInput. Entries with one line are read only once.
  void add(const Entry& entry, const std::function<Primitive()>& read,
           const std::function<std::string()>& place);

  /// A case of the file `suite`. Its name is made unique.
  void add_case(Case test, const std::filesystem::path& suite);
  /// The same, but it counts as one more call of any case that differs only in its name.
  void count_case(Case test, const std::filesystem::path& suite);
  void note_skip(const std::string& reason, const std::string& place) {
    ++remark(skipped_, reason, place).count;
  }
  void note_change(const std::string& change, const std::string& place) {
    ++remark(changed_, change, place).count;
  }

  /// A file that a case may come to refer to.
  void offer_file(const std::filesystem::path& file, std::function<std::string()> content) {
    offered_[file] = std::move(content);
  }
  /// Adds those that one does, and returns how many. Throws InvalidInput.
  size_t add_files(FileSet& set) const;

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] const Remarks& skipped() const { return skipped_; }
  [[nodiscard]] const Remarks& changed() const { return changed_; }
  [[nodiscard]] const Tally& seen() const { return seen_; }
  [[nodiscard]] const Tally& taken() const { return taken_; }

 private:
  /// What each entry with some key adds to.
  struct Effect {
    std::optional<size_t> case_index;
    std::vector<Remark*> remarks;
  };

  static Remark& remark(Remarks& remarks, const std::string& text, const std::string& place);
  Effect first_effect(const std::function<Primitive()>& read, const std::string& place, const Entry& entry);
  size_t index_of_distinct(Case test, const std::filesystem::path& suite);

  Range range_;
  Tally seen_;
  Tally taken_;
  std::vector<Case> cases_;
  Remarks skipped_;
  Remarks changed_;
  std::unordered_map<std::string, Effect> effects_;
  std::unordered_map<std::string, size_t> index_of_text_;
  std::set<std::string> names_;
  std::map<std::filesystem::path, std::function<std::string()>> offered_;
};

}  // namespace ulpbench::importing

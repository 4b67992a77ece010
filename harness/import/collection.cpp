#include "harness/import/collection.h"

#include <utility>

#include "harness/suite/case_writer.h"
#include "harness/support/files.h"

#include "harness/suite/matrix.h"
#include "reference/support/parallel.h"

namespace ulpbench::importing {
namespace {

/// Such as conv_backward_data-mb1ic8ih5oc8kh3.
std::string usual_name(const Layer& layer, const Primitive& primitive) {
  std::string_view part;
  if (primitive.has_weights() && primitive.propagation == Propagation::backward_data) part = "_data";
  if (primitive.propagation == Propagation::backward_weights) part = "_weights";
  return fmt::format("{}{}-{}", name_of(layer), part, primitive.descriptor);
}

}  // namespace

Collection::Remark& Collection::remark(Remarks& remarks, const std::string& text, const std::string& place) {
  return remarks.try_emplace(text, Remark{0, place}).first->second;
}

void Collection::add_case(Case test, const std::filesystem::path& suite) {
  require(std::ssize(cases_) < kMaxCases, "it is past the limit of {} cases", kMaxCases);
  const std::string stem = test.name;
  for (int number = 2; !names_.insert(test.name).second; ++number)
    test.name = fmt::format("{}#{}", stem, number);
  test.file = suite;
  cases_.push_back(std::move(test));
}

size_t Collection::index_of_distinct(Case test, const std::filesystem::path& suite) {
  std::string name = std::exchange(test.name, "");
  std::string line = std::exchange(test.imported_from, "");
  const auto [entry, is_new] = index_of_text_.try_emplace(case_text(test), cases_.size());
  test.name = std::move(name);
  test.imported_from = std::move(line);
  test.calls = 0;
  if (is_new) add_case(std::move(test), suite);
  return entry->second;
}

void Collection::count_case(Case test, const std::filesystem::path& suite) {
  const size_t index = index_of_distinct(std::move(test), suite);
  ++*cases_[index].calls;
}

size_t Collection::add_files(FileSet& set) const {
  std::set<std::filesystem::path> files;
  for (const Case& test : cases_) files.merge(test.data_files());
  for (const auto& file : files) {
    const std::string content = offered_.at(file)();
    require_writable(file);
    set.add(file, content);
  }
  return files.size();
}

Collection::Effect Collection::first_effect(const std::function<Primitive()>& read, const std::string& place,
                                            const Entry& entry) {
  Primitive primitive;
  Translation translation;
  try {
    primitive = read();
    translation = within(primitive.kind, [&] { return translate(primitive, range_); });
  } catch (const InvalidInput& reason) {
    return {std::nullopt, {&remark(skipped_, reason.what(), place)}};
  }
  Case& test = translation.test;
  // By content, so that no name depends on what else the source holds.
  test.name =
      fmt::format("{}#{:.8}", entry.name.empty() ? usual_name(test.problem().layer, primitive) : entry.name,
                  definition_of(test));
  test.imported_from = entry.line;
  Effect effect{index_of_distinct(std::move(test), {})};
  for (const std::string& change : translation.changes)
    effect.remarks.push_back(&remark(changed_, change, place));
  return effect;
}

void Collection::add(const Entry& entry, const std::function<Primitive()>& read,
                     const std::function<std::string()>& place) {
  throw_if_stopped();
  const std::string key(entry.line);
  auto found = effects_.find(key);
  if (found == effects_.end()) {
    require(std::ssize(effects_) < kMaxCases, "it is past the limit of {} distinct problems", kMaxCases);
    found = effects_.emplace(key, first_effect(read, place(), entry)).first;
  }
  const Effect& effect = found->second;
  const auto count = [&](Tally& tally) {
    tally = {tally.entries + 1, tally.milliseconds + entry.milliseconds};
  };
  count(seen_);
  if (effect.case_index) {
    *cases_[*effect.case_index].calls += entry.calls;
    count(taken_);
  }
  for (Remark* each : effect.remarks) ++each->count;
}

}  // namespace ulpbench::importing

#include "harness/import/collection.h"

#include "harness/suite/case_writer.h"
#include "harness/suite/matrix.h"
#include "reference/support/parallel.h"

namespace ulpbench::importing {

Collection::Effect Collection::first_effect(const std::function<Primitive()>& read, const std::string& place,
                                            const std::string& name) {
  const auto remark = [&](Remarks& remarks, const std::string& text) {
    return &remarks.try_emplace(text, Remark{0, place}).first->second;
  };
  Primitive primitive;
  Translation translation;
  try {
    primitive = read();
    translation = within(primitive.kind, [&] { return translate(primitive); });
  } catch (const InvalidInput& reason) {
    return {std::nullopt, {remark(skipped_, reason.what())}};
  }
  Case& test = translation.test;
  const auto [entry, is_new] = index_of_text_.try_emplace(case_text(test), cases_.size());
  if (is_new) {
    const std::string stem =
        name.empty() ? fmt::format("{}-{}", name_of(test.problem.layer), primitive.descriptor) : name;
    test.name = stem;
    for (int number = 2; !names_.insert(test.name).second; ++number)
      test.name = fmt::format("{}#{}", stem, number);
    test.calls = 0;
    cases_.push_back(std::move(test));
  }
  Effect effect{entry->second};
  for (const std::string& change : translation.changes) effect.remarks.push_back(remark(changed_, change));
  return effect;
}

void Collection::add(const std::string& key, const std::function<Primitive()>& read,
                     const std::function<std::string()>& place, const std::string& name, Dim calls) {
  throw_if_stopped();
  auto found = effects_.find(key);
  if (found == effects_.end()) {
    require(std::ssize(effects_) < kMaxCases, "it is past the limit of {} distinct problems", kMaxCases);
    found = effects_.emplace(key, first_effect(read, place(), name)).first;
  }
  const Effect& effect = found->second;
  if (effect.case_index) *cases_[*effect.case_index].calls += calls;
  for (Remark* remark : effect.remarks) ++remark->count;
}

}  // namespace ulpbench::importing

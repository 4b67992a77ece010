#include "tests/parsers/parsers.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "harness/compare/formats.h"
#include "harness/compare/stored_runs.h"
#include "harness/import/benchdnn_batch.h"
#include "harness/import/verbose_log.h"
#include "harness/report/page.h"
#include "harness/results/joining.h"
#include "harness/results/results_reader.h"
#include "harness/run/storage.h"
#include "harness/suite/case_reader.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/npy.h"
#include "harness/suite/runnable.h"

namespace ulpbench::testing {
namespace {

namespace fs = std::filesystem;

void expect(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it does not hold that {}", property));
}

template <class Action>
bool is_accepted(const Action& action) {
  try {
    action();
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

void put(const fs::path& file, std::string_view text) { std::ofstream(file, std::ios::binary) << text; }

/// Such a text could send the parser to read devices, or the whole file system.
bool names_other_folders(std::string_view text) {
  return std::ranges::any_of(std::array{"\"/", "=/", "'/", "\\/", "\\u002", ".."},
                             [&](const char* part) { return text.find(part) != std::string_view::npos; });
}

Case read_back(const Case& test) { return read_case(Document(case_text(test)).root(), test.file); }

/// An imported case states no fills, and so gains the default ones.
void check_cases(std::span<const Case> cases, bool imported = false) {
  constexpr size_t kMostChecked = 8;
  for (const Case& test : cases.first(std::min(cases.size(), kMostChecked))) {
    const Case again = read_back(test);
    expect(imported ? problem_text(again.problem()) == problem_text(test.problem())
                    : definition_of(again) == definition_of(test),
           fmt::format("this case computes the same once it is read back: {}{}", case_text(test),
                       case_text(again)));
  }
}

/// Along each axis too, for an empty tensor's other axes still cost loops.
bool is_quick(const Problem& problem) {
  constexpr Dim kMostWork = 4096;
  const auto is_small = [](const Operand* operand) {
    return std::ranges::all_of(operand->shape, [](Dim size) { return size > 0 && size <= kMostWork; });
  };
  return problem.operations() + problem.bytes_moved() < kMostWork &&
         std::ranges::all_of(problem.operands(), is_small);
}

bool read_suite(const fs::path& file, std::string_view text) {
  std::vector<Case> cases;
  if (names_other_folders(text) || !is_accepted([&] { cases = load_cases({{file}}); })) return false;
  check_cases(cases);
  const Case& test = cases.front();
  if (!std::ranges::all_of(test.graph.nodes, is_quick, &GraphNode::problem) ||
      !is_accepted([&] { require_runnable(test, 0, 1); }))
    return true;
  Trial trial(test, 0);
  expect(trial.judge.expected().size() == test.outputs().size(), "a valid case has a reference");
  return true;
}

bool read_array(const fs::path& file, std::string_view /*text*/) {
  std::vector<Values> accepted;
  const Shape shape = {2, 3};
  for (const DTypeTraits& type : kDTypes) {
    for (const Inexact inexact : {Inexact::round, Inexact::reject})
      is_accepted(
          [&] { accepted.push_back(read_npy(file, {.shape = shape, .dtype = type.dtype}, inexact)); });
  }
  for (const Values& values : accepted) {
    put(file, npy_bytes(shape, values));
    const Values again = read_npy(file, {.shape = shape, .dtype = values.dtype}, Inexact::reject);
    for (Dim i = 0; i < values.size(); ++i) {
      expect(again.codes[i] == values.codes[i] || (std::isnan(again[i]) && std::isnan(values[i])),
             "an array that is written and read is the same");
    }
  }
  return !accepted.empty();
}

bool read_layout_tag(const fs::path& /*file*/, std::string_view tag) {
  bool accepted = false;
  for (const Shape& shape : Shapes{{}, {5}, {4, 3}, {2, 0, 3}, {4, 3, 1, 2}, {2, 9, 1, 2, 2}}) {
    Layout layout;
    if (!is_accepted([&] { layout = Layout::from_tag(tag, shape, 2); })) continue;
    accepted = true;
    const Dims offsets = element_offsets(layout);
    const std::set<Dim> distinct(offsets.begin(), offsets.end());
    expect(std::ssize(distinct) == element_count(shape), "each element has a place of its own");
    expect(distinct.empty() || (*distinct.begin() == 0 && *distinct.rbegin() < layout.span),
           "each element lies in the buffer");
    expect(layout.any || Layout::from_tag(layout.tag, shape, 2) == layout, "the tag names the same layout");
  }
  return accepted;
}

template <class Read>
bool imports(const Read& read) {
  importing::Collection collection;
  if (!is_accepted([&] { read(collection); })) return false;
  check_cases(collection.cases(), true);
  return !collection.cases().empty();
}

bool read_log(const fs::path& file, std::string_view /*text*/) {
  importing::Lines lines(file);
  return imports([&](importing::Collection& collection) { read_verbose_log(lines, collection); });
}

bool read_batch(const fs::path& file, std::string_view text) {
  return !names_other_folders(text) && importing::looks_like_benchdnn(text) &&
         imports([&](importing::Collection& collection) { read_benchdnn(text, file, "", collection); });
}

bool read_stored_run(const fs::path& file, std::string_view /*text*/) {
  std::optional<Results> results;
  if (!is_accepted([&] { results = read_results(file); })) return false;
  const Results again = read_results(Document(results_json(results.value())).root());
  expect(again.rows.size() == results.value().rows.size() && again.failures() == results.value().failures(),
         "results that are written and read have the same verdicts");
  expect(junit_xml(again).ends_with("</testsuites>\n"), "they make a JUnit file");
  is_accepted([&] { report_page({file}); });
  is_accepted([&] { results_json(merge_shards({file})); });
  is_accepted([&] {
    const Contrast contrast = compare_runs({file}, {file}, {}, 0.1);
    expect(
        std::ranges::none_of(contrast.rows, [](const ContrastRow& row) { return row.is_regression(true); }),
        "no row is a regression from itself");
    for (const auto render : {contrast_table, contrast_markdown, contrast_json}) render(contrast);
  });
  return true;
}

constexpr Parser kParsers[] = {{"suite", read_suite}, {"npy", read_array},   {"layout", read_layout_tag},
                               {"log", read_log},     {"batch", read_batch}, {"results", read_stored_run}};

}  // namespace

bool Parser::accepts(std::string_view text, const fs::path& file) const {
  put(file, text);
  return read(file, text);
}

std::span<const Parser> all_parsers() { return kParsers; }

}  // namespace ulpbench::testing

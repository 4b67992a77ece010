#include "harness/suite/known_issues.h"

#include <algorithm>
#include <charconv>

#include "harness/suite/suite.h"
#include "harness/support/files.h"
#include "harness/support/json_node.h"
#include "kernels/isa.h"

namespace ulpbench {
namespace {

/// Empty unless the text is numbers with dots between them.
Dims parse_version(std::string_view text) {
  Dims parts;
  for (const char* at = text.data();; ++at) {
    const auto [end, error] = std::from_chars(at, text.data() + text.size(), parts.emplace_back());
    if (error != std::errc()) return {};
    if (end == text.data() + text.size()) return parts;
    if (*end != '.') return {};
    at = end;
  }
}

Dims read_version(const std::optional<Node>& node) {
  if (!node) return {};
  Dims version = parse_version(node->text());
  node->require(!version.empty(), R"(expected a version such as "3.13")");
  return version;
}

/// The strings under `key`, each passed through `convert`.
template <class Convert = std::identity>
auto read_list(const Node& entry, std::string_view key, const Convert& convert = {}) {
  std::vector<std::decay_t<std::invoke_result_t<Convert, std::string>>> items;
  if (const auto node = entry.find(key)) {
    for (const std::string& text : node->texts()) node->blame([&] { items.push_back(convert(text)); });
    node->require(!items.empty(), "needs at least one entry");
  }
  return items;
}

KnownIssue read_issue(const Node& entry) {
  entry.allow_keys({"reason", "case", "layer", "post_op", "implementation", "kind", "backend", "isa",
                    "versions", "max_tolerance_used"});
  const auto layer_name = [](const std::string& text) { return std::string(name_of(find_layer(text))); };
  KnownIssue issue{.reason = entry.at("reason").text(),
                   .cases = read_list(entry, "case"),
                   .layers = read_list(entry, "layer", layer_name),
                   .post_ops = read_list(entry, "post_op", layer_name),
                   .implementations = read_list(entry, "implementation"),
                   .faults = read_list(entry, "kind", parse_fault),
                   .backends = read_list(entry, "backend", folded),
                   .isas = read_list(entry, "isa", [](const std::string& text) {
                     return std::string(name_of(parse_isa(text)));
                   })};
  if (const auto versions = entry.find("versions")) {
    versions->allow_keys({"min", "max"});
    issue.first_version = read_version(versions->find("min"));
    issue.last_version = read_version(versions->find("max"));
  }
  if (const auto limit = entry.find("max_tolerance_used")) issue.max_tolerance_used = limit->number();
  entry.require(!issue.reason.empty(), R"("reason" must say what is wrong)");
  entry.require(!issue.cases.empty() || !issue.layers.empty() || !issue.post_ops.empty(),
                R"(needs "case", "layer" or "post_op", or it would excuse every failure)");
  return issue;
}

bool allows(const std::vector<std::string>& globs, std::string_view name) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
           return matches_glob(glob, std::string(name));
         });
}

}  // namespace

bool KnownIssue::concerns(const Case& test, const Occurrence& occurrence) const {
  // 2.0-rc1 counts as 2.0, and a version that is no number lies in no range.
  const Dims version =
      parse_version(occurrence.version.substr(0, occurrence.version.find_first_not_of("0123456789.")));
  const bool in_range = version >= first_version && (!version.empty() || last_version.empty()) &&
                        sub_shape(version, 0, std::min(rank(version), rank(last_version))) <= last_version;
  const bool has_post_op = std::ranges::any_of(
      test.problem.post_ops, [&](const PostOp& post_op) { return allows(post_ops, post_op.name()); });
  return in_range && allows(cases, test.name) && allows(layers, test.layer_name()) &&
         (post_ops.empty() || has_post_op) && allows(implementations, occurrence.implementation) &&
         allows(backends, folded(occurrence.backend)) && allows(isas, occurrence.isa);
}

bool KnownIssue::explains(const Case& test, const Occurrence& occurrence) const {
  if (!occurrence.fault) return false;
  // An error is the binding's or the harness's fault, so only an entry that names that kind excuses it.
  const bool kind_fits =
      faults.empty() ? occurrence.fault != Fault::error : std::ranges::count(faults, *occurrence.fault) > 0;
  // A stray write is no small miss, however right the values are.
  const bool size_fits = !max_tolerance_used || ((!faults.empty() || shows_in_values(*occurrence.fault)) &&
                                                 occurrence.tolerance_used <= *max_tolerance_used);
  return kind_fits && size_fits && concerns(test, occurrence);
}

std::filesystem::path find_manifest(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path shipped = shipped_suites_folder() / "known-issues" / (name + ".json");
  std::error_code absent;
  return !exists(folder / name, absent) && exists(shipped, absent) ? shipped : folder / name;
}

KnownIssues read_known_issues(const std::filesystem::path& file) {
  return within(shown_path(file), [&] {
    const Document document = Document::from_file(file);
    require_known_version(document.root());
    document.root().allow_keys({"version", "issues"});
    KnownIssues issues;
    for (const Node& entry : document.root().at("issues").items()) issues.push_back(read_issue(entry));
    return issues;
  });
}

}  // namespace ulpbench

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
  entry.allow_keys({"reason", "case", "layer", "post_op", "features", "implementation", "kind", "backend",
                    "isa", "versions", "min_threads", "intermittent", "max_tolerance_used",
                    "max_absolute_error", "max_wrong_share"});
  const auto layer_name = [](const std::string& text) { return std::string(name_of(find_layer(text))); };
  KnownIssue issue{
      .reason = entry.at("reason").text(),
      .cases = read_list(entry, "case"),
      .layers = read_list(entry, "layer", layer_name),
      .post_ops = read_list(entry, "post_op", layer_name),
      .features = read_list(entry, "features", [](const std::string& text) { return FeaturePattern(text); }),
      .implementations = read_list(entry, "implementation"),
      .faults = read_list(entry, "kind", parse_fault),
      .backends = read_list(entry, "backend", folded),
      .isas = read_list(entry, "isa",
                        [](const std::string& text) { return std::string(name_of(parse_isa(text))); })};
  if (const auto versions = entry.find("versions")) {
    versions->allow_keys({"min", "max"});
    issue.first_version = read_version(versions->find("min"));
    issue.last_version = read_version(versions->find("max"));
  }
  if (const auto limit = entry.find("max_tolerance_used")) issue.limit.tolerance_used = limit->number();
  if (const auto limit = entry.find("max_absolute_error")) {
    issue.limit.absolute_error = limit->number();
    limit->require(issue.limit.absolute_error > 0, "must be above 0");
  }
  if (const auto limit = entry.find("max_wrong_share")) {
    issue.limit.wrong_share = limit->number();
    limit->require(issue.limit.wrong_share > 0 && issue.limit.wrong_share <= 1,
                   "must be above 0 and at most 1");
  }
  if (const auto threads = entry.find("min_threads")) {
    threads->require(threads->integer() >= 1 && std::in_range<int>(threads->integer()), "is out of range");
    issue.min_threads = static_cast<int>(threads->integer());
  }
  if (const auto intermittent = entry.find("intermittent")) issue.intermittent = intermittent->flag();
  issue.text = json_text(entry.json());
  entry.require(!issue.reason.empty(), R"("reason" must say what is wrong)");
  entry.require(
      !issue.cases.empty() || !issue.layers.empty() || !issue.post_ops.empty() ||
          !std::ranges::all_of(issue.features, &FeaturePattern::is_negated),
      R"(needs "case", "layer", "post_op" or a feature without "!", or it would excuse every failure)");
  return issue;
}

bool allows(const std::vector<std::string>& globs, std::string_view name) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
           return matches_glob(glob, std::string(name));
         });
}

/// A file that is included again adds nothing.
void read_manifest(const std::filesystem::path& file, std::set<std::filesystem::path>& seen,
                   KnownIssues& issues) {
  if (std::error_code unresolved; !seen.insert(weakly_canonical(file, unresolved)).second) return;
  within(shown_path(file), [&] {
    const Document document = Document::from_file(file);
    require_known_version(document.root());
    document.root().allow_keys({"version", "include", "issues"});
    for (const std::string& name : read_list(document.root(), "include"))
      read_manifest(find_manifest(file.parent_path(), name), seen, issues);
    size_t index = 0;
    for (const Node& entry : document.root().at("issues").items()) {
      KnownIssue& issue = issues.emplace_back(read_issue(entry));
      issue.file = file;
      issue.index = index++;
    }
  });
}

}  // namespace

bool KnownIssue::concerns(const Case& test, const Occurrence& occurrence) const {
  // 2.0-rc1 counts as 2.0, and a version that is no number lies in no range.
  const Dims version =
      parse_version(occurrence.version.substr(0, occurrence.version.find_first_not_of("0123456789.")));
  const bool in_range = version >= first_version && (!version.empty() || last_version.empty()) &&
                        sub_shape(version, 0, std::min(rank(version), rank(last_version))) <= last_version;
  const bool has_post_op =
      !test.is_graph() && std::ranges::any_of(test.problem().post_ops, [&](const PostOp& post_op) {
        return allows(post_ops, post_op.name());
      });
  return in_range && occurrence.threads >= min_threads && allows(cases, test.name) &&
         allows(layers, test.layer_name()) && (post_ops.empty() || has_post_op) &&
         allows(implementations, occurrence.implementation) && allows(backends, folded(occurrence.backend)) &&
         allows(isas, occurrence.isa) &&
         std::ranges::all_of(features, [&](const FeaturePattern& each) { return each.holds_for(test); });
}

bool KnownIssue::expects_failure(const Case& test, const Occurrence& occurrence) const {
  // Most cases of a layer pass even where it has a fault.
  const bool could_show = occurrence.timed || faults != std::vector{Fault::after_timing};
  return !cases.empty() && !intermittent && could_show && concerns(test, occurrence);
}

bool KnownIssue::explains(const Case& test, const Occurrence& occurrence) const {
  if (!occurrence.fault) return false;
  // An error is the binding's or the harness's fault, so only an entry that names that kind excuses it.
  // What the timing loop shows, the calls before it may show already.
  const bool kind_fits =
      faults.empty() ? occurrence.fault != Fault::error : std::ranges::any_of(faults, [&](Fault fault) {
        return fault == occurrence.fault ||
               (fault == Fault::after_timing && occurrence.fault == Fault::later_call);
      });
  // A stray write is no small miss, however right the values are.
  const bool may_be_small = limit == Extent{} || !faults.empty() || shows_in_values(*occurrence.fault);
  const Extent& extent = occurrence.extent;
  return kind_fits && may_be_small && extent.tolerance_used <= limit.tolerance_used &&
         extent.absolute_error <= limit.absolute_error && extent.wrong_share <= limit.wrong_share &&
         concerns(test, occurrence);
}

std::vector<std::string> describe_dead_entries(const KnownIssues& issues, const LayersByCase& cases,
                                               const std::vector<std::string>& backends) {
  std::vector<std::string> lines;
  const std::filesystem::path shipped = shipped_suites_folder() / "known-issues";
  for (const KnownIssue& issue : issues) {
    if (std::error_code absent; equivalent(issue.file.parent_path(), shipped, absent)) continue;
    const auto report = [&](const std::string& what) {
      lines.push_back(fmt::format("{}: issues[{}]: {}", shown_path(issue.file), issue.index, what));
    };
    for (const std::string& glob : issue.cases) {
      const auto matches = [&](const auto& each) {
        return matches_glob(glob, each.first) && allows(issue.layers, each.second);
      };
      if (std::ranges::none_of(cases, matches))
        report(fmt::format("case \"{}\" matches no case of the suites{}", glob,
                           issue.layers.empty() ? "" : " with that layer"));
    }
    for (const std::string& glob : issue.backends) {
      if (std::ranges::none_of(backends, std::bind_front(matches_glob, glob), folded))
        report(fmt::format("backend \"{}\" matches none of {}", glob, fmt::join(backends, ", ")));
    }
    const Dims& last = issue.last_version;
    if (sub_shape(issue.first_version, 0, std::min(rank(issue.first_version), rank(last))) > last)
      report("versions: min is above max, so no version matches");
  }
  return lines;
}

std::filesystem::path find_manifest(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path shipped = shipped_suites_folder() / "known-issues" / (name + ".json");
  std::error_code absent;
  return !exists(folder / name, absent) && exists(shipped, absent) ? shipped : folder / name;
}

KnownIssues read_known_issues(const std::filesystem::path& file) {
  KnownIssues issues;
  std::set<std::filesystem::path> seen;
  read_manifest(file, seen, issues);
  return issues;
}

}  // namespace ulpbench

#include "harness/suite/suite.h"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <set>

#include "harness/suite/case.h"
#include "harness/suite/case_reader.h"
#include "harness/suite/case_writer.h"
#include "harness/suite/known_issues.h"
#include "harness/suite/matrix.h"
#include "harness/support/files.h"
#include "reference/support/parallel.h"

namespace ulpbench {
namespace {

namespace fs = std::filesystem;

constexpr double kMaxExpandedBytes = 0x1p30;

std::vector<fs::path> json_files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    const std::string extension = folded(entry.path().extension().string());
    if ((extension == ".json" || extension == ".jsonc") && !hidden && !entry.is_directory())
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path find_suite(const std::string& name) {
  const fs::path shipped = shipped_suites_folder();
  require(!name.empty(), "a suite's name is empty");
  for (const fs::path& candidate : {fs::path(name), shipped / (name + ".json"), shipped / name}) {
    if (fs::exists(candidate)) return candidate;
  }
  std::set<std::string> names;
  for (const fs::path& file :
       fs::is_directory(shipped) ? json_files_under(shipped) : std::vector<fs::path>{}) {
    const fs::path relative = file.lexically_relative(shipped).replace_extension();
    if (file.stem() == name) return file;
    if (*relative.begin() != "known-issues") names.insert(relative);
  }
  require(fs::path(name).extension().empty() && !name.starts_with('/'), "{}: no such file or folder", name);
  require(!names.empty(), "{}: no such file or folder, and the shipped suites are not at {}", name,
          shown_path(shipped));
  reject_unknown("file, folder or shipped suite", name, {names.begin(), names.end()});
}

/// The name that an entry states, for errors that come before it is read.
std::string place_of(const Node& entry, size_t index, const std::string& suffix = "") {
  const auto name = entry.is_object() ? entry.find("name") : std::nullopt;
  if (name && name->is_text()) return fmt::format("case \"{}{}\"", name->text(), suffix);
  return fmt::format("cases[{}]{}", index, suffix);
}

class Loader {
 public:
  /// A file, or every suite under a folder. A file that was loaded before is passed over.
  void load(const fs::path& path) {
    if (!fs::is_directory(path)) return load_file(path, false);
    const std::vector<fs::path> files = json_files_under(path);
    require(!files.empty(), "{}: the folder holds no .json file", shown_path(path));
    for (const fs::path& file : files) load_file(file, true);
  }

  Suites finish() && {
    for (const Case& test : cases_) side_files_.merge(test.data_files());
    side_files_.merge(loaded_);
    LayersByCase layers;
    for (const Case& test : cases_) {
      layers[test.name] = test.layer_name();
      if (!test.is_graph()) continue;
      for (const GraphNode& node : test.graph.nodes)
        layers[test.name + "/" + node.name] = name_of(node.problem.layer);
    }
    return {
        std::move(cases_), {side_files_.begin(), side_files_.end()}, std::move(layers), std::move(warnings_)};
  }

 private:
  void load_file(const fs::path& file, bool found_in_folder) {
    if (fs::is_regular_file(file) && !loaded_.insert(fs::canonical(file)).second) return;
    within(shown_path(file), [&] {
      const Document document = Document::from_file(file);
      const Node root = document.root();
      require(root.is_object(), R"(a suite is an object with "cases", or one case)");
      // Manifests and results may lie beside the suites that they belong to.
      if (found_in_folder && (root.find("issues") || root.find("results"))) return;
      if (!root.find("cases") && (root.find("layer") || root.find("inputs"))) {
        const size_t earlier = cases_.size();
        add_cases({root}, std::nullopt, file, nullptr);
        const std::optional<Origin> origin = read_origin(file);
        if (origin) side_files_.insert(file.parent_path() / kBundleFailure);
        if (origin && cases_.size() == earlier + 1) cases_.back().origin = std::make_shared<Origin>(*origin);
        return;
      }
      load_suite(root, file);
    });
  }

  void load_suite(const Node& root, const fs::path& file) {
    require_known_version(root);
    root.allow_keys(
        {"$schema", "version", "description", "skipped", "include", "defaults", "known_issues", "cases"});
    if (const auto skipped = root.find("skipped"); skipped && skipped->integer() > 0) {
      warnings_.push_back(
          fmt::format("{}: its import skipped {} part(s) of the source, so they are not checked; its "
                      "description says which",
                      shown_path(file), skipped->integer()));
    }
    const auto defaults = root.find("defaults");
    if (defaults) defaults->allow_keys(case_keys());
    std::shared_ptr<const KnownIssues> known_issues;
    if (const auto manifest = root.find("known_issues")) {
      const fs::path path = find_manifest(file.parent_path(), manifest->text());
      side_files_.insert(path);
      known_issues = std::make_shared<KnownIssues>(manifest->blame([&] { return read_known_issues(path); }));
    }
    const std::vector<std::string> included =
        root.find("include") ? root.at("include").texts() : std::vector<std::string>{};
    const std::vector<Node> entries =
        included.empty() || root.find("cases") ? root.at("cases").items() : std::vector<Node>{};
    require(!entries.empty() || !included.empty(), "cases: the suite has none");
    require(++depth_ <= kMaxNesting, "include: nesting is past the limit of {} levels", kMaxNesting);
    for (const std::string& other : included) within("include", [&] { load(file.parent_path() / other); });
    --depth_;
    add_cases(entries, defaults, file, known_issues);
  }

  void add_cases(const std::vector<Node>& entries, const std::optional<Node>& defaults, const fs::path& file,
                 const std::shared_ptr<const KnownIssues>& known_issues) {
    std::vector<CaseTemplate> templates;
    Dim count = std::ssize(cases_);
    for (size_t i = 0; i < entries.size(); ++i) {
      within(place_of(entries[i], i), [&] {
        const CaseTemplate& each = templates.emplace_back(entries[i], defaults);
        count += each.count();
        require(count <= kMaxCases, "matrix: the run is past the limit of {} cases", kMaxCases);
        expanded_bytes_ += static_cast<double>(each.count()) * each.bytes_per_case();
        require(expanded_bytes_ <= kMaxExpandedBytes,
                "matrix: the cases are past the limit of 1 GiB of JSON");
      });
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      std::string place = place_of(entries[i], i);
      try {
        templates[i].expand([&](const Node& node, const std::string& suffix) {
          throw_if_stopped();
          place = place_of(node, i, suffix);
          Case test = read_case(node, file);
          test.known_issues = known_issues;
          assign_name(test, suffix);
          keep(std::move(test));
        });
      } catch (const InvalidInput& error) {
        reject("{}: {}", place, error.what());
      }
    }
  }

  void assign_name(Case& test, const std::string& suffix) {
    if (test.name.empty()) {
      const std::string made_up =
          fmt::format("{}-{}{}", test.is_graph() ? kGraphLayer : kernel_name(test.problem()),
                      fmt::join(test.graph.nodes[0].problem.input(0).shape, "x"), suffix);
      const int uses = ++made_up_names_[made_up];
      test.name = uses == 1 ? made_up : fmt::format("{}#{}", made_up, uses);
    } else {
      test.name += suffix;
    }
  }

  void keep(Case test) {
    const auto [entry, is_new] = index_of_name_.emplace(test.name, cases_.size());
    if (is_new) return cases_.push_back(std::move(test));
    // Two workloads often share a layer.
    Case& earlier = cases_[entry->second];
    require(!earlier.imported_from.empty() && !test.imported_from.empty() && earlier.seed == test.seed &&
                definition_of(earlier) == definition_of(test),
            "name: a case in {} has this name already", shown_path(earlier.file));
    earlier.calls =
        std::min(earlier.calls.value_or(1), INT64_MAX - test.calls.value_or(1)) + test.calls.value_or(1);
  }

  std::vector<Case> cases_;
  std::set<fs::path> loaded_;
  std::set<fs::path> side_files_;
  std::vector<std::string> warnings_;
  std::map<std::string, size_t> index_of_name_;
  std::map<std::string, int> made_up_names_;
  double expanded_bytes_ = 0;
  int depth_ = 0;
};

/// Keeps the cases that match any of `wanted`. Each must match some case, or it is likely misspelt.
template <class Matches>
void keep_matching(std::vector<Case>& cases, std::string_view option, const std::vector<std::string>& wanted,
                   const Matches& matches) {
  if (wanted.empty()) return;
  for (const std::string& each : wanted) {
    require(std::ranges::any_of(cases, [&](const Case& test) { return matches(each, test); }),
            "{} \"{}\" matches none of the {} case(s) from {}", option, each, cases.size(),
            shown_path(cases.back().file));
  }
  std::erase_if(cases, [&](const Case& test) {
    return std::ranges::none_of(wanted, [&](const std::string& each) { return matches(each, test); });
  });
}

}  // namespace

bool Selection::admits(const std::string& name, const std::vector<std::string>& own_tags) const {
  const auto matches = [&](const std::string& glob) { return matches_glob(glob, name); };
  return (filters.empty() || std::ranges::any_of(filters, matches)) &&
         (tags.empty() || std::ranges::find_first_of(tags, own_tags) != tags.end());
}

Suites load_suites(const Selection& selection) {
  Loader loader;
  try {
    for (const std::string& suite : selection.suites) loader.load(find_suite(suite));
  } catch (const fs::filesystem_error& error) {
    reject("{}: {}", shown_path(error.path1()), error.code().message());
  }
  Suites suites = std::move(loader).finish();
  std::vector<Case>& cases = suites.cases;
  require(!cases.empty(), "{}: no cases", fmt::join(selection.suites, ", "));
  for (Case& test : cases) {
    if (const Formula* formula = test.formula()) suites.fused_kernels.insert(formula->name);
    for (Problem* problem : layers_in(test.graph)) {
      if (!problem->arithmetic.is_stated()) problem->arithmetic = selection.arithmetic;
    }
  }
  keep_matching(cases, "--tag", selection.tags, [](const std::string& tag, const Case& test) {
    return std::ranges::count(test.tags, tag) > 0;
  });
  keep_matching(cases, "--filter", selection.filters,
                [](const std::string& glob, const Case& test) { return matches_glob(glob, test.name); });
  return suites;
}

Suites load_one_case(const Selection& selection) {
  Suites suites = load_suites(selection);
  const std::vector<Case>& cases = suites.cases;
  require(cases.size() == 1, "{}: {} cases are selected, but this command takes one; try --filter '{}'",
          fmt::join(selection.suites, ", "), cases.size(), cases.front().name);
  require(!cases.front().is_graph(),
          "{}: is a graph, but this command takes one layer, or a graph that is \"fused\"; run "
          "--save-failures saves a wrong node as a layer",
          cases.front().place());
  return suites;
}

fs::path shipped_suites_folder() {
  return fs::weakly_canonical(fs::read_symlink("/proc/self/exe").parent_path() / "../share/ulpbench/suites");
}

std::string suite_label(const fs::path& file) {
  static const fs::path shipped = shipped_suites_folder();
  const fs::path inside = file.lexically_normal().lexically_relative(shipped);
  const bool is_shipped = !inside.empty() && *inside.begin() != "..";
  return valid_utf8(is_shipped ? std::string(kShippedLabel) + inside.string()
                               : shown_path(file.lexically_normal()));
}

bool matches_glob(const std::string& pattern, const std::string& name) {
  // So that ? stands for a whole accented letter, whatever the user's locale.
  static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto before = uselocale(utf8);
  const bool matches = pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  uselocale(before);
  return matches;
}

}  // namespace ulpbench

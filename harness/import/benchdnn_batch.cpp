#include "harness/import/benchdnn_batch.h"

#include <regex.h>

#include <algorithm>
#include <sstream>

#include "harness/import/benchdnn_options.h"
#include "harness/import/descriptor.h"
#include "harness/import/pasted.h"
#include "harness/suite/matrix.h"
#include "harness/support/files.h"
#include "harness/support/json_node.h"

namespace ulpbench::importing {
namespace {

namespace fs = std::filesystem;

struct Word {
  std::string text;
  size_t line;
};

/// Without comments and shell quotes. A word that ends in a backslash goes on in the next one.
std::vector<Word> batch_words(std::string_view pasted) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (pasted.starts_with(kByteOrderMark)) pasted.remove_prefix(kByteOrderMark.size());
  const std::string plain = without_colours(pasted);
  const std::string text = pasted_commands(plain).value_or(plain);
  std::vector<Word> words;
  size_t number = 0;
  bool continues = false;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    if (line.starts_with("```") || line.starts_with("~~~")) continue;
    std::istringstream stream(line);
    for (std::string word; stream >> word && !word.starts_with('#');) {
      // On a command line a backslash alone only ends the line, so it joins nothing but an unfinished list.
      if (word == "\\") {
        continues = !words.empty() && words.back().text.find_last_of(",+:") == words.back().text.size() - 1;
        continue;
      }
      std::erase_if(word, [](char c) { return c == '\'' || c == '"' || c == '`'; });
      if (!continues) words.push_back({"", number});
      continues = word.ends_with('\\');
      words.back().text += word.substr(0, word.size() - (continues ? 1 : 0));
    }
  }
  return words;
}

bool is_program(std::string_view word) { return word == "benchdnn" || word.ends_with("/benchdnn"); }

bool is_option(std::string_view word) {
  return word.size() > 2 && word.starts_with("--") && std::islower(static_cast<unsigned char>(word[2])) != 0;
}

/// For a problem that no driver precedes. Empty if its form fits several.
std::string evident_driver(const std::string& sizes) {
  try {
    if (sizes.find(':') == std::string::npos) {
      const Descriptor descriptor(sizes);
      const bool has_kernel = descriptor.has("kd") || descriptor.has("kh") || descriptor.has("kw");
      return descriptor.has("oc") ? (has_kernel ? "conv" : "ip") : (has_kernel ? "pool" : "");
    }
    const Shapes shapes = to_shapes(sizes);
    const bool multiply = rank(shapes[1]) >= 2 && shapes[0].back() == shapes[1].end()[-2];
    return multiply && !broadcasts_to(shapes[1], shapes[0]) ? "matmul" : "";
  } catch (const InvalidInput&) {
    return "";
  }
}

/// As in inputs/conv/shapes_resnet_50, or test_conv_ci.
std::string driver_in_path(const fs::path& file) {
  if (file.empty()) return "";
  std::vector<std::string> names = split(file.filename().string(), '_');
  names.insert(names.begin(), fs::absolute(file).parent_path().filename());
  const auto found = std::ranges::find_if(names, is_driver);
  return found != names.end() ? *found : "";
}

bool matches_regex(const std::string& pattern, const std::string& text) {
  regex_t regex{};
  require(regcomp(&regex, pattern.c_str(), REG_NOSUB) == 0, "--match: \"{:.60}\" is no regular expression",
          pattern);
  const bool found = regexec(&regex, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&regex);
  return found;
}

class BatchReader {
 public:
  BatchReader(std::string driver, Collection& collection)
      : driver_(std::move(driver)), collection_(collection) {}

  void read(std::string_view text, const fs::path& file) {
    require(std::ssize(open_files_) < kMaxNesting, "--batch: nesting is past the limit of {} levels",
            kMaxNesting);
    open_files_.push_back(file);
    for (const Word& word : batch_words(text)) {
      const std::string line = fmt::format("line {}", word.line);
      place_ = open_files_.size() > 1 ? fmt::format("{}, {}", file.filename().string(), line) : line;
      within(line, [&] { take(word.text); });
    }
    open_files_.pop_back();
  }

  [[nodiscard]] std::vector<fs::path> nested_files() const {
    return {nested_files_.begin(), nested_files_.end()};
  }

 private:
  void take(const std::string& word) {
    count(1);
    const size_t equals = std::min(word.find('='), word.size());
    const std::string name = word.starts_with("--") ? word.substr(2, equals - 2) : "";
    const std::string value = word.substr(std::min(equals + 1, word.size()));
    if (is_program(word) || name == "reset" || (is_driver(name) && equals == word.size())) {
      if (is_driver(name)) driver_ = name;
      if (is_program(word)) is_for_gpu_ = false;
      options_.clear();
      match_.clear();
    } else if (name == "batch") {
      read_batch(value);
    } else if (name == "match") {
      match_ = value;
    } else if (name == "engine") {
      is_for_gpu_ = lower_case(value).starts_with("gpu");
    } else if (!name.empty()) {
      if (!is_about_running(name)) options_[name] = split(value, ',');
    } else if (!word.empty() && !word.starts_with("-v")) {
      add_problems(word);
    }
  }

  void count(Dim more) {
    constexpr Dim kMostSteps = 10 * kMaxCases;
    steps_ += more;
    require(steps_ <= kMostSteps, "it is past the limit of {} words and problems", kMostSteps);
  }

  void read_batch(const std::string& name) {
    // Beside the files that led here, as given, and in the folder of benchdnn's inputs for this driver.
    std::vector<fs::path> candidates;
    for (auto file = open_files_.rbegin(); file != open_files_.rend(); ++file)
      candidates.push_back(file->parent_path() / name);
    candidates.insert(candidates.end(), {name, fs::path("inputs") / driver_ / name});
    const auto found = std::ranges::find_if(candidates, [](const fs::path& file) {
      std::error_code ignored;
      return fs::is_regular_file(file, ignored);
    });
    require(found != candidates.end(), "--batch: {} is not found", name);
    const auto is_this_file = [&](const fs::path& file) {
      std::error_code ignored;
      return fs::equivalent(file, *found, ignored);
    };
    require(std::ranges::none_of(open_files_, is_this_file), "--batch: {} includes itself", name);
    nested_files_.insert(*found);
    within(shown_path(*found), [&] { read(read_file(*found, kLongestBatch), *found); });
  }

  void add_problems(const std::string& problem) {
    auto [sizes, name] = split_off_name(problem);
    const std::string printed =
        name.empty() ? sizes
                     : fmt::format("{}{}n\"{}\"", sizes,
                                   std::isdigit(static_cast<unsigned char>(sizes[0])) != 0 ? "_" : "", name);
    // benchdnn's own lists end a name with *3 for a layer that its model has three times.
    Dim calls = 1;
    const size_t star = name.rfind('*');
    if (star != std::string::npos && star + 1 < name.size() &&
        name.find_first_not_of("0123456789", star + 1) == std::string::npos) {
      calls = std::max<Dim>(to_integer(name.substr(star + 1)), 1);
      name.resize(star);
    }
    std::string driver = driver_.empty() ? driver_in_path(open_files_.back()) : driver_;
    if (driver.empty()) driver = evident_driver(sizes);
    require(!driver.empty(), "\"{:.60}\" follows no driver such as --conv; name one with --driver", problem);

    Dim combinations = 1;
    for (const auto& [option, values] : options_)
      combinations = std::min(combinations * std::ssize(values), kMaxElements);
    require(combinations <= kMaxCases, "its options are past the limit of {} combinations", kMaxCases);
    count(combinations);
    for (Dim combination = 0; combination < combinations; ++combination) {
      Options chosen;
      Dim rest = combination;
      for (auto entry = options_.rbegin(); entry != options_.rend(); rest /= std::ssize(entry++->second)) {
        chosen[entry->first] = entry->second[rest % std::ssize(entry->second)];
      }
      std::string line = fmt::format("--{}{}", driver, is_for_gpu_ ? " --engine=gpu" : "");
      for (const auto& [option, value] : chosen)
        line += value.empty() ? "" : fmt::format(" --{}={}", option, value);
      line += " " + printed;
      if (!match_.empty() && !matches_regex(match_, line)) continue;
      const auto read = [&, &problem_sizes = sizes] {
        Primitive primitive = primitive_for(driver, chosen, problem_sizes);
        if (driver_.empty())
          primitive.changes.push_back(fmt::format("no driver is named, so --{} is assumed", driver));
        if (is_for_gpu_) primitive.changes.emplace_back(kRanOnGpu);
        return primitive;
      };
      collection_.add({.line = line, .name = name, .calls = calls}, read, [&] { return place_; });
    }
  }

  std::string driver_;
  Collection& collection_;
  std::map<std::string, std::vector<std::string>> options_;
  std::string match_;
  bool is_for_gpu_ = false;
  std::vector<fs::path> open_files_;
  std::set<fs::path> nested_files_;
  std::string place_;
  Dim steps_ = 0;
};

}  // namespace

bool looks_like_benchdnn(std::string_view text) {
  const std::vector<Word> words = batch_words(text);
  return !words.empty() &&
         (is_program(words[0].text) || is_option(words[0].text) || looks_like_problem(words[0].text));
}

std::vector<fs::path> read_benchdnn(std::string_view text, const fs::path& file, const std::string& driver,
                                    Collection& collection) {
  BatchReader reader(driver, collection);
  reader.read(text, file);
  return reader.nested_files();
}

}  // namespace ulpbench::importing

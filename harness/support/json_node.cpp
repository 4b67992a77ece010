#include "harness/support/json_node.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/support/files.h"
#include "reference/support/digits.h"

namespace ulpbench {
namespace {

constexpr size_t kMaxKeys = 1000;

/// Finds what the library's parser would accept silently, or recurse on without limit.
class StructureCheck final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    require(keys_.back().insert(name).second, "the key \"{}\" stands twice in one object", name);
    require(keys_.back().size() <= kMaxKeys, "an object is past the limit of {} keys", kMaxKeys);
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::detail::exception& error) override {
    const std::string_view text = error.what();
    reject("not valid JSON: {:.300}", text.substr(text.find("] ") + 2));
  }

 private:
  bool open() {
    keys_.emplace_back();
    require(keys_.size() <= kMaxNesting, "nesting is past the limit of {} levels", kMaxNesting);
    return true;
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

bool Node::is_null() const { return value_->is_null(); }
bool Node::is_text() const { return value_->is_string(); }
bool Node::is_list() const { return value_->is_array(); }
bool Node::is_object() const { return value_->is_object(); }

void Node::require_type(bool holds, std::string_view expected) const {
  if (!holds) require(false, "expected {}, not {:.60}", expected, json_text(*value_));
}

void Node::allow_keys(const std::vector<std::string_view>& allowed) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(allowed, key) == 0) blame([&] { reject_unknown("key", key, allowed); });
  }
}

std::optional<Node> Node::find(std::string_view key) const {
  require_type(is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end()) return std::nullopt;
  return Node(*found, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key));
}

Node Node::at(std::string_view key) const {
  std::optional<Node> found = find(key);
  require(found.has_value(), "\"{}\" is required", key);
  return std::move(found).value();
}

std::vector<std::string> Node::keys() const {
  require_type(is_object(), "an object");
  std::vector<std::string> names;
  for (const auto& member : value_->items()) names.push_back(member.key());
  return names;
}

size_t Node::size() const {
  require_type(is_list(), "a list");
  return value_->size();
}

Node Node::item(size_t index) const { return Node(value_->at(index), fmt::format("{}[{}]", path_, index)); }

std::vector<Node> Node::items() const {
  std::vector<Node> nodes;
  for (size_t i = 0; i < size(); ++i) nodes.push_back(item(i));
  return nodes;
}

std::string Node::text() const {
  require_type(is_text(), "a string");
  return value_->get<std::string>();
}

double Node::number() const {
  if (value_->is_number()) return value_->get<double>();
  require_type(is_text(), "a number");
  const std::string spelled = text();
  char* end = nullptr;
  const double value = std::strtod(spelled.c_str(), &end);
  require_type(!spelled.empty() && end == spelled.c_str() + spelled.size(),
               R"(a number, "nan", "inf" or a hex float)");
  return value;
}

Dim Node::integer() const {
  if (value_->is_number_unsigned() && value_->get<uint64_t>() <= INT64_MAX) return value_->get<Dim>();
  if (value_->is_number_integer() && !value_->is_number_unsigned()) return value_->get<Dim>();
  require_type(value_->is_number() && number() == std::floor(number()), "a whole number");
  require_type(std::abs(number()) < 0x1p63, "a whole number below 2^63");
  return static_cast<Dim>(number());
}

bool Node::flag() const {
  if (value_->is_boolean()) return value_->get<bool>();
  require_type(value_->is_number() && (number() == 0 || number() == 1), "true, false, 1 or 0");
  return number() == 1;
}

size_t Node::choice(std::string_view what, const std::vector<std::string_view>& names) const {
  const std::string stated = text();
  const auto found = std::ranges::find(names, folded(stated), folded);
  if (found == names.end()) blame([&] { reject_unknown(what, stated, names); });
  return found - names.begin();
}

Dims Node::integers() const {
  Dims values;
  for (size_t i = 0; i < size(); ++i) values.push_back(item(i).integer());
  return values;
}

std::vector<std::string> Node::texts() const {
  if (!is_list()) return {text()};
  std::vector<std::string> values;
  for (const Node& each : items()) values.push_back(each.text());
  return values;
}

Document::Document(std::string_view text) {
  StructureCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, true, true);
  root_ = std::make_shared<const Json>(Json::parse(text, nullptr, true, true));
}

Document Document::from_file(const std::filesystem::path& file) {
  constexpr Dim kMaxBytes = Dim{256} << 20;
  return Document(read_file(file, kMaxBytes));
}

void require_known_version(const Node& root) {
  if (const std::optional<Node> version = root.find("version")) {
    version->require(version->integer() == 1, "this release reads version 1, not {}", version->integer());
  }
}

Json json_number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json json_figure(double value) { return json_number(with_digits(value, 7)); }

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) { return json_text(text); }

std::string valid_utf8(std::string_view text) { return Json::parse(json_string(text)).get<std::string>(); }

}  // namespace ulpbench
